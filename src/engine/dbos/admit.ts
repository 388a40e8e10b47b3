import { setTimeout as sleep } from "node:timers/promises";
import { getRun, type RunRow } from "../../ledger/runs.js";
import type { Ledger } from "../../ledger/tables.js";
import { arrange } from "../arrange.js";
import { ENTRY, type Hold, type Worker } from "../engine.js";
import { take } from "../line.js";
import { hasLiveOwner } from "../ownership.js";

const RETRY_MS = 500;

/** After a lost answer to a commit. The transaction waits its turn, and so reads only once that commit is settled. */
async function wasTaken(from: Ledger, { signal }: Worker, run: RunRow): Promise<boolean> {
  for (; !signal.aborted; await sleep(RETRY_MS)) {
    const reading = from.transaction().execute((ledger) => getRun(ledger, run.id));
    const now = await reading.catch(() => undefined);
    if (now) return now.owner === run.owner && now.epoch === run.epoch;
  }
  return false;
}

/**
 * Takes the run that a ticket stands for, or says what holds it. Undefined if the ticket is spent. DBOS keeps the
 * limits within one pool; they are counted again here, for other pools and for runs that a command executes by itself.
 */
export async function admit(
  from: Ledger,
  worker: Worker,
  id: string,
  mark: string,
): Promise<RunRow | Hold | undefined> {
  const limits = await worker.limits();
  let taken: RunRow | undefined;
  try {
    return await from.transaction().execute(async (ledger) => {
      const runs = ledger.selectFrom("runs").select(ENTRY);
      const run = await runs.where("id", "=", id).where("ticket", "=", mark).executeTakeFirst();
      if (!run) return undefined;
      const counted = Math.min(limits.total, limits.perRepository, limits.reviewRoom) < Infinity;
      const busy = counted ? (await runs.where("status", "=", "running").execute()).filter(hasLiveOwner) : [];
      return arrange([run], busy, limits, Date.now())[0]?.hold ?? (taken = await take(ledger, run, limits));
    });
  } catch (error) {
    if (taken && (await wasTaken(from, worker, taken))) return taken;
    throw error;
  }
}
