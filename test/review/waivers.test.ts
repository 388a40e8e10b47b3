import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { testFactory } from "../support/factory.js";

const suite = (...names) =>
  `import assert from "node:assert";\nimport { test } from "node:test";\n${names.map((name) => `test("${name}", () => assert.equal("${name}".length, ${name.length}));\n`).join("")}`;
const withTests = {
  files: { "a.test.mjs": suite("keeps", "old feature") },
  config: { checks: { test: "node --test" } },
};
const WHY = ["--class", "intended", "--reason", "The feature is gone"];

test("a declared removal finishes its other gates, waits for a waiver, and the waiver travels with the branch", async () => {
  await using factory = testFactory({
    ...withTests,
    agents: {
      builder: `sed -i /old.feature/d a.test.mjs; built '"removedTests":[{"name":"old feature","reason":"It is gone"}]'`,
    },
  });
  const { key } = await factory.jidoka("key");
  const untrusting = factory.git("rev-parse", "HEAD");
  factory.commit({ ".jidoka/config.yaml": factory.configText({ ...withTests.config, trust: [key] }) });

  const waiting = await factory.run("Drop the old feature");
  expect(waiting).toMatchObject({ code: 3, status: "waiting", branch: null, cost: { agentCalls: 2 } });
  expect(waiting.findings).toMatchObject([{ blocking: true, message: "Test old feature was deleted" }]);
  expect((await factory.jidoka("resume")).status).toBe("waiting");

  expect((await factory.jidoka("waive", waiting.run, waiting.findings[0].id.slice(0, 5), ...WHY)).code).toBe(0);
  const accepted = await factory.jidoka("resume");
  expect(accepted).toMatchObject({ code: 0, status: "accepted", findings: [], cost: { agentCalls: 2 } });
  expect((await factory.jidoka("verify", accepted.branch)).receipt.waivers).toMatchObject([
    { actor: "Test User <user@example.invalid>", class: "intended", reason: "The feature is gone", scope: "work" },
  ]);

  const elsewhere = async (...args) =>
    (await factory.start(["check", "--json", ...args], { env: { JIDOKA_HOME: `${factory.root}/ci` } }).done).json;
  expect(await elsewhere(accepted.branch)).toMatchObject({ status: "accepted", cost: { agentCalls: 0 } });
  expect((await elsewhere("--base", untrusting, accepted.branch)).findings).toContainEqual(
    expect.objectContaining({ gate: "tamper" }),
  );

  const message = factory.git("log", "-1", "--format=%B", accepted.branch);
  factory.git("switch", "-qc", "pasted");
  factory.commit({ "a.test.mjs": suite("keeps"), "other.txt": "More\n" }, message);
  expect((await elsewhere()).status).toBe("rejected");

  expect((await factory.run("Drop it again", "--base", "main")).status).toBe("waiting");
});

test("a maintainer waives a finding in a person's branch, and CI honours it", async () => {
  await using factory = testFactory();
  factory.commit({ ".jidoka/config.yaml": factory.configText({ trust: [(await factory.jidoka("key")).key] }) });
  factory.git("switch", "-qc", "theirs");
  factory.commit({ "check.sh": "test -f value.txt\n" });
  const inCi = { env: { JIDOKA_HOME: `${factory.root}/ci`, GITHUB_ACTIONS: "true" } };
  const red = await factory.start(["check"], inCi).done;
  expect(red.code).toBe(1);
  expect(red.stdout).toContain(
    "::error file=check.sh,title=jidoka protected::check.sh is protected, and was changed\n",
  );

  const checked = await factory.jidoka("check");
  const { branch } = await factory.jidoka("waive", checked.run, checked.findings[0].id, ...WHY);
  expect((await factory.start(["check", branch], inCi).done).code).toBe(0);
});

test("a branch that is checked out cannot name its own signer, and the default branch can", async () => {
  await using factory = testFactory();
  const { branch } = await factory.run();
  const trusting = { ".jidoka/config.yaml": factory.configText({ trust: [(await factory.jidoka("key")).key] }) };
  const elsewhere = { env: { JIDOKA_HOME: `${factory.root}/other`, JIDOKA_DATABASE_URL: "" } };
  const verified = async () => (await factory.start(["verify", branch], elsewhere).done).code === 0;
  factory.git("switch", "-qc", "theirs", branch);
  factory.commit(trusting);
  expect(await verified()).toBe(false);
  factory.git("switch", "-q", "main");
  factory.commit(trusting);
  expect(await verified()).toBe(true);
  factory.git("switch", "-q", branch);
  expect(await verified()).toBe(true);
});

test("--allow waives a protected path in advance, and only that path", async () => {
  await using factory = testFactory({
    config: { protect: ["docs/*.md"], limits: { attempts: 1 } },
    agents: { builder: "mkdir docs; echo a > docs/a.md; echo b > docs/b.md; built" },
  });
  expect((await factory.run("Write", "--allow", "docs/a.md")).findings).toMatchObject([{ path: "docs/b.md" }]);
  const { branch } = await factory.run("Write", "--allow", "docs/a.md", "--allow", "docs/b.md");
  expect((await factory.jidoka("verify", branch)).receipt.waivers).toHaveLength(2);
});

test("a waiver lets a rejected run go on through the gates that it never reached", async () => {
  await using factory = testFactory({
    config: { protect: ["spec.md"], limits: { attempts: 1 } },
    agents: { builder: "echo new > spec.md; echo broken > value.txt; built" },
  });
  const { run, findings } = await factory.run();
  await factory.jidoka("waive", run, findings[0].id, ...WHY);
  expect(await factory.jidoka("resume", run)).toMatchObject({ status: "rejected", findings: [{ gate: "checks" }] });
});

