import { sql } from "kysely";
import { hasLiveOwner } from "../engine/ownership.js";
import { decisionsOn } from "../ledger/decisions.js";
import type { RunRow } from "../ledger/runs.js";
import type { Ledger } from "../ledger/tables.js";
import type { Amounts, Grant, Span, Spending } from "./budget.js";
import { SETBACKS } from "./quota.js";

const DAY = 86_400_000;
const CALLS_AVERAGED = 10;
/** Reserved for a call with no history to go by. */
const FIRST_GUESS = { usd: 1, tokens: 200_000 };
/** Charged to a dollar budget for billed tokens that the CLI does not price. `cost` never shows it. */
const ASSUMED_USD_PER_TOKEN = 1e-6;

type Run = Pick<RunRow, "id" | "work" | "repository">;

export async function grantOf(ledger: Ledger, run: Run): Promise<Grant> {
  const rows = await decisionsOn(ledger, run).where("kind", "=", "budget").where("run", "=", run.id).execute();
  return Object.assign({}, ...rows.map(({ detail }) => JSON.parse(detail) as Grant)) as Grant;
}

const usd = sql<number>`coalesce(calls.usd, calls.tokens * calls.billed * ${sql.lit(ASSUMED_USD_PER_TOKEN)})`;

/** What to reserve for a role's next call: the mean of its latest ones. */
export async function expectedOf(
  ledger: Ledger,
  call: { account: string; role: string; billed: number },
  metered: boolean,
): Promise<Amounts> {
  if (!metered) return { usd: 0, billed: 0, tokens: 0, calls: 1 };
  const rows = await ledger
    .selectFrom("calls")
    .select(["tokens", usd.as("usd")])
    .where("account", "=", call.account)
    .where("role", "=", call.role)
    .where("ending", "=", "answered")
    .where("tokens", ">", 0)
    .orderBy("started_at", "desc")
    .limit(CALLS_AVERAGED)
    .execute();
  const mean = (unit: "usd" | "tokens") =>
    rows.length === 0 ? FIRST_GUESS[unit] : rows.reduce((sum, row) => sum + Number(row[unit]), 0) / rows.length;
  return { usd: mean("usd"), billed: mean("usd") * call.billed, tokens: Math.ceil(mean("tokens")), calls: 1 };
}

/** A call whose process died is charged its reservation, or what it had reported if that is more. */
export async function spendingOf(ledger: Ledger, run: Run, now: number): Promise<Spending> {
  const calls = ledger.selectFrom("calls");
  const scopes: Record<Span, typeof calls> = {
    Run: calls.where("calls.run", "=", run.id),
    Work: calls.where("calls.work", "=", run.work),
    Day: calls.where("calls.started_at", ">", now - DAY),
  };
  const of = async (scope: typeof calls) => {
    // Read first: on Postgres a call can end between two reads, and must then count twice rather than not at all.
    const open = await scope
      .where("calls.ended_at", "is", null)
      .innerJoin("runs", "runs.id", "calls.run")
      .select(["owner", "runs.epoch", "calls.epoch as began", "billed", "tokens", usd.as("usd")])
      .select(["reserved_usd", "reserved_tokens"])
      .execute();
    const turnedAway = sql`calls.ending in (${sql.join(SETBACKS)}) and coalesce(calls.tokens, 0) = 0`;
    const sums = await scope
      .select([
        sql`sum(${usd})`.as("usd"),
        sql`sum(${usd} * calls.billed)`.as("billed"),
        sql`sum(calls.tokens)`.as("tokens"),
        sql`sum(case when calls.ended_at is null or ${turnedAway} then 0 else 1 end)`.as("calls"),
      ])
      .executeTakeFirstOrThrow();
    const spent = {
      usd: Number(sums.usd),
      billed: Number(sums.billed),
      tokens: Number(sums.tokens),
      calls: Number(sums.calls),
    };
    const held = { usd: 0, billed: 0, tokens: 0, calls: 0 };
    for (const call of open) {
      const account = call.epoch === call.began && hasLiveOwner(call) ? held : spent;
      const dollars = Math.max(0, call.reserved_usd - Number(call.usd));
      account.usd += dollars;
      account.billed += dollars * call.billed;
      account.tokens += Math.max(0, call.reserved_tokens - Number(call.tokens));
      account.calls += 1;
    }
    return { spent, held };
  };
  return { Run: await of(scopes.Run), Work: await of(scopes.Work), Day: await of(scopes.Day) };
}
