import { randomInt } from "node:crypto";
import type { Selectable, Updateable } from "kysely";
import { JidokaError } from "../core/errors.js";
import type { RunEvent } from "../core/events.js";
import type { RunStatus } from "../core/result.js";
import { appendEvents, eventOf } from "./events.js";
import type { Ledger, Tables } from "./tables.js";

export type RunRow = Selectable<Tables["runs"]>;
export type WorkRow = Selectable<Tables["works"]>;
export type RunChanges = Updateable<Tables["runs"]>;

/** The actor of every transition that no person made. */
export const CODE = "jidoka";

const ID_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789";

export const newId = (): string => Array.from({ length: 10 }, () => ID_LETTERS[randomInt(ID_LETTERS.length)]).join("");

export const getRun = (ledger: Ledger, id: string): Promise<RunRow> =>
  ledger.selectFrom("runs").selectAll().where("id", "=", id).executeTakeFirstOrThrow();

export const getWork = (ledger: Ledger, id: string): Promise<WorkRow> =>
  ledger.selectFrom("works").selectAll().where("id", "=", id).executeTakeFirstOrThrow();

const latestRunOf = (ledger: Ledger, work: string): Promise<RunRow | undefined> =>
  ledger.selectFrom("runs").selectAll().where("work", "=", work).orderBy("seq", "desc").limit(1).executeTakeFirst();

/** The latest run of the work that was submitted under a key. */
export async function latestWithKey(ledger: Ledger, key: string): Promise<RunRow | undefined> {
  const work = await ledger.selectFrom("works").select("id").where("intake_key", "=", key).executeTakeFirst();
  return work && latestRunOf(ledger, work.id);
}

async function idsStartingWith(ledger: Ledger, table: "runs" | "works", prefix: string): Promise<string[]> {
  const from = ledger.selectFrom(table).select("id").where("id", ">=", prefix);
  const rows = await from.orderBy("id").limit(5).execute();
  return rows.map(({ id }) => id).filter((id) => id.startsWith(prefix));
}

/** Branches of one name may be in several repositories, or have been made again. */
async function runOfBranch(ledger: Ledger, branch: string): Promise<RunRow | undefined> {
  const runs = await ledger
    .selectFrom("runs")
    .selectAll()
    .where("branch", "=", branch)
    .orderBy("seq", "desc")
    .execute();
  if (runs.every(({ work }) => work === runs[0]?.work)) return runs[0];
  const message = `Several runs have made a branch ${branch}: ${runs.map(({ id }) => id).join(", ")}.`;
  throw new JidokaError("ambiguous_id", { message, next: "Name one by its id." });
}

/** A run by a unique prefix of its id or by its branch, or the latest run of the work that the prefix names. */
export async function findRun(ledger: Ledger, typed: string): Promise<RunRow> {
  const byBranch = typed.includes("/") && (await runOfBranch(ledger, typed.trim()));
  if (byBranch) return byBranch;
  const prefix = typed.trim().toLowerCase();
  const runs = prefix ? await idsStartingWith(ledger, "runs", prefix) : [];
  const ids = runs.length > 0 || !prefix ? runs : await idsStartingWith(ledger, "works", prefix);
  if (ids.length > 1) {
    const message = `"${typed}" is the start of several ids: ${ids.join(", ")}.`;
    throw new JidokaError("ambiguous_id", { message, next: "Type more of it." });
  }
  const [id] = ids;
  const run = id && (await (runs.length > 0 ? getRun(ledger, id) : latestRunOf(ledger, id)));
  if (run) return run;
  throw new JidokaError("unknown_run", { message: `There is no run "${typed}".`, next: "See: jidoka status --all" });
}

export interface Transition {
  to: RunStatus;
  actor: string;
  reason: string;
  changes?: RunChanges;
}

/**
 * Moves a run to a new status and records who did it, unless the run has changed hands since `run` was read.
 * Call it inside a transaction. Every move raises the epoch, which fences out any earlier owner.
 */
export async function transition(
  ledger: Ledger,
  run: Pick<RunRow, "id" | "status" | "epoch">,
  { to, actor, reason, changes }: Transition,
): Promise<RunEvent | undefined> {
  const cleared = { owner: null, wait: null, wake_at: null, error: null, stopped_by: null, ticket: null };
  const updated_at = Math.max(Date.now(), changes?.updated_at ?? 0);
  const { numUpdatedRows } = await ledger
    .updateTable("runs")
    .set({ ...cleared, ...changes, status: to, reason, epoch: run.epoch + 1, updated_at })
    .where("id", "=", run.id)
    .where("epoch", "=", run.epoch)
    .executeTakeFirstOrThrow();
  if (numUpdatedRows === 0n) return undefined;
  const event = eventOf(run.id, null, { type: "status", actor, from: run.status, to, reason });
  await appendEvents(ledger, [event]);
  return event;
}

/** A transition in a transaction of its own. */
export const moveRun: typeof transition = (ledger, run, move) =>
  ledger.transaction().execute((transaction) => transition(transaction, run, move));
