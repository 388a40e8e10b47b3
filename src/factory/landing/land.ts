import { setTimeout as sleep } from "node:timers/promises";
import { explain } from "../../core/errors.js";
import { digest } from "../../core/hash.js";
import { missingFrom } from "../../delivery/combine.js";
import { branchIn, Entries, isOpen } from "../../delivery/queue/entries.js";
import { findTarget } from "../../delivery/queue/target.js";
import { placeOf } from "../../fleet/fleet.js";
import { getRun, type RunRow } from "../../ledger/runs.js";
import { behind } from "../../system/fence.js";
import { Memo } from "../../workspace/memo.js";
import type { Repository } from "../../workspace/repository.js";
import { Crew, type Watch } from "../backlog/crew.js";
import type { Factory } from "../factory.js";
import { tryLedgerLock } from "../locks.js";
import { listMergeQueue, type QueueEntry } from "../merge-queue.js";
import { bringCommits, identityIn } from "../repositories.js";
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
    await using turn = await tryLedgerLock(factory, `queue-${digest(entries.queue)}`);
    if (!turn && !told)
      say(`Another process is working the queue of ${branchIn(entries.queue.target)}. These are in line.`);
    if (!turn) await sleep(WATCH_MS, undefined, { signal });
    const isLost = () => turn?.fence?.left() === 0;
    while (turn && !isLost() && (await open())) {
      signal.throwIfAborted();
      await behind(turn.fence, () => worker.step()).catch((error: unknown) => {
        if (!isLost()) throw error;
      });
    }
  }
}

/** Puts accepted changes in a branch's merge queue, and returns when each has landed or is held. */
export async function land(factory: Factory, repository: Repository, landing: Landing): Promise<QueueEntry[]> {
  const { ledger, redactor, fleet } = factory;
  const target = await findTarget(repository, landing.into);
  const known = new Memo<Change>(Infinity);
  const mine = [...new Set(landing.runs.map(({ id }) => id))];
  const read = (run: string) =>
    known.get(run, async () => {
      const row = await getRun(ledger, run);
      if (fleet && row.repository === repository.id)
        await (await import("../fleet/repositories.js")).bringRun(fleet, repository, row, mine.includes(run));
      return changeOf(factory, repository, row);
    });
  const changes: Change[] = [];
  for (const run of mine) changes.push(await read(run));

  // Every checkout of one origin has a `main` of its own.
  const isOwn = fleet && repository.settings.has("remote.origin.url") && !target.name.startsWith("origin/");
  const place = isOwn ? ` ${digest(placeOf(fleet, repository), 12)}` : "";
  const queue = { repository: repository.id, target: target.name + place };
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
    await identityIn(factory, repository),
  );

  const trials = new Trials(factory, repository, new Crew(factory, landing));
  const bring = (commits: string[]) => bringCommits(factory, repository, commits);
  const worker = new Worker({ repository, target, entries, trials, bring, changeOf: read, say: landing.say });
  await workUntilSettled(factory, entries, worker, mine, landing).catch(async (error: unknown) => {
    // What a person saw stop must not land later, with someone else's changes.
    const reason = landing.signal.aborted ? "The landing was interrupted." : redactor.text(explain(error));
    await entries.move((await entries.of(mine)).filter(isOpen), { state: "held", reason });
    throw error;
  });
  return listMergeQueue(factory, { ...queue, runs: mine, limit: mine.length });
}
