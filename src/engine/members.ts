import { type Selectable, sql } from "kysely";
import { CODE, moveRun } from "../ledger/runs.js";
import type { Ledger, Tables } from "../ledger/tables.js";
import { hasLiveOwner } from "./ownership.js";

export type MemberRow = Selectable<Tables["members"]>;

export interface Runner extends Pick<MemberRow, "id" | "home" | "name" | "version" | "capacity"> {
  offers: string[];
  warm: string[];
  draining: boolean;
}

export const DATABASE_NOW = sql<number>`(extract(epoch from clock_timestamp()) * 1000)::bigint`;

const wordsIn = (json: string | null) => JSON.parse(json ?? "[]") as string[];

export const canDo = ({ offers }: Pick<Runner, "offers">, { needs }: { needs: string | null }): boolean =>
  wordsIn(needs).every((need) => offers.includes(need));

export const asRunner = (row: MemberRow): Runner => ({
  ...row,
  offers: wordsIn(row.offers),
  warm: wordsIn(row.warm),
  draining: row.draining === 1,
});

export async function runnersOf(ledger: Ledger): Promise<Runner[]> {
  const rows = await ledger.selectFrom("members").selectAll().where("offers", "is not", null).orderBy("id").execute();
  return rows.map(asRunner);
}

/** The runners that take new runs. */
export const runnersAtWork = async (ledger: Ledger): Promise<Runner[]> =>
  (await runnersOf(ledger)).filter(({ draining }) => !draining);

async function endLeases(ledger: Ledger): Promise<void> {
  const started = sql<number>`(extract(epoch from pg_postmaster_start_time()) * 1000)::bigint`;
  // Nobody could renew a lease while the database was down, so each gets its whole length again after a start.
  const lapsed = sql<boolean>`greatest(expires_at, ${started} + lease) < ${DATABASE_NOW}`;
  const members = await ledger
    .selectFrom("members")
    .select(["id", lapsed.as("lapsed")])
    .execute();
  const isDead = (id: string) => !hasLiveOwner({ owner: id });
  for (const { id } of members.filter((member) => member.lapsed || isDead(member.id))) {
    const member = ledger.deleteFrom("members").where("id", "=", id);
    await (isDead(id) ? member : member.where(lapsed)).execute();
  }
}

/** Takes their runs from members that have died or fallen silent. The new epoch fences out one that comes back. */
export async function buryTheDead(ledger: Ledger): Promise<void> {
  await endLeases(ledger);
  const running = await ledger
    .selectFrom("runs")
    .leftJoin("members", "members.id", "runs.owner")
    .select(["runs.id", "status", "epoch", "owner"])
    .where("status", "=", "running")
    .where("members.id", "is", null)
    .execute();
  for (const run of running.filter((each) => each.owner?.includes("@") || !hasLiveOwner(each))) {
    await moveRun(ledger, run, { to: "interrupted", actor: CODE, reason: "Its process died, or fell silent." });
  }
}
