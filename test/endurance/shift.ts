import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { orderOfIssue } from "../../src/factory/delivery/from-issue.js";
import { openFactory } from "../../src/factory/factory.js";
import { plan, submit } from "../../src/factory/submit.js";
import { Repository } from "../../src/workspace/repository.js";
import { deliveringFactory, UNPLANNED } from "../delivery/support.js";
import { until } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";
import { audit } from "./audit.js";
import { CLI, CONFIG, FILES, KINDS, startCrew } from "./crew.js";
import { expectOnly, FAULTS } from "./faults.js";
import { smallMachine } from "./machine.js";
import { probe } from "./probe.js";

const USER = "serve: { parallel: 3, perRepository: 3, keepAwake: false, recoveries: 50 }";
const RUNS_A_BASE = 4;
const STALLED_MS = 120_000;

async function queueAll(it, works) {
  await using factory = await openFactory(it.env);
  const repository = await Repository.open(it.repo, it.env);
  for (const work of works) {
    const { workflow = "change" } = KINDS[work.kind];
    const title = `Work ${work.number}`;
    // A new base has to be set up and checked, so faults meet those steps too.
    if (work.number % RUNS_A_BASE === 0) it.commit({ "requirements.txt": `library==${work.number}\n` });
    const options = { base: await repository.resolve("HEAD"), actor: "test", allow: [] };
    if (workflow !== "change") work.issue = it.github.openIssue({ title }).number;
    const order = work.issue
      ? await orderOfIssue(factory, repository, work.issue)
      : { task: title, source: { kind: "prompt" }, options };
    work.run = (await submit(factory, await plan(factory, repository, { workflow }), { ...order, queued: true })).id;
  }
}

/**
 * One server takes the works to their ends in a fresh home, while the faults strike in turn. A fault is
 * `{ kind, moments, delay, a, b }`: it comes `delay` ms after that many steps of the work. Counts those that struck.
 * A kind that has struck `enough` times is skipped.
 */
export async function runShift({ works, faults }, enough = Infinity) {
  let [moments, lastMoment, atEffect] = [0, Date.now(), false];
  const onMoment = () => void ([moments, lastMoment] = [moments + 1, Date.now()]);
  using crew = await startCrew(works, onMoment);
  const github = { poll: "300ms", autoMerge: { paths: ["**/*.txt"], maxLines: 100 } };
  await using it = await deliveringFactory({ files: FILES, config: CONFIG, env: crew.env, github, deploy: {} });
  writeFiles(it.root, { "bin/claude": CLI, "home/.config/jidoka/config.yaml": USER });
  it.write({ ".jidoka/workflows/unplanned.ts": UNPLANNED });
  it.env.PATH = `${join(it.root, "bin")}:${it.env.PATH}`;
  await queueAll(it, works);
  // The next fault may cut in just before or after an effect, while jidoka waits for the reply.
  it.github.interfere = async ({ effect }) => {
    atEffect = Boolean(effect);
    if (effect) await sleep(40);
    atEffect = false;
  };

  await using machine = await smallMachine(it);
  const logs = [];
  const shift = {
    machine,
    clock: probe(it),
    async startServer() {
      const server = it.start(["serve", "--port", "0"], { node: machine.node, env: { PROBE_BUSY_MS: "100" } });
      server.child.stderr.on("data", (text) => /^\S+Z \w{10} /m.test(text) && onMoment());
      logs.push((shift.server = server).seen);
      await until(() => server.seen.stdout || server.child.exitCode !== null);
    },
    /** Whether the server's log shows a run under way. */
    isWorking() {
      const moves = shift.server.seen.stderr.matchAll(/^\S+Z (\w{10}) (\S+)/gm);
      const latest = new Map([...moves].map(([, run, word]) => [run, word]));
      return [...latest.values()].some(
        (word) => !/^(accepted|rejected|blocked|waiting|waits,|interrupted)$/.test(word),
      );
    },
  };
  const log = () => logs.map(({ stderr }) => stderr).join("\n");
  const struck = Object.fromEntries(Object.keys(FAULTS).map((kind) => [kind, 0]));

  let lookedAt = 0;
  async function isOver() {
    expect(shift.server.child.exitCode, "the server's exit").toBeNull();
    if (Date.now() - Math.max(lookedAt, lastMoment) < 300) return false;
    lookedAt = Date.now();
    const open = (await machine.tell("runs")).filter(({ status }) => !/accepted|rejected|blocked/.test(status));
    if (lookedAt - lastMoment > STALLED_MS) expect(open, "runs that have stalled").toEqual([]);
    return open.length === 0;
  }
  async function awaitTurn({ moments: steps, delay, a }) {
    for (const due = moments + steps; moments < due; await sleep(5)) {
      if (atEffect && a < 0.5) return true;
      if (await isOver()) return false;
    }
    return sleep(delay, true);
  }

  try {
    await shift.startServer();
    for (const fault of faults) {
      if (struck[fault.kind] >= enough) continue;
      if (!(await awaitTurn(fault))) break;
      shift.server.seen.stderr += `-- ${fault.kind}\n`;
      if (await FAULTS[fault.kind](shift, fault.a, fault.b)) struck[fault.kind]++;
    }
    await awaitTurn({ moments: Infinity });
    await expectOnly(machine, 1, "processes beside an idle server");
    shift.server.child.kill("SIGTERM");
    expect((await shift.server.done).code).toBe(0);
    await machine.tell("copyOut");
    return { ...struck, "truncated stream": await audit(it, works) };
  } catch (error) {
    console.error(log());
    throw error;
  }
}
