import type { Finding } from "../core/findings.js";
import { inBatches } from "../core/groups.js";
import { type Cost, type Result, stoppedBy, type Wait } from "../core/result.js";
import { statusOf } from "../engine/ownership.js";
import { costsOfRuns, NO_COST } from "../ledger/calls.js";
import { phasesOf } from "../ledger/journal.js";
import type { RunRow } from "../ledger/runs.js";
import type { Factory } from "./factory.js";

const iso = (time: number) => new Date(time).toISOString();

function toResult(run: RunRow, cost: Cost): Result {
  const status = statusOf(run);
  return {
    run: run.id,
    work: run.work,
    workflow: run.workflow,
    title: run.title,
    status,
    reason: status === run.status ? run.reason : "Its process died.",
    base: run.base,
    branch: run.branch,
    commit: run.head,
    findings: JSON.parse(run.findings) as Finding[],
    cost,
    sandbox: run.sandbox,
    wait: JSON.parse(run.wait ?? "null") as Wait | null,
    createdAt: iso(run.created_at),
    updatedAt: iso(run.updated_at),
    missing: JSON.parse(run.missing ?? "[]") as string[],
    ...stoppedBy(run.stopped_by),
    ...(run.shown && { shown: JSON.parse(run.shown) as string }),
    ...(run.error && { error: JSON.parse(run.error) as Result["error"] }),
  };
}

export async function resultsOf({ ledger }: Factory, runs: RunRow[]): Promise<Result[]> {
  const results: Result[] = [];
  for (const batch of inBatches(runs)) {
    const costs = await costsOfRuns(
      ledger,
      batch.map(({ id }) => id),
    );
    results.push(...batch.map((run) => toResult(run, costs.get(run.id) ?? NO_COST)));
  }
  return results;
}

export const resultOf = async ({ ledger }: Factory, run: RunRow): Promise<Result> =>
  toResult(run, (await costsOfRuns(ledger, [run.id])).get(run.id) ?? NO_COST);

/** Newest first: of one repository, or of all. */
export async function listRuns(factory: Factory, { repository, limit }: { repository?: string; limit: number }) {
  const all = factory.ledger.selectFrom("runs").selectAll().orderBy("seq", "desc").limit(limit);
  return resultsOf(factory, await (repository ? all.where("repository", "=", repository) : all).execute());
}

/** A result with its phases, and the calls of each. */
export async function detailsOf(factory: Factory, run: RunRow) {
  const result = await resultOf(factory, run);
  const calls = await factory.ledger
    .selectFrom("calls")
    .selectAll()
    .where("run", "=", run.id)
    .orderBy("started_at")
    .execute();
  const phases = (await phasesOf(factory.ledger, run.id)).map((phase) => ({
    name: phase.name,
    key: phase.key,
    lane: phase.lane,
    role: phase.role ?? undefined,
    status: phase.status === "running" && result.status !== "running" ? "interrupted" : phase.status,

    summary: phase.summary,
    startedAt: iso(phase.started_at),
    endedAt: phase.ended_at === null ? null : iso(phase.ended_at),
    calls: calls
      .filter((call) => call.phase === phase.key)
      .map(({ provider, model, ending, tokens, usd, context_tokens, context_window }) => ({
        provider,
        model,
        ending,
        tokens,
        usd,
        contextTokens: context_tokens,
        contextWindow: context_window,
      })),
  }));
  return { ...result, phases };
}

export type Details = Awaited<ReturnType<typeof detailsOf>>;