test("on a red base the builder is told, no attempt is wasted, and after --baseline only new failures block", async () => {
  const lint =
    'grep -Hn TODO *.js | sed "s/^\\([^:]*:[0-9]*\\):.*/\\1:1: error: left a TODO/" | grep . && exit 1 || true\n';
  await using factory = testFactory({
    files: { "check.sh": lint, "old.js": "// TODO\n" },
    agents: { builder: "echo 1 > new.js; built" },
  });
  const waiting = await factory.run();
  expect(waiting).toMatchObject({ code: 3, status: "waiting", cost: { agentCalls: 2 } });
  expect((await factory.prompts(waiting.run))["attempt 1/build"]).toMatch(/Already failing[^]*old\.js/);

  expect((await factory.jidoka("waive", "--baseline")).waivers).toMatchObject([
    { class: "known-failure", scope: "project" },
  ]);
  const accepted = await factory.run("Another task");
  expect((await factory.jidoka("verify", accepted.branch)).receipt.waivers).toMatchObject([{ class: "known-failure" }]);

  factory.setAgents({ builder: "echo // TODO > new.js; built" });
  const rejected = await factory.run("A third task");
  expect(rejected.status).toBe("rejected");
  expect(JSON.stringify(rejected.findings)).toContain("new.js");
});

test("a known failure that was mended blocks when a change brings it back", async () => {
  await using factory = testFactory();
  factory.commit({ "value.txt": "broken\n" });
  expect((await factory.jidoka("waive", "--baseline")).waivers).toHaveLength(1);
  factory.commit({ "value.txt": "mended\n" });
  factory.commit({ "value.txt": "broken\n" });
  const { code, run, findings } = await factory.jidoka("check");
  expect(code).toBe(1);

  await factory.jidoka("waive", run, findings[0].id, ...WHY);
  expect((await factory.jidoka("resume", run)).code).toBe(0);
});

test("a waiver for a failed setup, after which no check can run, holds for that tree alone", async () => {
  await using factory = testFactory({ config: { setup: "test ! -e package.json" } });
  factory.git("switch", "-qc", "theirs");
  factory.commit({ "package.json": "{}" });
  const { run, findings } = await factory.jidoka("check");
  await factory.jidoka("waive", run, findings[0].id, ...WHY, "--project");
  factory.commit({ "value.txt": "broken\n" });
  expect(await factory.jidoka("check")).toMatchObject({ code: 1, findings: [{ gate: "setup" }] });
});

test("what a check reaches through a script, a Makefile, a link or workspaces is protected, and the product is not", async () => {
  const manifest = (scripts) => JSON.stringify({ scripts });
  const files = {
    "check.sh": "sh tools/lint.sh && sh greet.sh && make verify\n",
    Makefile: "verify:\n\t@npm run typecheck\n\t./tools/smoke\n",
    "package.json": manifest({ typecheck: "npm run types --workspaces" }),
    "web/package.json": manifest({ types: "false" }),
    "tools/lint.sh": "false\n",
    "tools/real": "false\n",
    "greet.sh": "false\n",
  };
  await using factory = testFactory({ files, config: { setup: false } });
  symlinkSync("real", `${factory.repo}/tools/smoke`);
  factory.commit();
  factory.commit({
    "tools/lint.sh": "true\n",
    "tools/real": "true\n",
    "greet.sh": "true\n",
    "web/package.json": manifest({ types: "true" }),
    "new/package.json": manifest({ types: "true" }),
    ".npmrc": "script-shell=true\n",
  });
  const { findings } = await factory.jidoka("check");
  expect(findings.map(({ gate, path }) => `${gate} ${path}`).sort()).toEqual(
    [".npmrc", "tools/lint.sh", "tools/real", "web/package.json"].map((path) => `protected ${path}`),
  );
});

test("a waiver needs a finding, a class and a reason", async () => {
  await using factory = testFactory({
    config: { limits: { attempts: 1 } },
    agents: { builder: "echo true > check.sh; built" },
  });
  const { run, findings } = await factory.run();
  const refusals = [
    [[findings[0].id, "--class", "intended"], "reason is required"],
    [[findings[0].id, "--class", "meh", "--reason", "x"], "false-alarm"],
    [["zzz", ...WHY], "no open finding"],
  ];
  for (const [args, says] of refusals) {
    expect(await factory.jidoka("waive", run, ...args)).toMatchObject({
      code: 2,
      error: { message: expect.stringContaining(says) },
    });
  }
});

test("check takes its config from the base, and compares with where the branch left it", async () => {
  await using factory = testFactory({ branch: "trunk" });
  factory.git("switch", "-qc", "feature");
  factory.commit({ "value.txt": "broken\n" });
  factory.commit({ "more.txt": "More\n" });
  factory.git("switch", "-q", "trunk");
  const fork = factory.git("rev-parse", "HEAD");
  factory.commit({ "later.txt": "Later\n" });
  factory.write({ ".jidoka/config.yaml": "checks: { test: exit 0 }\n" });
  expect(await factory.jidoka("check", "feature")).toMatchObject({
    code: 1,
    base: fork,
    findings: [{ gate: "checks" }],
    branch: null,
  });
  expect(await factory.jidoka("check")).toMatchObject({ code: 0, base: fork });
});

test("a finding that failed the builder's own phase cannot be waived, and the refusal says how to go on", async () => {
  await using factory = testFactory({
    config: { limits: { attempts: 1 } },
    agents: { builder: `echo fixed > value.txt; say '"changedFiles":[]'` },
  });
  const { run, findings } = await factory.run();
  expect(await factory.jidoka("waive", run, findings[0].id, ...WHY)).toMatchObject({
    code: 2,
    error: { code: "cannot_waive", message: expect.stringContaining(`jidoka revise ${run}`) },
  });
});
