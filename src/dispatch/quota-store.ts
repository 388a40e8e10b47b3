import type { Ledger } from "../ledger/tables.js";
import type { Pause, QuotaWindow } from "./quota.js";

/** An account, with the name that the config last gave it. */
export interface Payer {
  account: string;
  provider: string;
}

/** Every pause on record, also one that has run out. A failed login stays on record until a call works. */
export async function pausesOn(ledger: Ledger, account?: string): Promise<(Pause & Payer)[]> {
  const all = ledger.selectFrom("pauses").selectAll();
  const rows = await (account ? all.where("account", "=", account) : all).execute();
  return rows.map(({ ends_at, cause, ...rest }) => ({ ...rest, cause: cause as Pause["cause"], until: ends_at }));
}

/** A pause is never shortened by a later one. */
export async function recordPause(ledger: Ledger, payer: Payer, { cause, until, message }: Pause): Promise<void> {
  const fields = { provider: payer.provider, message, ends_at: until };
  await ledger
    .insertInto("pauses")
    .values({ account: payer.account, cause, ...fields })
    .onConflict((conflict) =>
      conflict.columns(["account", "cause"]).doUpdateSet(fields).where("pauses.ends_at", "<", until),
    )
    .execute();
}

/** Forgets pauses, and wakes the runs that waited on such a cause. Those whose account is still paused park again. */
export async function liftPauses(ledger: Ledger, causes: Pause["cause"][], account?: string): Promise<number> {
  const all = ledger.deleteFrom("pauses").where("cause", "in", causes);
  const { numDeletedRows } = await (account ? all.where("account", "=", account) : all).executeTakeFirstOrThrow();
  if (numDeletedRows === 0n) return 0;
  await ledger
    .updateTable("runs")
    .set({ wake_at: Date.now(), ticket: null })
    .where("status", "=", "waiting")
    .where((row) => row.or(causes.map((cause) => row("wait", "like", `%"cause":"${cause}"%`))))
    .execute();
  return Number(numDeletedRows);
}

export async function windowsOf(
  ledger: Ledger,
  account?: string,
): Promise<(QuotaWindow & Payer & { seenAt: number })[]> {
  const all = ledger.selectFrom("quota_windows").selectAll().orderBy("provider").orderBy("name");
  const rows = await (account ? all.where("account", "=", account) : all).execute();
  return rows.map(({ resets_at, seen_at, ...rest }) => ({ ...rest, resetsAt: resets_at, seenAt: seen_at }));
}

export async function recordWindow(ledger: Ledger, payer: Payer, { name, used, resetsAt }: QuotaWindow): Promise<void> {
  const fields = { provider: payer.provider, used, resets_at: resetsAt, seen_at: Date.now() };
  await ledger
    .insertInto("quota_windows")
    .values({ account: payer.account, name, ...fields })
    .onConflict((conflict) => conflict.columns(["account", "name"]).doUpdateSet(fields))
    .execute();
}
