import { UNFINISHED } from "../core/result.js";
import { branchIn, type Entry, isOpen, isShip } from "../delivery/queue/entries.js";
import type { Factory } from "./factory.js";

/** One accepted change in the merge queue of one branch. */
export interface QueueEntry {
  run: string;
  title: string;
  repository: string;
  /** `main`, or `origin/main` for a remote's branch. */
  target: string;
  state: Entry["state"];
  reason: string;
  /** The run that last checked it on the target. It holds the findings and the merged files. */
  trial: string | null;
  /** The target's commit that was first seen to hold it. */
  commit: string | null;
  actor: string;
  queuedAt: string;
  updatedAt: string;
}

export interface QueueFilter {
  repository?: string;
  target?: string;
  runs?: string[];
  /** The latest this many. */
  limit?: number;
}

/** The entries of the merge queues, in the order in which they joined. */
export async function listMergeQueue({ ledger }: Pick<Factory, "ledger">, filter: QueueFilter = {}) {
  const { repository, target, runs, limit = 200 } = filter;
  let query = ledger.selectFrom("landings").innerJoin("runs", "runs.id", "landings.run");
  if (repository) query = query.where("landings.repository", "=", repository);
  if (target) query = query.where("landings.target", "=", target);
  if (runs) query = query.where("landings.run", "in", runs);
  const rows = await query
    .selectAll("landings")
    .select(["title", "status", "runs.reason as ending"])
    .orderBy("landings.seq", "desc")
    .limit(limit)
    .execute();
  return rows.reverse().map((row): QueueEntry => ({
    run: row.run,
    title: row.title,
    repository: row.repository,
    target: branchIn(row.target),
    state: row.state,
    reason: row.reason,
    trial: row.trial,
    commit: row.landed_as,
    actor: row.actor,
    queuedAt: new Date(row.queued_at).toISOString(),
    updatedAt: new Date(row.updated_at).toISOString(),
    // A run that ends without its merge does not come back to say so.
    ...(isShip(row) && isOpen(row) && !UNFINISHED.includes(row.status) && { state: "held", reason: row.ending }),
  }));
}
