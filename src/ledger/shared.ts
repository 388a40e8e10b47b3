import { sql } from "kysely";
import type { Ledger } from "./tables.js";

/** What the dialect adapter of a ledger that several machines share carries. Transactions carry it too. */
export interface Sharing {
  /** The name under which this opening of the ledger holds its lease, and owns runs. */
  member: string;
}

/** Undefined on an embedded ledger. */
export const memberOf = (ledger: Ledger): string | undefined =>
  (ledger.getExecutor().adapter as Partial<Sharing>).member;

/**
 * Plain transactions take turns, on Postgres as on SQLite, so whatever one reads stays true until it commits.
 * This kind waits for no other on Postgres: it is for writes that a row's lock or a unique key protects.
 */
export const sideBySide = <T>(ledger: Ledger, body: (transaction: Ledger) => Promise<T>): Promise<T> =>
  ledger.transaction().setIsolationLevel("read committed").execute(body);

/** From here to their ends, the transactions that name this matter take turns. */
export async function takeTurnsOn(transaction: Ledger, matter: string): Promise<void> {
  if (memberOf(transaction)) await sql`select pg_advisory_xact_lock(hashtext(${matter}))`.execute(transaction);
}
