import type { Cost } from "../core/result.js";
import type { Grant } from "../dispatch/budget.js";
import { costOf, costQuery } from "../ledger/calls.js";
import { aboutRun, recordDecision } from "../ledger/decisions.js";
import type { RunRow } from "../ledger/runs.js";
import { actorFor } from "./decide.js";
import type { Factory } from "./factory.js";

/** Records a person's leave for one run to spend this much in all. */
export async function grantBudget(factory: Factory, run: RunRow, grant: Grant, actor?: string): Promise<void> {
  const reason = Object.entries(grant)
    .map(([unit, most]) => `${most} ${unit}`)
    .join(", ");
  await recordDecision(factory.ledger, {
    ...aboutRun(run),
    kind: "budget",
    subject: "budget",
    reason,
    actor: actor ?? (await actorFor(factory, run)),
    detail: JSON.stringify(grant),
  });
}

export const GROUPINGS = ["work", "repository", "role", "model"] as const;

export type Breakdown = { total: Cost } & Record<(typeof GROUPINGS)[number], (Cost & { id: string; name: string })[]>;

/** What calls have cost since a time: in all, and by each grouping with the dearest first. */
export async function breakdown(
  { ledger }: Factory,
  scope: { since: number; repository?: string },
): Promise<Breakdown> {
  const since = costQuery(ledger).where("calls.started_at", ">=", scope.since);
  const calls = scope.repository ? since.where("calls.repository", "=", scope.repository) : since;
  const sorted = (rows: (Parameters<typeof costOf>[0] & { id: string; name: string })[]) =>
    rows
      .map((row) => ({ id: row.id, name: row.name, ...costOf(row) }))
      // Postgres gives groups in any order, and equal costs must keep theirs.
      .sort((a, b) => (a.id < b.id ? -1 : 1))
      .sort((a, b) => (b.usd ?? 0) - (a.usd ?? 0) || (b.tokens ?? 0) - (a.tokens ?? 0) || b.agentCalls - a.agentCalls);
  const works = calls.innerJoin("works", "works.id", "calls.work").select(["works.id", "title as name"]);
  const repositories = calls
    .innerJoin("repositories", "repositories.id", "calls.repository")
    .select(["repositories.id", "path as name"]);
  const models = await calls.select(["provider", "model"]).groupBy(["provider", "model"]).execute();
  return {
    total: costOf(await calls.executeTakeFirstOrThrow()),
    work: sorted(await works.groupBy(["works.id", "title"]).execute()),
    repository: sorted(await repositories.groupBy(["repositories.id", "path"]).execute()),
    role: sorted(await calls.select(["role as id", "role as name"]).groupBy("role").execute()),
    model: sorted(
      models.map((row) => {
        const name = `${row.provider}/${row.model ?? "default"}`;
        return { ...row, id: name, name };
      }),
    ),
  };
}
