import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { explain } from "../../core/errors.js";
import { digest } from "../../core/hash.js";
import { missingFrom } from "../../delivery/combine.js";
import { Entries, isOpen } from "../../delivery/queue/entries.js";
import { findTarget } from "../../delivery/queue/target.js";
import { getRun, type RunRow } from "../../ledger/runs.js";
import { tryLock } from "../../system/lock.js";
import { Memo } from "../../workspace/memo.js";
import type { Repository } from "../../workspace/repository.js";
import { Crew, type Watch } from "../backlog/crew.js";
import type { Factory } from "../factory.js";
import { listMergeQueue, type QueueEntry } from "../merge-queue.js";
import { type Change, changeOf, inOrder } from "./changes.js";
import { Trials } from "./trials.js";
import { Worker } from "./worker.js";

const WATCH_MS = 100;

export interface Landing extends Watch {
  runs: RunRow[];
  into: string;
  say(text: string): void;
}

/** One process works a queue at a time, for everyone in it. The others watch, and take over if it leaves or dies. */
async function workUntilSettled(factory: Factory, entries: Entries, worker: Worker, mine: string[], landing: Landing) {
  const { signal, say } = landing;
  const open = async () => (await entries.of(mine)).some(isOpen);
  for (let told = false; await open(); told = true) {
    using turn = tryLock(join(factory.stateFolder, "locks", `queue-${digest(entries.queue)}`));
    if (!turn && !told) say(`Another process is working the queue of ${entries.queue.target}. These are in line.`);
    if (!turn) await sleep(WATCH_MS, undefined, { signal });
    while (turn && (await open())) {
      signal.throwIfAborted();
      await worker.step();
    }
  }
}

/** Puts accepted changes in a branch's merge queue, and returns when each has landed or is held. */
export async function land(factory: Factory, repository: Repository, landing: Landing): Promise<QueueEntry[]> {
  const { ledger, redactor } = factory;
  const target = await findTarget(repository, landing.into);
  const known = new Memo<Change>(Infinity);
  const read = (run: string) => known.get(run, async () => changeOf(factory, repository, await getRun(ledger, run)));
  const mine = [...new Set(landing.runs.map(({ id }) => id))];
  const changes: Change[] = [];
  for (const run of mine) changes.push(await read(run));

  const queue = { repository: repository.id, target: target.name };
  const entries = new Entries(ledger, queue);
  const tip = await target.tip();
  const missing = await missingFrom(repository, tip, changes);
  const queued = (await entries.unlanded()).filter(isOpen).map(({ run }) => run);
  const ordered = await inOrder(factory, repository, missing, { name: target.name, tip, queued });
  const recorded = (await entries.of(mine)).filter(({ state }) => state === "landed").map(({ run }) => run);
  const unrecorded = changes.filter((change) => !missing.includes(change) && !recorded.includes(change.run));
  const joining = [...unrecorded, ...ordered];
  await entries.add(
    joining.map(({ run, commit }) => ({ run, revision: commit, trial: null })),
    await repository.identity(),
  );

  const trials = new Trials(factory, repository, new Crew(factory, landing));
  const worker = new Worker({ repository, target, entries, trials, changeOf: read, say: landing.say });
  await workUntilSettled(factory, entries, worker, mine, landing).catch(async (error: unknown) => {
    // What a person saw stop must not land later, with someone else's changes.
    const reason = landing.signal.aborted ? "The landing was interrupted." : redactor.text(explain(error));
    await entries.move((await entries.of(mine)).filter(isOpen), { state: "held", reason });
    throw error;
  });
  return listMergeQueue(factory, { ...queue, runs: mine, limit: mine.length });
}
