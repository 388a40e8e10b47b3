import { describe, expect, test } from "vitest";
import { APPENDS, AUTO_MERGE, deliveringFactory, onceAt, UNPLANNED } from "../delivery/support.js";
import { until } from "../support/factory.js";
import { Answer } from "../support/fake-github-routes.js";

const looksAt = (github, wanted) => github.requests.filter(({ id }) => id === wanted).length;

describe.concurrent("a merge", () => {
  test("that conflicts goes to the builder, is reviewed again, and keeps both changes and no markers", async () => {
    const builder = `case "$prompt" in
      *"still has conflict markers"*) printf 'theirs\\nfixed\\n' > value.txt;;
      *"Another change conflicts"*) ;;
      *) echo fixed > value.txt;;
    esac; built`;
    await using factory = await deliveringFactory({ github: AUTO_MERGE, agents: { builder } });
    const { github } = factory;
    onceAt(github, "pull", "after", () => void github.push("main", { "value.txt": "theirs\n" }));
    const result = await factory.approve(await factory.jidoka("run", "-w", "ship", "Fix the value"));
    expect(result).toMatchObject({ status: "accepted" });
    expect(github.git("show", "main:value.txt")).toBe("theirs\nfixed");
    expect(github.git("log", "-p", "-m", "main")).not.toContain("<<<<<<<");
    expect(github.git("rev-parse", "main^{tree}")).toBe(github.git("rev-parse", `${result.commit}^{tree}`));
    expect(github.pulls[0].body).toContain("Judge `review`");
  });

  test("whose target moves after the approval is updated with no builder, and approved again", async () => {
    await using factory = await deliveringFactory();
    const { github } = factory;
    const asked = await factory.ship();
    const moved = github.push("main", { "other.txt": "other\n" });
    const again = await factory.approve(asked);
    expect(again).toMatchObject({ status: "waiting", base: moved, cost: { agentCalls: 1 } });
    expect((await factory.text("diff", again.run)).stdout).not.toContain("other.txt");
    expect(await factory.approve(again)).toMatchObject({ status: "accepted" });
    expect(github.git("rev-parse", "main^1")).toBe(moved);
  });

  test("takes in a person's push that comes while the builder repairs", async () => {
    await using factory = await deliveringFactory({ github: AUTO_MERGE, agents: { builder: APPENDS } });
    const { github } = factory;
    let first, theirs;
    github.checkRuns = (commit) => [
      { name: "unit", conclusion: (first ??= commit) === commit ? "failure" : "success" },
    ];
    onceAt(github, "push", "after", () => {
      onceAt(
        github,
        "push",
        "before",
        () => void (theirs = github.push(github.pulls[0].branch, { "mine.txt": "mine\n" })),
      );
    });
    expect(await factory.ship()).toMatchObject({ status: "accepted", cost: { agentCalls: 2 } });
    expect(github.git("rev-list", "main")).toContain(theirs);
    expect(github.git("show", "main:value.txt", "main:mine.txt")).toBe("start\nmore\nmore\nmine");
  });

  test("is never tried while branch protection says no, and is a squash where that is all there is", async () => {
    await using factory = await deliveringFactory({ github: AUTO_MERGE });
    const { github } = factory;
    Object.assign(github.protection, { blocked: true, rules: ["audit"] });
    github.methods.allow_merge_commit = false;
    const shipping = factory.ship();
    await until(() => looksAt(github, "checks/list-for-ref") > 3);
    expect(looksAt(github, "graphql")).toBe(0);
    github.statuses = () => [{ context: "audit", state: "success" }];
    await until(() => looksAt(github, "graphql") > 3);
    expect(looksAt(github, "pulls/merge")).toBe(0);
    github.protection.blocked = false;
    expect(await shipping).toMatchObject({ status: "accepted" });
    expect(github.git("log", "--format=%s", "main")).toBe("Fix the value (#1)\nStart");
  });

  test("that GitHub's queue drops goes back, and is not queued again as it is", async () => {
    await using factory = await deliveringFactory({ github: { ...AUTO_MERGE, rounds: 0 } });
    const { github } = factory;
    Object.assign(github.protection, { queue: true, contexts: ["build"] });
    onceAt(github, "enqueue", "after", () => void (github.pulls[0].queued = false));
    expect(await factory.ship()).toMatchObject({ status: "blocked", reason: expect.stringContaining("merge queue") });
    expect([github.count("enqueue"), looksAt(github, "pulls/merge")]).toEqual([1, 0]);
  });

  test("joins a queue that checks nothing alone, and the next is updated first", async () => {
    const builder = `touch "$(echo "$prompt" | grep -o 'Add .' | tail -c 2).txt"; built`;
    await using factory = await deliveringFactory({ github: AUTO_MERGE, agents: { builder } });
    const { github } = factory;
    github.protection.queue = true;
    factory.write({ ".jidoka/workflows/unplanned.ts": UNPLANNED });
    const runs = ["Add a", "Add b"].map((task) => factory.start(["run", "-w", "unplanned", task]));
    await until(() => runs.some(({ seen }) => seen.stderr.includes("Another change is merging")));
    const queued = () => github.pulls.filter((pull) => pull.queued);
    for (let merged = 0; merged < 2; merged++) {
      await until(() => queued().length > 0);
      const [{ number, head }, ...others] = queued();
      const tree = github.git("rev-parse", `${github.merge(number)}^{tree}`);
      expect([tree, others]).toEqual([github.git("rev-parse", `${head}^{tree}`), []]);
    }
    expect((await Promise.all(runs.map(({ done }) => done))).map(({ code }) => code)).toEqual([0, 0]);
  });

  test.for([
    ["outside the paths", "echo x > code.js"],
    ["over the size", "seq 20 > value.txt"],
    ["binary", "printf '\\0\\1' > value.txt"],
  ])("needs a person for a change that is %s of the policy", async ([, edit]) => {
    await using factory = await deliveringFactory({ github: AUTO_MERGE, agents: { builder: `${edit}; built` } });
    expect(await factory.ship()).toMatchObject({ status: "waiting", wait: { for: "approval" } });
  });

  test("needs no check where the base says that there is no CI", async () => {
    await using factory = await deliveringFactory({ github: { ...AUTO_MERGE, ci: false } });
    factory.github.checkRuns = () => [];
    expect(await factory.ship()).toMatchObject({ status: "accepted" });
  });

  test("by hand is deployed if it is the checked tree, and not otherwise", async () => {
    await using factory = await deliveringFactory({ deploy: {}, agents: { builder: APPENDS } });
    const { github } = factory;
    await factory.ship();
    const merged = github.merge(1);
    expect(await factory.jidoka("resume")).toMatchObject({ status: "accepted" });
    factory.git("pull", "-q", github.bare, "main");
    await factory.ship();
    github.push("main", { "other.txt": "other\n" });
    github.merge(2);
    expect(await factory.jidoka("resume")).toMatchObject({
      status: "blocked",
      reason: expect.stringContaining("not the tree"),
    });
    expect(github.deployments.map(({ sha }) => sha)).toEqual([merged]);
  });
});

