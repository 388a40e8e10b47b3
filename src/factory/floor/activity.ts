import { sql } from "kysely";
import type { RunEventBody } from "../../core/events.js";
import type { Ledger } from "../../ledger/tables.js";

/** The events that say who moved what. All others are the detail of a phase. */
const KINDS = ["status", "move", "decision"] as const;

type Recorded = Extract<RunEventBody, { type: (typeof KINDS)[number] }>;

function entryOf({ id, time, body }: { id: number; time: number; body: string }) {
  const event = JSON.parse(body) as Recorded;
  const step = event.type === "decision" ? { from: null, to: event.kind } : { from: event.from, to: event.to };
  return { id, time, kind: event.type, actor: event.actor, reason: event.reason, ...step };
}

export async function latestEventId(ledger: Ledger): Promise<number> {
  return (await ledger.selectFrom("events").select("id").orderBy("id", "desc").limit(1).executeTakeFirst())?.id ?? 0;
}

export async function ledgerOf(ledger: Ledger, run: string) {
  const rows = await ledger
    .selectFrom("events")
    .select(["id", "time", "body"])
    .where("run", "=", run)
    .where("type", "in", KINDS)
    .orderBy("id")
    .execute();
  return rows.map(entryOf);
}

export async function activityOf(
  ledger: Ledger,
  { before = Number.MAX_SAFE_INTEGER, limit }: { before?: number; limit: number },
) {
  const rows = await ledger
    .selectFrom("events")
    .innerJoin("runs", "runs.id", "events.run")
    .select(["events.id", "time", "body", "run", "title"])
    // Spelt as in the partial index, which a parameter would not match.
    .where(sql<boolean>`type in ('status', 'decision')`)
    .where("events.id", "<", before)
    .orderBy("events.id", "desc")
    .limit(limit)
    .execute();
  return rows.map((row) => ({ ...entryOf(row), run: row.run, title: row.title }));
}
