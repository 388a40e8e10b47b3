import { sql } from "kysely";
import { eventsAfter, type StoredEvent } from "./events.js";
import { memberOf } from "./shared.js";
import type { Ledger } from "./tables.js";

/** No write of jidoka's stays open for longer, so a transaction that does is somebody else's. */
const LONGEST_WRITE_MS = 75_000;

const numberOf = async (ledger: Ledger, transaction: string) => {
  const { rows } = await sql<{ id: number }>`select ${sql.raw(transaction)}::text::bigint as id`.execute(ledger);
  return rows[0]?.id ?? 0;
};

/**
 * Reads pages of the events of all runs, in order and losing none. On Postgres a later id can be committed first, so
 * a page ends at a hole in the ids until every transaction that could fill it has ended.
 */
export function eventFeed(ledger: Ledger): (after: number) => Promise<StoredEvent[]> {
  if (!memberOf(ledger)) return (after) => eventsAfter(ledger, after);
  let settled = 0;
  let doubt: { upTo: number; before: number; since: number } | undefined;
  return async (after) => {
    if (doubt) {
      const oldest = await numberOf(ledger, "pg_snapshot_xmin(pg_current_snapshot())");
      const isOver = oldest > doubt.before || performance.now() - doubt.since > LONGEST_WRITE_MS;
      if (isOver) [settled, doubt] = [doubt.upTo, undefined];
    }
    const events = await eventsAfter(ledger, after);
    const hole = events.findIndex(({ id }, at) => id > settled && id !== (events[at - 1]?.id ?? after) + 1);
    if (hole === -1) return events;
    const upTo = events.at(-1)?.id ?? 0;
    doubt ??= { upTo, before: await numberOf(ledger, "pg_current_xact_id()"), since: performance.now() };
    return events.slice(0, hole);
  };
}