describe.concurrent("a wait", () => {
  test("for CI that never reports ends with a person, and a resume looks again", async () => {
    await using factory = await deliveringFactory({ github: { timeout: "200ms" } });
    factory.github.checkRuns = () => [];
    const blocked = await factory.jidoka("run", "-w", "pr", "Fix the value");
    expect(blocked).toMatchObject({ status: "blocked", code: 3, reason: expect.stringContaining("ci: false") });
    factory.github.checkRuns = () => [{ name: "late", conclusion: "failure" }];
    expect(await factory.jidoka("resume")).toMatchObject({ status: "blocked", findings: [{ gate: "ci" }] });
  });

  test("for a forge that stays down is bounded, and loses nothing", async () => {
    await using factory = await deliveringFactory({ github: { poll: "1ms" } });
    factory.github.interfere = ({ effect }) => (effect === "pull" ? new Answer(503, "Down") : undefined);
    expect(await factory.jidoka("run", "-w", "pr", "Fix it")).toMatchObject({
      code: 2,
      error: { code: "forge_unavailable" },
    });
    factory.github.interfere = () => {};
    expect(await factory.jidoka("resume")).toMatchObject({ status: "accepted", cost: { agentCalls: 2 } });
  });

  test("is skipped in a rehearsal, which asks GitHub nothing", async () => {
    await using factory = await deliveringFactory();
    expect(await factory.jidoka("run", "-w", "ship", "--rehearse", "Fix it")).toMatchObject({ status: "rehearsed" });
    expect(factory.github.requests).toEqual([]);
  });
});
