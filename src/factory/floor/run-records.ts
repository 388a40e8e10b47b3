import { setImmediate as breathe } from "node:timers/promises";
import { inBatches } from "../../core/groups.js";
import { repairable } from "../../core/report.js";
import type { Cost } from "../../core/result.js";
import { costOf, costQuery, NO_COST } from "../../ledger/calls.js";
import type { RunRow } from "../../ledger/runs.js";
import type { Ledger } from "../../ledger/tables.js";
import { findingsIn, outcomeOf } from "./phase.js";

const BATCH = 250;
/** A write may be committed this long after the time that it carries. */
const LATE_MS = 60_000;
const FIELDS = ["id", "title", "checkout", "workflow", "status", "created_at"] as const;

/** What one run adds to the charts. */
export interface RunRecord {
  run: Pick<RunRow, (typeof FIELDS)[number]>;
  cost: Cost;
  models: [name: string, cost: Cost][];
  /** The model that built it. */
  builder: string;
  failures: number;
  /** Each gate, once for every phase that it sent back. */
  gates: string[];
}

const sum = (a: number | null, b: number | null) => (a === null ? b : a + (b ?? 0));

export const addCosts = (a: Cost, b: Cost): Cost => ({
  usd: sum(a.usd, b.usd),
  tokens: sum(a.tokens, b.tokens),
  estimated: a.estimated || b.estimated,
  agentCalls: a.agentCalls + b.agentCalls,
  unpriced: a.unpriced + b.unpriced,
});

async function recordsOf(ledger: Ledger, runs: RunRecord["run"][]): Promise<Map<string, RunRecord>> {
  const records = new Map<string, RunRecord>(
    runs.map((run) => [run.id, { run, cost: NO_COST, models: [], builder: "", failures: 0, gates: [] }]),
  );
  const ids = [...records.keys()];
  const groups = ["run", "provider", "model", "role"] as const;
  for (const row of await costQuery(ledger).select(groups).where("run", "in", ids).groupBy(groups).execute()) {
    const record = records.get(row.run) as RunRecord;
    const model = row.model ? `${row.provider}/${row.model}` : row.provider;
    record.cost = addCosts(record.cost, costOf(row));
    record.models.push([model, costOf(row)]);
    if (row.role === "builder") record.builder ||= model;
  }
  const failed = ledger.selectFrom("phases").select(["run", "outcome"]).where("status", "=", "failed");
  for (const phase of await failed.where("run", "in", ids).execute()) {
    const record = records.get(phase.run) as RunRecord;
    const standing = findingsIn(outcomeOf(phase)).filter(({ refuted }) => refuted === undefined);
    record.failures++;
    record.gates.push(...new Set(repairable(standing).map(({ gate }) => gate)));
  }
  return records;
}

/** Journals are slow to read, so each run's record is kept until the run changes. */
const kept = new WeakMap<Ledger, { since: number; readAt: number; records: Map<string, RunRecord> }>();

/** Each run that began since a time, oldest first. */
export async function recordsSince(ledger: Ledger, since: number): Promise<RunRecord[]> {
  const [known, readAt] = [kept.get(ledger), Date.now()];
  const usable = known && known.since <= since ? known : { since, readAt: 0, records: new Map<string, RunRecord>() };
  const changed = await ledger
    .selectFrom("runs")
    .select(FIELDS)
    .where("updated_at", ">=", Math.max(usable.since, usable.readAt - LATE_MS))
    .where("workflow", "!=", "check")
    .execute();
  for (const batch of inBatches(changed, BATCH)) {
    for (const [id, record] of await recordsOf(ledger, batch)) usable.records.set(id, record);
    await breathe();
  }
  kept.set(ledger, { ...usable, readAt });
  const wanted = [...usable.records.values()].filter(({ run }) => run.created_at >= since);
  return wanted.sort((a, b) => a.run.created_at - b.run.created_at);
}
