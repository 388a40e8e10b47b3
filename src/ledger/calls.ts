import type { Cost } from "../core/result.js";
import type { Ledger } from "./tables.js";

export const NO_COST: Cost = { usd: null, tokens: null, agentCalls: 0, unpriced: 0, estimated: false };

/** Sums over `calls`. Add filters and groups, then read each row with `costOf`. */
export const costQuery = (ledger: Ledger) =>
  ledger
    .selectFrom("calls")
    .select(({ fn }) => [
      fn.sum<number | null>("usd").as("usd"),
      fn.sum<number | null>("tokens").as("tokens"),
      fn.countAll<number>().as("calls"),
      fn.count<number>("usd").as("priced"),
      fn.max<number | null>("estimated").as("estimated"),
    ]);

type CostRow = Awaited<ReturnType<ReturnType<typeof costQuery>["execute"]>>[number];

export const costOf = ({ usd, tokens, calls, priced, estimated }: CostRow): Cost => ({
  usd,
  tokens,
  agentCalls: calls,
  unpriced: calls - priced,
  estimated: estimated === 1,
});

export async function costsOfRuns(ledger: Ledger, runs: string[]): Promise<Map<string, Cost>> {
  if (runs.length === 0) return new Map();
  const rows = await costQuery(ledger).select("run").where("run", "in", runs).groupBy("run").execute();
  return new Map(rows.map((row) => [row.run, costOf(row)]));
}
