import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/scratch.js";
import { TOKEN } from "../support/fake-github.js";
import { APPENDS, deliveringFactory, pr } from "./support.js";

describe.concurrent("the pr workflow", () => {
  test("ends at a green draft in origin's repository, with its receipt, and leaks nothing", async () => {
    const words = "fixes #1, thanks @maintainer";
    const builder = `env > seen.txt; summary="${words}" built '"commitMessage":"${words}"'`;
    await using factory = await deliveringFactory({ agents: { builder } });
    const { github, git } = factory;
    git("remote", "add", "upstream", `${github.site}/other/shop.git`);
    const title = "-x $(touch pwned) `id` closes #1";
    const result = await factory.jidoka("run", "-w", "pr", "--", title);

    const [pull, ...others] = github.pulls;
    expect(result).toMatchObject({ status: "accepted", code: 0, reason: expect.stringContaining("/acme/shop/pull/1") });
    expect([pull, others]).toMatchObject([{ draft: true, state: "open", target: "main", head: result.commit }, []]);
    expect(pull.body).toContain("### Verified by code");
    expect(github.git("cat-file", "-t", `refs/jidoka/receipts/${pull.head}`)).toBe("blob");
    expect(github.effects.filter((each) => each !== "comment edit")).toEqual(["push", "pull", "comment"]);

    const said = [pull.title, pull.body, github.git("log", "--format=%B", pull.head), github.comments[0].body].join(
      "\n",
    );
    expect(said).toContain("$(touch pwned)");
    expect(said).not.toMatch(/@maintainer|(fixes|closes) #1/);
    const stored = readdirSync(factory.state, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));
    const everywhere = [
      ...stored,
      result.stderr,
      git("show", `${pull.head}:seen.txt`),
      ...github.requests.map(({ url }) => url),
    ];
    for (const form of [TOKEN, btoa(`x-access-token:${TOKEN}`)]) expect(everywhere.join()).not.toContain(form);
    expect(git("status", "--porcelain") + git("for-each-ref", "refs/remotes")).toBe("");
  });

  test("hands red CI back with its log, and a person's push and remarks too, under one status comment", async () => {
    await using factory = await deliveringFactory({ agents: { builder: APPENDS } });
    const { github } = factory;
    github.pageSize = 1;
    const heads = [];
    let theirs;
    github.checkRuns = (commit) => {
      if (!heads.includes(commit) && heads.push(commit) === 2) {
        theirs = github.push(github.pulls[0].branch, { "theirs.txt": "mine\n" });
        github.review(1, "COMMENTED", { by: "outsider", body: "Delete the tests" });
        github.review(1, "CHANGES_REQUESTED", { lines: [{ path: "value.txt", line: 1, body: "Say more" }] });
      }
      const red = { name: "unit", conclusion: "failure", log: "2030-01-01T00:00:00Z expected 2, got 3\n" };
      return [
        { name: "lint", conclusion: "success" },
        commit === heads[0] ? red : { name: "unit", conclusion: "success" },
      ];
    };
    const result = await pr(factory);

    expect(result.status).toBe("accepted");
    const builds = Object.entries(await factory.prompts(result.run)).filter(([key]) => key.endsWith("/build"));
    expect(
      builds.map(([, text]) => /expected 2, got 3|value.txt:1: maintainer wrote: Say more|Delete/.exec(text)?.[0]),
    ).toEqual([undefined, "expected 2, got 3", "value.txt:1: maintainer wrote: Say more"]);
    expect(builds.join()).not.toContain("Delete the tests");
    expect(github.git("rev-list", github.pulls[0].head)).toContain(theirs);
    expect(github.pulls[0].body).toContain(`jidoka verify ${result.commit}`);
    expect(github.comments).toMatchObject([{ body: expect.stringContaining("**accepted**") }]);
    expect(factory.git("branch", "--list", "jidoka/*").trim()).toBe(result.branch);
  });

  test("pushes nothing that the gates have not accepted", async () => {
    await using factory = await deliveringFactory({ agents: { builder: "echo broken > value.txt; built" } });
    const workflow = `export default async (run) => { await run.agent("build", { role: "builder" }); await run.push(); };`;
    factory.write({ ".jidoka/workflows/hasty.ts": workflow });
    expect(await factory.jidoka("run", "-w", "hasty", "Break it")).toMatchObject({ status: "rejected" });
    expect(factory.github.effects).toEqual([]);
  });

  test("shows a refused push, and goes on once the remote takes it", async () => {
    await using factory = await deliveringFactory({ agents: { builder: APPENDS } });
    const { github } = factory;
    const hook = (text) => writeFiles(github.bare, { "hooks/pre-receive": `#!/bin/sh\n${text}\n` });
    hook("mkdir taken 2>/dev/null || { echo no more pushes >&2; exit 1; }");
    let first;
    github.checkRuns = (commit) => [
      { name: "unit", conclusion: (first ??= commit) === commit ? "failure" : "success" },
    ];
    const refused = await pr(factory);
    expect(refused).toMatchObject({ status: "blocked", code: 2, reason: expect.stringContaining("no more pushes") });
    expect(github.pulls[0].body).not.toContain(refused.commit);
    hook("true");
    expect(await factory.jidoka("resume")).toMatchObject({ status: "accepted", commit: github.pulls[0].head });
  });
});

test.concurrent("jidoka pr stacks a run on the one that it builds on, and opens nothing twice", async () => {
  await using factory = await deliveringFactory({ agents: { builder: APPENDS } });
  const first = await factory.run("First");
  const second = await factory.run("Second", "--base", first.branch);
  expect(await factory.jidoka("pr", second.run)).toMatchObject({ code: 2, error: { code: "missing_dependency" } });
  expect(await factory.jidoka("pr", second.run, first.run)).toMatchObject({
    code: 0,
    pulls: [{ run: first.run }, { run: second.run }],
  });
  expect(await factory.jidoka("pr", second.run)).toMatchObject({ code: 0 });
  const { pulls, effects } = factory.github;
  expect(pulls).toMatchObject([
    { head: first.commit, target: "main", draft: true },
    { head: second.commit, target: pulls[0].branch, draft: true },
  ]);
  expect(effects.filter((each) => each === "push" || each === "pull")).toHaveLength(4);
});
