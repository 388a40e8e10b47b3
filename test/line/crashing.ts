import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect } from "vitest";
import { BIN, testFactory } from "../support/factory.js";
import { npmToolBin } from "../support/tools.js";
import { claim, logged, untilNoProcess } from "./support.js";

export const NODES = { "this Node": process.execPath, "Node 24": join(npmToolBin("node24"), "node") };

const REVIEW = "attempt 2/review/review";
export const PHASES = [
  ...["base", "attempt 1/build", "attempt 1/check", "attempt 2/build", "attempt 2/check"],
  ...[REVIEW, "attempt 2/review/verdict", "accept"],
];

const CALL = 'echo "CALL $JIDOKA_ROLE-$JIDOKA_ATTEMPT $JIDOKA_CONVERSATION" >&2';

/** A run with setup, prepare and fix, which fails its check once. Attempt 2 needs the files of attempt 1. */
export function crashable(node = process.execPath, makeFactory = testFactory) {
  const builder = `${CALL}
    if [ $JIDOKA_ATTEMPT = 1 ]; then echo broken > value.txt; echo 'one  ' > first.txt; else cat first.txt > value.txt; fi
    ${claim("value.txt", "first.txt")}`;
  const it = makeFactory({
    files: {
      "value.txt": "start\n",
      "tidy.txt": "two \n",
      ".gitignore": "out\n",
      "check.sh": "[ -e deps/a ] && grep -v broken out",
    },
    agents: { builder, reviewer: `${CALL}; pass` },
    config: {
      setup: "mkdir deps; touch deps/a",
      prepare: "cp value.txt out",
      fix: "sed -i 's/ *$//' first.txt tidy.txt",
    },
  });
  const log = join(it.root, "points");
  const preload = ["--import", new URL("kill-points.mjs", import.meta.url).href];
  let run;
  return Object.assign(it, {
    points: () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []),
    /** Starts the run, or resumes it if it was recorded, with a kill at the first new point that matches. */
    async goOn(at, signal = "SIGKILL") {
      if (existsSync(it.state)) run ??= (await runsOf(it, node))[0]?.run;
      const command = run ? ["resume", run] : ["run", "Fix the value"];
      const env = { ...it.env, KILL_AT: at, KILL_LOG: log, KILL_SIGNAL: signal };
      const child = spawn(node, [...preload, BIN, ...command], { cwd: it.repo, env, detached: true });
      const [output, [code]] = await Promise.all([text(child.stderr), once(child, "exit"), text(child.stdout)]);
      return { code, output };
    },
  });
}

const runsOf = async (it, node) => (await it.start(["status", "--json"], { node }).done).json.runs;

/** What must hold at the end, however often and wherever the run was killed. */
export async function expectAsIfNeverKilled(it, node, { moved = false } = {}) {
  const [{ run }, ...others] = await runsOf(it, node);
  const ask = async (command) => (await it.start([command, run, "--json"], { node }).done).json;
  const [{ status, branch, phases }, { events }] = await Promise.all([ask("show"), ask("logs")]);
  expect([status, others]).toEqual(["accepted", []]);
  expect(it.git("branch", "--list", "jidoka/*").trim()).toBe(branch);
  expect(it.git("rev-list", "--count", `main..${branch}`)).toBe("1");
  expect(it.git("diff", "-U0", "main", branch).match(/^[+-]\w.*/gm)).toEqual([
    "+one",
    "-two ",
    "+two",
    "-start",
    "+one",
  ]);
  expect(phases.map(({ key }) => key)).toEqual(PHASES);

  const finished = new Set();
  for (const { type, phase, status } of events) {
    if (type === "phase-started") expect(finished, "finished, and started again").not.toContain(phase);
    if (type === "phase-ended" && status !== "interrupted") finished.add(phase);
  }
  expect([...finished]).toEqual(PHASES);
  // An agent that is cut short on another machine starts a new conversation.
  if (moved) return;
  const conversations = [...new Set(logged(it, "agent.log").match(/CALL \S+ \S+/g))];
  expect(conversations.map((call) => call.split(" ")[1])).toEqual(["builder-1", "builder-2", "reviewer-2"]);
  await untilNoProcess(it);
}
