import type { RunRow } from "../ledger/runs.js";
import type { Ledger } from "../ledger/tables.js";
import { arrange } from "./arrange.js";
import type { Engine, Limits, Policy, Worker } from "./engine.js";
import { executeOwned, queue, standings, survey, take } from "./line.js";

const POLL_MS = 500;

/** How far back in a repository's line a run can start. Where reviews hold new runs back, one that has begun overtakes. */
function depthOf({ total, perRepository, reviewRoom }: Limits): number | undefined {
  const most = Math.min(total, perRepository);
  return reviewRoom < total || most === Infinity ? undefined : most;
}

async function takeDue(ledger: Ledger, worker: Policy): Promise<RunRow[]> {
  const first = await survey(ledger, { ...worker, depth: 1 }, Date.now());
  if (first.line.length === 0) return [];
  const limits = await worker.limits();
  if (limits.paused) return [];
  const policy = { ...worker, depth: depthOf(limits) };
  const seen = await survey(ledger, policy, Date.now());
  const free = ({ line, busy }: typeof seen) => {
    // A change that was accepted after the limits were read has used some of the room.
    const reviewRoom = limits.reviewRoom - Math.max(0, first.busy.length - busy.length);
    const arranged = arrange(line, busy, { ...limits, reviewRoom }, Date.now());
    return line.filter((_, place) => arranged[place]?.hold === null);
  };
  if (free(seen).length === 0) return [];
  // Counted again under the write lock, so that the limits hold between processes.
  return ledger.transaction().execute(async (transaction) => {
    const taken: RunRow[] = [];
    for (const entry of free(await survey(transaction, policy, Date.now()))) {
      const run = await take(transaction, entry, limits);
      if (run) taken.push(run);
    }
    return taken;
  });
}

async function work(ledger: Ledger, worker: Worker): Promise<void> {
  const executing = new Set<Promise<void>>();
  let wake = () => {};
  worker.signal.addEventListener("abort", () => wake());
  while (!worker.signal.aborted) {
    const woken = new Promise<void>((resolve) => (wake = resolve));
    const timer = setTimeout(wake, POLL_MS);
    try {
      for (const run of await takeDue(ledger, worker)) {
        const execution = executeOwned(ledger, run, worker);
        executing.add(execution);
        void execution.then(() => (executing.delete(execution), wake()));
      }
    } catch (error) {
      worker.complain(error);
    }
    await woken;
    clearTimeout(timer);
  }
  await Promise.all(executing);
}

/** The engine that needs nothing but the ledger. A dead owner is recognised at once, by its pid and start time. */
export const embeddedEngine = (ledger: Ledger): Engine => ({
  queue: (run, at) => queue(ledger, run, at),
  work: (worker) => work(ledger, worker),
  standings: (policy) => standings(ledger, policy),
});
