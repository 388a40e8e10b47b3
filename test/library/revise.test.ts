import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testFactory, until } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";

/** Adds a line on every call, saying whether it is still in its first conversation. */
const APPENDING = 'echo "resume=$JIDOKA_RESUME $(cat ~/memory)" >> value.txt; echo remembered > ~/memory; built';

test("an accepted run is revised on top, in the same conversation; a branch in use is not moved", async () => {
  await using factory = testFactory({ agents: { builder: APPENDING } });
  const first = await factory.run();
  const second = await factory.jidoka("revise", first.run, "Add another line");
  expect(second).toMatchObject({ code: 0, work: first.work, branch: first.branch, cost: { agentCalls: 2 } });
  expect(factory.git("log", "--format=%s", first.branch)).toBe("Add another line\nFix the value\nStart");
  expect(factory.git("show", `${first.branch}:value.txt`)).toMatch(/\nresume=1 remembered$/);
  expect((await factory.text("verify", first.branch)).code).toBe(0);

  factory.git("checkout", "-q", first.branch);
  const third = await factory.jidoka("revise", second.run, "And a third");
  expect(third.branch).not.toBe(first.branch);
  expect([factory.git("rev-parse", first.branch), factory.git("status", "-s")]).toEqual([second.commit, ""]);
  expect(factory.git("rev-parse", `${third.branch}^`)).toBe(second.commit);
  expect((await factory.prompts(third.run))["attempt 1/review/review"]).toMatch(/And a third[^]*Add another line/);
});

test("a question is answered by revise, which closes the blocked run; the gates then run again", async () => {
  const builder = `case $prompt in
    *"use broken"*) echo broken > value.txt; built;;
    *"use UTC"*) echo UTC > value.txt; built;;
    *) echo '{"status":"fail","summary":"Which zone?"}';; esac`;
  await using factory = testFactory({ agents: { builder }, config: { limits: { attempts: 1 } } });
  const asked = await factory.run("-w", "build", "Set the zone");
  expect((await factory.jidoka("revise", asked.run, " ")).code).toBe(2);
  const answered = await factory.jidoka("revise", asked.run, "use UTC");
  expect(answered).toMatchObject({ status: "accepted", workflow: "build" });
  expect(factory.git("log", "-1", "--format=%s", answered.branch)).toBe("Set the zone");
  const closed = await factory.jidoka("show", asked.run);
  expect(closed).toMatchObject({ status: "cancelled", reason: expect.stringContaining(answered.run) });

  const spoilt = await factory.jidoka("revise", answered.run, "use broken");
  expect(spoilt).toMatchObject({ code: 1, workflow: "change", findings: [{ gate: "checks" }] });
  expect(factory.git("rev-parse", answered.branch)).toBe(answered.commit);
});

/** The names in the first workspace of the pool. */
function written({ state }) {
  const trees = readdirSync(join(state, "repositories")).map((id) => join(state, "repositories", id, "slots/1/tree"));
  return trees.filter(existsSync).flatMap((tree) => readdirSync(tree));
}

test("a running run is not revised, and a killed one keeps its builder's files", async () => {
  const builder = `case $prompt in *"finish it"*) built;; *) echo half > half.txt; sleep 600;; esac`;
  await using factory = testFactory({ agents: { builder } });
  const { child, done } = factory.start(["run", "task"]);
  await until(() => existsSync(join(factory.state, "repositories")) && written(factory).includes("half.txt"));
  const [{ run }] = (await factory.jidoka("status")).runs;
  expect((await factory.jidoka("revise", run, "finish it")).error.code).toBe("run_busy");
  child.kill("SIGKILL");
  await done;
  const revised = await factory.jidoka("revise", run, "finish it");
  expect(factory.git("show", `${revised.branch}:half.txt`)).toBe("half");
});

test("open gives the files with their dependencies, and revise takes edits back, committed or not", async () => {
  const setup = "mkdir node_modules; echo $HOME > node_modules/where";
  const builder = 'grep -q fixed value.txt || echo fixed > value.txt; say \'"changedFiles":["value.txt"]\'';
  await using factory = testFactory({ config: { setup }, agents: { builder } });
  const first = await factory.run();
  const branches = factory.git("branch", "-v");
  const { path } = await factory.jidoka("open", first.run);
  const read = (name) => readFileSync(join(path, name), "utf8");
  expect(read("value.txt")).toBe("fixed\n");
  expect(read("node_modules/where")).not.toContain(factory.home);
  expect([factory.git("branch", "-v"), factory.git("status", "-s")]).toEqual([branches, ""]);
  expect(factory.git("-C", path, "status", "-s")).toBe("?? node_modules/");

  writeFiles(path, { "mine.txt": "committed\n" });
  factory.git("-C", path, "add", "mine.txt");
  factory.git("-C", path, "commit", "-qm", "My own commit");
  writeFiles(path, { "loose.txt": "not committed\n" });
  expect((await factory.text("open", first.run)).stdout).toBe(`${path}\n`);
  expect(existsSync(join(path, "loose.txt"))).toBe(true);

  const revised = await factory.jidoka("revise", first.run, "Take my edits", "--from", path);
  expect(factory.git("log", "--format=%s", revised.branch)).toBe("Take my edits\nMy own commit\nFix the value\nStart");
  expect(factory.git("diff", "--name-only", "main", revised.branch)).toBe("loose.txt\nmine.txt\nvalue.txt");

  const stranger = factory.git("commit-tree", "-m", "Unrelated", "main^{tree}");
  expect((await factory.jidoka("revise", first.run, "x", "--from", stranger)).error.code).toBe("cannot_revise");
  expect((await factory.jidoka("revise", first.run, "x", "--from", "nowhere")).error.code).toBe("unknown_ref");
  const { json } = await factory.start(["revise", first.run, "Only this", "--from", "HEAD", "--json"], { cwd: path })
    .done;
  expect(json.commit).toBe(factory.git("-C", path, "rev-parse", "HEAD"));
  expect(json.branch).not.toBe(revised.branch);
});
