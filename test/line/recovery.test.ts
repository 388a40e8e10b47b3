import { join } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "../../src/system/files.js";
import { testFactory } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";
import { crashable, expectAsIfNeverKilled, NODES, PHASES } from "./crashing.js";
import { accepted, acceptedAtOnce, latestRun, logged, untilLogged, untilNoProcess } from "./support.js";

test.each([
  ["at every phase boundary", "Node 24", "after end 1$"],
  [
    "inside every phase",
    "this Node",
    "(base|check): started sandbox 2$|review: exited sandbox 1$|2/build: exited sandbox 2$|(1/build|verdict|accept): before end 1$",
  ],
])("a run killed %s, on %s, ends as if it never was", async (_, name, points) => {
  await using it = crashable(NODES[name]);
  let ending;
  do ending = await it.goOn(points);
  while (ending.code === null);
  expect(ending.code, ending.output).toBe(0);
  expect(it.points().map((point) => point.split(":")[0])).toEqual(PHASES);
  await expectAsIfNeverKilled(it, NODES[name]);
});

test("a git that is killed interrupts the run, which then goes on", async () => {
  await using it = testFactory();
  const dying = `#!/bin/sh\ncase "$*" in *write-tree*) kill -9 $$ ;; esac\nexec ${findProgram("git", it.env)} "$@"\n`;
  writeFiles(it.root, { "dying/git": dying });
  const env = { PATH: `${join(it.root, "dying")}:${it.env.PATH}` };
  expect((await it.start(["run", "Fix the value"], { env }).done).code).toBe(75);
  accepted(await it.jidoka("resume"));
});

const CHILDREN = `sh -c 'trap "" TERM INT HUP; while :; do sleep 1; done' "$0" &
  setsid sh -c 'trap "" TERM INT HUP; while :; do sleep 1; done' "$0" >/dev/null 2>&1 &`;

/** It works, starts stubborn children and hangs. Resumed, it finishes from the files that it finds. */
const builder = `echo "CALL $JIDOKA_CONVERSATION" >&2
  if [ $JIDOKA_RESUME = 1 ]; then cat half.txt > value.txt; built; exit; fi
  echo half > half.txt; ${CHILDREN}
  echo READY >&2; wait`;

async function midBuild(config) {
  const it = testFactory({ agents: { builder }, config });
  const running = it.start(["run", "--json", "Fix the value"]);
  await untilLogged(it, "READY");
  return Object.assign(it, running);
}

test.each([
  ["SIGINT", "bubblewrap", 75],
  ["SIGKILL", "none", null],
])("after %s with sandbox %s no child lives, and the agent goes on with its files", async (signal, type, code) => {
  await using it = await midBuild({ sandbox: { type } });
  it.child.kill(signal);
  expect((await it.done).code).toBe(code);
  await untilNoProcess(it);
  expect((await latestRun(it)).status).toBe("interrupted");
  const { branch } = accepted(await it.jidoka("resume"));
  expect(it.git("show", `${branch}:value.txt`)).toBe("half");
  const [first, ...rest] = logged(it).match(/CALL \S+/g);
  expect(rest).toEqual([first]);
});

test("a killed run keeps its files though another run takes its workspace, and two resumes at once finish it once", async () => {
  await using it = await midBuild();
  const { run } = await latestRun(it);
  expect(await it.jidoka("resume", run)).toMatchObject({ code: 2, error: { code: "run_busy" } });
  it.child.kill("SIGKILL");
  await untilNoProcess(it);
  it.setAgents({ builder: "ls half.txt || echo other > other.txt; built" });
  acceptedAtOnce(await it.run("Another task"));

  it.setAgents({ builder });
  const both = await Promise.all([it.jidoka("resume", run), it.jidoka("resume", run)]);
  expect(both.map((each) => each.error?.code ?? each.status).sort()).toEqual([
    "accepted",
    expect.stringMatching(/accepted|run_busy/),
  ]);
  const again = accepted(await it.jidoka("resume", run));
  expect(again.cost.agentCalls).toBe(3);
  expect(it.git("diff", "--name-only", "main", again.branch)).toBe("half.txt\nvalue.txt");
});

test.each(["alive", "dead"])("cancel ends a run whose owner is %s, and its work can be read", async (owner) => {
  await using it = await midBuild();
  const { run } = await latestRun(it);
  if (owner === "dead") it.child.kill("SIGKILL");
  const result = await it.jidoka("cancel", run.slice(0, 4));
  expect((await it.done).code).toBe(owner === "dead" ? null : 1);
  await untilNoProcess(it);
  expect(result).toMatchObject({ code: 0, status: "cancelled", branch: null });
  expect(it.git("show", `${result.commit}:half.txt`)).toBe("half");
  expect(await it.jidoka("resume", run)).toMatchObject({ code: 1, status: "cancelled" });

  if (owner === "alive") return;
  it.setAgents({});
  expect(acceptedAtOnce(await it.jidoka("retry", result.work)).work).toBe(result.work);
});

const HANG = `${CHILDREN}\nwhile :; do echo busy >&2; sleep 0.2; done`;

test("the time limit ends an agent that is never idle, with all its children", async () => {
  await using it = testFactory({ agents: { builder: HANG }, config: { limits: { attempts: 1, agentTimeout: "1s" } } });
  expect(await it.run()).toMatchObject({
    status: "rejected",
    reason: expect.stringMatching(/did not finish.*agentTimeout/),
  });
  expect(it.processes()).toEqual([]);
});

test("the time limit ends a check with all its children", async () => {
  await using it = testFactory({ config: { limits: { checkTimeout: "1s" } } });
  it.commit({ "check.sh": HANG.replaceAll('"$0"', join(it.root, "mark")) });
  expect((await it.text("doctor")).stdout).toMatch(/Check "test".*time/);
  expect(it.processes()).toEqual([]);
});

test.each(Object.keys(NODES))("four processes on %s share a new home, and each gets its own branch", async (name) => {
  const builder = "printf %s \"$prompt\" | grep -o 'number [0-9]' > value.txt; built";
  await using it = testFactory({ agents: { builder }, config: { setup: "mkdir deps; echo INSTALLED | tee deps/a" } });
  const tasks = [1, 2, 3, 4].map((number) => `Fix it\n\nnumber ${number}`);
  const ends = await Promise.all(tasks.map((task) => it.start(["run", "--json", task], { node: NODES[name] }).done));
  const values = ends.map(({ json, code }) => it.git("show", `${accepted({ ...json, code }).branch}:value.txt`));
  expect(values).toEqual(["number 1", "number 2", "number 3", "number 4"]);
  expect(logged(it).match(/^INSTALLED/gm)).toHaveLength(1);
});
