import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../support/factory.js";
import { queueFactory } from "./support.js";

test("two changes that pass alone and fail together never both land, and the later lands once it is mended", async () => {
  await using factory = queueFactory();
  const changes = [await factory.change("touch left"), await factory.change("touch right")];
  const first = await factory.land(changes);
  expect(first, first.stderr).toMatchObject({ code: 1, landed: false, states: ["landed", "held"] });
  expect(factory.git("rev-parse", "main")).toBe(changes[0].commit);
  const { reason, result, next } = first.changes[1];
  expect(reason).toMatch(/On main at \w+: Check "test" failed/);
  expect(factory.git("rev-parse", changes[1].branch)).toBe(changes[1].commit);
  expect(next).toEqual([`jidoka revise ${result.run} "…"`, `jidoka land ${result.work} --into main`]);

  expect((await factory.jidoka("report")).failed).toMatchObject([{ run: result.run }]);

  expect(await factory.jidoka("revise", result.run, "MEND: mv right middle")).toMatchObject({ status: "accepted" });
  factory.executions();
  expect(await factory.land([{ run: result.work }])).toMatchObject({ code: 0, states: ["landed"] });
  expect(factory.executions()).toBe(0);
  expect(factory.filesOn("main")).toEqual([".jidoka", "check.sh", "left", "middle", "value.txt"]);
  expect(factory.git("status", "--porcelain")).toBe("");
});

test("a conflict goes to a builder after the rest have landed, and a change's waiver still counts", async () => {
  await using factory = queueFactory();
  const changes = [
    await factory.change("echo one > value.txt"),
    await factory.change("echo two > value.txt"),
    await factory.change("echo '# more' >> check.sh", "--allow", "check.sh"),
  ];
  const landing = await factory.land(changes);
  expect(landing, landing.stderr).toMatchObject({ code: 0, states: ["landed", "landed", "landed"] });
  expect(readFileSync(join(factory.repo, "value.txt"), "utf8")).toBe("one\ntwo\n");
  const [, batch, resolved, ...more] = factory.tipsOf("main");
  expect([more, factory.git("branch", "--list", "jidoka/land-*")]).toEqual([[], ""]);
  expect((await factory.jidoka("verify", batch)).receipt.waivers).toMatchObject([{ reason: "--allow check.sh" }]);
  expect((await factory.jidoka("verify", resolved)).receipt).toMatchObject({
    verified: { checks: [{ status: "passed" }] },
    asserted: { verdicts: [{ verdict: "pass" }] },
  });
});

test("a checkout with changes is refused before any check, and a clean linked one follows its branch", async () => {
  await using factory = queueFactory();
  const change = await factory.change("echo theirs > local.txt");
  const start = factory.git("rev-parse", "main");
  factory.commit({ ".gitignore": "local.txt\n" });
  const linked = join(factory.root, "linked tree");
  factory.git("worktree", "add", "-q", "-b", "next", linked);
  factory.executions();
  for (const file of ["value.txt", "local.txt"]) {
    writeFileSync(join(linked, file), "mine\n");
    const refused = await factory.land([change], "next");
    expect(refused).toMatchObject({
      code: 2,
      error: { code: "dirty_checkout", message: expect.stringContaining(file) },
    });
    expect(readFileSync(join(linked, file), "utf8")).toBe("mine\n");
    rmSync(join(linked, file));
    factory.git("-C", linked, "restore", ".");
  }
  expect(factory.executions()).toBe(0);
  expect(await factory.land([change], "next")).toMatchObject({ code: 0 });
  expect(readFileSync(join(linked, "local.txt"), "utf8")).toBe("theirs\n");
  expect(factory.git("-C", linked, "status", "--porcelain")).toBe("");
  expect(factory.git("rev-parse", "main~")).toBe(start);
  expect((await factory.land([change], "nowhere")).error.code).toBe("no_target");
});

test("a branch that is being rebased or bisected is refused, and moves once it is only set aside", async () => {
  await using factory = queueFactory();
  const change = await factory.change("touch one");
  const linked = join(factory.root, "linked");
  const inLinked = (...args) => factory.git("-C", linked, ...args);
  factory.git("worktree", "add", "-q", "-b", "next", linked);
  for (const [begin, end] of [
    [() => inLinked("-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD"), ["rebase", "--abort"]],
    [() => [inLinked("bisect", "start"), inLinked("checkout", "-q", "--detach")], ["bisect", "reset"]],
  ]) {
    begin();
    expect((await factory.land([change], "next")).error.message).toContain("rebased or bisected");
    inLinked(...end);
  }
  inLinked("checkout", "-q", "--detach");
  expect(await factory.land([change], "next")).toMatchObject({ code: 0 });
  expect(factory.git("rev-parse", "next")).toBe(change.commit);
  expect(existsSync(join(linked, "one"))).toBe(false);
});

test("a base that moves during the check means another check", async () => {
  await using factory = queueFactory();
  const change = await factory.change("touch right");
  factory.commit({ other: "" });
  const landing = await factory.landUntilChecking([change]);
  const moved = factory.commit({ left: "" });
  landing.goOn();
  expect(await landing.done).toMatchObject({ code: 1, json: { changes: [{ state: "held" }] } });
  expect(factory.git("rev-parse", "main")).toBe(moved);

  const again = await factory.landUntilChecking([change]);
  factory.commit({ left: null });
  again.goOn();
  expect((await again.done).code).toBe(0);
  expect(factory.filesOn("main")).toContain("right");
});

test("a second landing waits its turn, and lands everyone's changes once when the first is killed", async () => {
  await using factory = queueFactory();
  const [one, two] = [await factory.change("touch one"), await factory.change("touch two")];
  factory.commit({ other: "" });
  const first = await factory.landUntilChecking([one]);
  const second = factory.startLanding([two]);
  await until(() => second.seen.stderr.includes("Another process"));
  first.child.kill("SIGKILL");
  await first.done;
  first.goOn();
  expect((await second.done).code).toBe(0);
  expect(factory.tipsOf("main")).toHaveLength(3);
  expect(["one", "two"].map((file) => existsSync(join(factory.repo, file)))).toEqual([true, true]);
  expect(await factory.land([one, two])).toMatchObject({ code: 0, states: ["landed", "landed"] });
  expect(factory.tipsOf("main")).toHaveLength(3);
  expect((await factory.jidoka("status")).runs.map(({ status }) => status)).not.toContain("interrupted");
});

test("a bare remote's branch gets the checked commit with its receipt, and a refusal costs no second check", async () => {
  await using factory = queueFactory();
  const bare = join(factory.root, "bare.git");
  const change = await factory.change("touch one");
  const theirs = factory.commit({ other: "" });
  factory.git("clone", "-q", "--bare", ".", bare);
  factory.git("remote", "add", "origin", bare);
  const hook = join(bare, "hooks/pre-receive");
  writeFileSync(hook, "#!/bin/sh\necho closed today >&2; exit 1\n");
  chmodSync(hook, 0o755);
  expect((await factory.land([change], "origin/main")).error.message).toContain("closed today");
  rmSync(hook);
  factory.executions();
  const { code, changes } = await factory.land([change], "origin/main");
  expect([code, factory.executions()]).toEqual([0, 0]);
  const there = (...args) => factory.git("-C", bare, "rev-parse", ...args).split("\n");
  expect(there("main", "main^1", "main^2")).toEqual([changes[0].commit, theirs, change.commit]);
  expect(there("--verify", `refs/jidoka/receipts/${changes[0].commit}`)).toHaveLength(1);
  expect(factory.git("rev-parse", "main")).toBe(theirs);
});
