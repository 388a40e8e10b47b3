import { join } from "node:path";
import { expect, test } from "vitest";
import { deliveringFactory } from "../delivery/support.js";
import { childrenOf, isBubblewrap } from "../endurance/faults.js";
import { smallMachine } from "../endurance/machine.js";
import { DAY, probe } from "../endurance/probe.js";
import { accepted, untilLogged } from "../line/support.js";
import { nightFactory } from "../night/support.js";
import { testFactory, until } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";

const NAP = "echo $((6 * 7))nap; sleep 600";
const workflow = (step) => `import { defineWorkflow, gates } from "jidoka";
export default defineWorkflow(async (run) => { await run.${step}; return run.finish({ accepted: true, reason: "" }); });`;

test.for([
  ["setup", { setup: NAP }, "checkBase()"],
  ["a check of the base", { checks: { test: NAP } }, "checkBase()"],
  ["a code phase", {}, `code("step", ({ exec }) => exec("${NAP}"))`],
  ["a gate", {}, `agent("step", { role: "builder", gates: [gates.testsPass("${NAP}")] })`],
])("a sandbox that is killed during %s interrupts the run, and fails nothing", async ([, config, step]) => {
  await using it = testFactory({ config });
  it.write({ ".jidoka/workflows/one.ts": workflow(step) });
  const { child, done } = it.start(["run", "-w", "one", "Do it", "--json"]);
  await untilLogged(it, "42nap");
  process.kill(await until(() => childrenOf(child.pid).find(isBubblewrap)), "SIGTERM");
  const { code, json } = await done;
  expect([code, json.findings, json.reason]).toEqual([75, [], expect.stringContaining("killed from outside")]);
});

test("a CLI whose stream always breaks off is called three times, and then its attempt has failed", async () => {
  const config = { providers: { broken: { type: "claude" } }, limits: { attempts: 1 } };
  await using it = testFactory({ config, env: { ANTHROPIC_API_KEY: "a-made-up-key" } });
  writeFiles(it.root, { "bin/claude": `#!/bin/sh\necho '{"type":"system","subtype":"init","session_id":"one"}'\n` });
  it.env.PATH = `${join(it.root, "bin")}:${it.env.PATH}`;
  expect(await it.run()).toMatchObject({ status: "rejected", findings: [{ gate: "agent" }], cost: { agentCalls: 3 } });
});

test.for([0, 1])("a server waits until disk %s has room, and a run can be cancelled meanwhile", async (disk) => {
  await using it = nightFactory({ user: { serve: { recoveries: 1 } } });
  const [, cancelled] = await it.queue(2);
  await using machine = await smallMachine(it);
  await machine.tell("fill", machine.disks[disk], 1 << 20);
  const { seen } = it.start(["serve", "--port", "0"], { node: machine.node });
  await until(() => seen.stderr.includes(`${cancelled.id} waits, as the disk is full`));
  await it.start(["cancel", cancelled.id, "-C", it.repo], { node: machine.node }).done;
  expect(it.calls()).toEqual([]);
  await machine.tell("free", machine.disks[disk]);
  await until(async () => `${(await machine.tell("runs")).map(({ status }) => status)}` === "accepted,cancelled");
});

test.for([-DAY, DAY])("a run that waits for CI goes on when it is green, though the clock moved by %s", async (ms) => {
  await using it = await deliveringFactory({ github: { poll: "3s" } });
  const clock = probe(it);
  const green = it.github.checkRuns;
  it.github.checkRuns = () => [];
  const run = it.start(["run", "-w", "pr", "Fix the value", "--json"]);
  await until(() => run.seen.stderr.includes("CI has reported nothing"));
  it.github.checkRuns = green;
  await clock.jump(run, ms);
  await until(() => run.child.exitCode !== null, 300_000);
  const { json, code } = await run.done;
  accepted({ ...json, code });
});
