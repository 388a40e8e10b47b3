import { JidokaError } from "../core/errors.js";
import type { RunStatus } from "../core/result.js";
import { CODE, getRun, type RunRow, transition } from "../ledger/runs.js";
import type { Ledger } from "../ledger/tables.js";
import { isAlive, pidOf, thisProcess } from "../system/process-identity.js";

export const hasLiveOwner = ({ owner }: Pick<RunRow, "owner">): boolean => owner !== null && isAlive(owner);

/** A run whose owner died is interrupted, though nobody was left to write that down. */
export const statusOf = (run: Pick<RunRow, "owner" | "status">): RunStatus =>
  run.status === "running" && !hasLiveOwner(run) ? "interrupted" : run.status;

export const busy = ({ id, owner }: RunRow): JidokaError =>
  new JidokaError("run_busy", {
    message: `Run ${id} is already running${owner ? ` in process ${pidOf(owner)}` : ""}.`,
    next: `Follow it with: jidoka logs ${id} -f`,
  });

/** Makes this process the run's one owner. Undefined if a live process has it, or the run moved since it was read. */
export async function claim(ledger: Ledger, run: RunRow): Promise<RunRow | undefined> {
  if (hasLiveOwner(run)) return undefined;
  return ledger.transaction().execute(async (transaction) => {
    const move = { to: "running" as const, actor: CODE, reason: "", changes: { owner: thisProcess(), served: 0 } };
    const moved = await transition(transaction, { ...run, status: statusOf(run) }, move);
    return moved && getRun(transaction, run.id);
  });
}
