import { JidokaError } from "../core/errors.js";
import type { RunStatus } from "../core/result.js";
import { CODE, getRun, newId, type RunRow, transition } from "../ledger/runs.js";
import { memberOf } from "../ledger/shared.js";
import type { Ledger } from "../ledger/tables.js";
import { isAlive, pidOf, thisMachine, thisProcess } from "../system/process-identity.js";

/** A name for one opening of a shared ledger. */
export const newMember = (): string => [thisProcess(), thisMachine(), newId()].join("@");

/** The owner that this process writes on a run. */
export const ownerOn = (ledger: Ledger): string => memberOf(ledger) ?? thisProcess();

const isElsewhere = (owner: string) => owner.includes("@") && owner.split("@")[1] !== thisMachine();

/** An owner on another machine counts as alive until its lease has run out, and its runs are taken from it. */
export function hasLiveOwner({ owner }: Pick<RunRow, "owner">): boolean {
  if (owner === null) return false;
  return isElsewhere(owner) || isAlive(owner.replace(/@.*/, ""));
}

/** A run whose owner died is interrupted, though nobody was left to write that down. */
export const statusOf = (run: Pick<RunRow, "owner" | "status">): RunStatus =>
  run.status === "running" && !hasLiveOwner(run) ? "interrupted" : run.status;

const placeOf = (owner: string) => (isElsewhere(owner) ? " on another machine" : ` in process ${pidOf(owner)}`);

export const busy = ({ id, owner }: RunRow): JidokaError =>
  new JidokaError("run_busy", {
    message: `Run ${id} is already running${owner ? placeOf(owner) : ""}.`,
    next: `Follow it with: jidoka logs ${id} -f`,
  });

/** Makes this process the run's one owner. Undefined if a live process has it, or the run moved since it was read. */
export async function claim(ledger: Ledger, run: RunRow): Promise<RunRow | undefined> {
  if (hasLiveOwner(run)) return undefined;
  return ledger.transaction().execute(async (transaction) => {
    const move = { to: "running" as const, actor: CODE, reason: "", changes: { owner: ownerOn(ledger), served: 0 } };
    const moved = await transition(transaction, { ...run, status: statusOf(run) }, move);
    return moved && getRun(transaction, run.id);
  });
}
