import type { Selectable } from "kysely";
import type { Waiver } from "../core/waivers.js";
import { appendInTurn, eventOf } from "./events.js";
import type { RunRow } from "./runs.js";
import { sideBySide } from "./shared.js";
import type { Ledger, Tables } from "./tables.js";

export type Decision = Omit<Selectable<Tables["decisions"]>, "id">;

/** The fields that say which run a decision is about, and that it is made now. */
export const aboutRun = ({ id, repository, work }: Pick<RunRow, "id" | "repository" | "work">) =>
  ({ repository, work, run: id, detail: "{}", time: Date.now() }) satisfies Partial<Decision>;

/** The decision and its event are stored together: in the caller's transaction, or else in one of their own. */
export async function recordDecision(ledger: Ledger, decision: Decision): Promise<void> {
  if (!ledger.isTransaction) return sideBySide(ledger, (transaction) => recordDecision(transaction, decision));
  await ledger.insertInto("decisions").values(decision).execute();
  const { run, actor, kind, subject, reason } = decision;
  if (run) await appendInTurn(ledger, eventOf(run, null, { type: "decision", actor, kind, subject, reason }));
}

/** What people have decided about one work, oldest first. */
export const decisionsOn = (ledger: Ledger, { repository, work }: { repository: string; work: string }) =>
  ledger
    .selectFrom("decisions")
    .selectAll()
    .where("repository", "=", repository)
    .where("work", "=", work)
    .orderBy("id");

/** The waivers that hold for one work: its own, and its project's. */
export async function waiversFor(ledger: Ledger, run: { repository: string; work: string }): Promise<Waiver[]> {
  const rows = await ledger
    .selectFrom("decisions")
    .select("detail")
    .where("repository", "=", run.repository)
    .where("kind", "=", "waiver")
    .where((row) => row.or([row("work", "=", run.work), row("work", "is", null)]))
    .orderBy("id")
    .execute();
  return rows.map(({ detail }) => JSON.parse(detail) as Waiver);
}
