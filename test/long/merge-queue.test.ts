import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { queueFactory } from "../queue/support.js";
import { until } from "../support/factory.js";

const testOf = (name, condition) =>
  `require("node:test")("${name}", () => require("node:assert").ok(${condition}));\n`.replace(
    /has\(/g,
    'require("node:fs").existsSync(',
  );

test("sixteen changes take at most 2 executions of the check, and at most 10 with a bad one in any place", async () => {
  const files = { "value.txt": "", "all.test.cjs": testOf("old", "1 < 2") };
  await using factory = queueFactory({ files, check: "node --test" });
  const start = factory.git("rev-parse", "main");
  const changes = [];
  for (let at = 0; at < 16; at++) {
    // One adds a test and one edits a test, for which a change's own run pays with more executions.
    const added = at === 3 ? `; echo '${testOf("new", 'has("file-3")').trim()}' > new.test.cjs` : "";
    changes.push(
      await factory.change(`touch file-${at}${added}${at === 9 ? "; sed -i 's/1 < 2/1 < 3/' all.test.cjs" : ""}`),
    );
  }
  const counts = [];
  for (let bad = -1; bad < 16; bad++) {
    // Each base is a new tree, so that no result is in the cache.
    factory.git("switch", "-q", "-c", `base${bad}`, start);
    factory.commit({ "base.test.cjs": testOf("base", `!has("file-${bad}")`) });
    factory.executions();
    const { states, stderr } = await factory.land(changes, `base${bad}`);
    counts.push(factory.executions());
    console.log(`bad change at ${bad}: ${counts.at(-1)} executions`);
    expect(states, stderr).toEqual(changes.map((_, at) => (at === bad ? "held" : "landed")));
    expect(factory.filesOn("HEAD").filter((name) => name.startsWith("file-"))).toHaveLength(bad < 0 ? 16 : 15);
  }
  expect(counts[0]).toBeLessThanOrEqual(2);
  expect(Math.max(...counts)).toBeLessThanOrEqual(10);
});

/** A `git` that kills jidoka before or after the nth call of those that change anything. */
function killingGit(factory) {
  const folder = join(factory.root, "bin");
  mkdirSync(folder);
  const script = `#!/bin/sh
case " $* " in *" push "*|*" update-ref "*|*" commit-tree "*) ;; *) exec /usr/bin/git "$@" ;; esac
read -r _ _ _ jidoka _ < /proc/$PPID/stat # the parent of the shell that started this
step() { echo >> ${folder}/steps; [ "$(wc -l < ${folder}/steps)" != "$(cat ${folder}/fatal)" ] || kill -9 $jidoka; }
step; /usr/bin/git "$@"; code=$?; step; exit $code
`;
  writeFileSync(join(folder, "git"), script);
  chmodSync(join(folder, "git"), 0o755);
  return (fatal) => {
    writeFileSync(join(folder, "steps"), "");
    writeFileSync(join(folder, "fatal"), String(fatal));
    return { PATH: `${folder}:${factory.env.PATH}` };
  };
}

test("a SIGKILL around each write to the repository lands each change once, and only checked trees", async () => {
  await using factory = queueFactory();
  const start = factory.git("rev-parse", "main");
  const changes = [await factory.change("touch one left"), await factory.change("touch right")];
  const killedAt = killingGit(factory);
  for (let fatal = 1; ; fatal++) {
    const branch = `kill-${fatal}`;
    factory.git("switch", "-q", "-c", branch, start);
    factory.commit({ [branch]: "" });
    const args = ["land", ...changes.map(({ run }) => run), "--into", branch];
    const { signal } = await factory.start(args, { env: killedAt(fatal) }).done;
    if (!signal) return expect(fatal).toBeGreaterThan(8);
    await until(() => factory.processes().length === 0);
    const again = await factory.land(changes, branch);
    expect(again.states, again.stderr).toEqual(["landed", "held"]);
    expect(factory.tipsOf(branch)).toHaveLength(3);
    expect(factory.git("status", "--porcelain")).toBe("");
    expect((await factory.jidoka("verify", branch)).code).toBe(0);
  }
});

test("a base that is red by itself holds the whole batch after one try, until a person waives that", async () => {
  await using factory = queueFactory();
  const changes = [await factory.change("touch one"), await factory.change("touch two")];
  factory.commit({ left: "", right: "" });
  factory.executions();
  const held = await factory.land(changes);
  expect(held, held.stderr).toMatchObject({ code: 3, states: ["held", "held"] });
  expect(factory.executions()).toBe(2);
  const [waive, again] = held.changes[0].next;
  expect((await factory.text(...waive.split(" ").slice(1))).code).toBe(0);
  expect(again).toBe(`jidoka land ${changes[0].run} ${changes[1].run} --into main`);
  expect(await factory.land(changes)).toMatchObject({ code: 0 });
});

test("a change brings nothing along that was not named", async () => {
  await using factory = queueFactory();
  const lower = await factory.change("touch one");
  const upper = await factory.change("touch two", "--base", lower.branch);
  factory.git("switch", "-q", "-c", "feature");
  factory.commit({ unfinished: "" });
  const aside = await factory.change("touch three");
  expect((await factory.land([aside])).error.code).toBe("foreign_base");
  expect((await factory.land([upper])).error.code).toBe("missing_dependency");
  expect(await factory.land([upper, lower])).toMatchObject({ code: 0 });
  expect(factory.filesOn("main")).toEqual([".jidoka", "check.sh", "one", "two", "value.txt"]);
  expect((await factory.jidoka("verify", "main")).receipt.title).toBe("Land 2 changes on main");
  expect(existsSync(join(factory.repo, "one"))).toBe(false);
});

test("a change that no check has seen is checked, a conflict that stays is held, and Ctrl-C leaves the line", async () => {
  const builder = `case $prompt in *conflict*) ;; *) echo theirs > value.txt ;; esac; built`;
  await using factory = queueFactory({ agents: { builder } });
  const change = await factory.change("", "-w", "build");
  const stopped = await factory.landUntilChecking([change]);
  stopped.child.kill("SIGINT");
  expect((await stopped.done).code).toBe(75);
  stopped.goOn();
  const mine = factory.commit({ "value.txt": "mine\n" });
  const held = await factory.land([change]);
  expect(held, held.stderr).toMatchObject({ landed: false, states: ["held"] });
  expect(held.changes[0].reason).toContain("conflict markers");
  expect(factory.git("rev-parse", "main")).toBe(mine);
  expect(readFileSync(join(factory.repo, "value.txt"), "utf8")).toBe("mine\n");
});

test("two waived edits of a protected file need a waiver of their merge, which holds when the base moves on", async () => {
  const files = { "value.txt": "", "check.sh": "# first\n\n\n\ntrue\n" };
  await using factory = queueFactory({ files });
  const edit = (script) => factory.change(script, "--allow", "check.sh");
  const changes = [await edit("sed -i s/first/changed/ check.sh"), await edit("echo '# last' >> check.sh")];
  const args = ["land", ...changes.map(({ run }) => run), "--into", "main"];
  const { code, stdout } = await factory.text(...args);
  expect(stdout).toMatch(/LANDED[^]*HELD[^]*check.sh is protected[^]*1 of 2 landed on main/);
  expect(code).toBe(1);
  expect((await factory.text(.../jidoka (waive .*)/.exec(stdout)[1].split(" "))).code).toBe(0);
  factory.commit({ other: "" });
  expect(await factory.land(changes)).toMatchObject({ code: 0 });
});

test("two landings at once, of the same changes, move the branch once", async () => {
  await using factory = queueFactory();
  const changes = [await factory.change("touch one"), await factory.change("touch two")];
  factory.executions();
  const both = await Promise.all([factory.land(changes), factory.land(changes.toReversed())]);
  expect(both).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect(factory.tipsOf("main")).toHaveLength(2);
  expect(factory.executions()).toBeLessThanOrEqual(2);
});
