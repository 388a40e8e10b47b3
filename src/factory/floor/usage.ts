import { basename } from "node:path";
import { stringify } from "csv-stringify/sync";
import type { Cost } from "../../core/result.js";
import { NO_COST } from "../../ledger/calls.js";
import type { Ledger } from "../../ledger/tables.js";
import { addCosts, recordsSince, type RunRecord } from "./run-records.js";

const DAY = 86_400_000;

/** The server's midnight that begins each of the last days, oldest first. */
function dayStarts(days: number): number[] {
  const today = new Date().setHours(12, 0, 0, 0);
  return Array.from({ length: days }, (_, at) => new Date(today - (days - 1 - at) * DAY).setHours(0, 0, 0, 0));
}

const tallyOf = (name: string) => ({
  name,
  cost: NO_COST,
  concluded: 0,
  accepted: 0,
  firstPass: 0,
  catches: new Map<string, number>(),
});
type Tally = ReturnType<typeof tallyOf>;

const passedFirstTime = ({ run, failures }: RunRecord) => run.status === "accepted" && failures === 0;

function countOutcome(tally: Tally, record: RunRecord): void {
  // Such as a trial of the merge queue, which says nothing about a roster.
  if (record.cost.agentCalls === 0) return;
  const { status } = record.run;
  tally.concluded += Number(status === "accepted" || status === "rejected");
  tally.accepted += Number(status === "accepted");
  tally.firstPass += Number(passedFirstTime(record));
  for (const gate of record.gates) tally.catches.set(gate, (tally.catches.get(gate) ?? 0) + 1);
}

/** A model is charged for its own calls in any role, and credited with the outcome of the runs that it built. */
export async function usageOf(ledger: Ledger, days: number) {
  const daily = dayStarts(days).map((start) => ({ start, cost: NO_COST }));
  const [total, workflows, models] = [tallyOf("all"), new Map<string, Tally>(), new Map<string, Tally>()];
  const entry = (tallies: Map<string, Tally>, name: string) => {
    const tally = tallies.get(name) ?? tallyOf(name);
    tallies.set(name, tally);
    return tally;
  };
  const charge = (to: { cost: Cost } | undefined, cost: Cost) => to && (to.cost = addCosts(to.cost, cost));
  for (const record of await recordsSince(ledger, daily[0]?.start ?? 0)) {
    for (const tally of [total, entry(workflows, record.run.workflow)]) {
      charge(tally, record.cost);
      countOutcome(tally, record);
    }
    charge(
      daily.findLast(({ start }) => start <= record.run.created_at),
      record.cost,
    );
    for (const [model, cost] of record.models) charge(entry(models, model), cost);
    if (record.builder) countOutcome(entry(models, record.builder), record);
  }
  const shown = (tally: Tally) => ({ ...tally, catches: Object.fromEntries(tally.catches) });
  const ranked = (tallies: Map<string, Tally>) =>
    [...tallies.values()].map(shown).sort((a, b) => b.cost.agentCalls - a.cost.agentCalls);
  return { total: shown(total), days: daily, workflows: ranked(workflows), models: ranked(models) };
}

const COLUMNS =
  "run started repository title workflow status builder first_pass gates usd estimated tokens calls unpriced_calls";

/** An unknown cost is an empty cell, and no cell is a formula. */
export async function usageCsv(ledger: Ledger, days: number): Promise<string> {
  const rows = (await recordsSince(ledger, dayStarts(days)[0] ?? 0)).map((record) => {
    const { run, cost, builder, gates } = record;
    return [
      ...[run.id, new Date(run.created_at).toISOString(), basename(run.checkout), run.title, run.workflow, run.status],
      ...[builder, String(passedFirstTime(record)), gates.join(" "), cost.usd, String(cost.estimated), cost.tokens],
      ...[cost.agentCalls, cost.unpriced],
    ];
  });
  return stringify([COLUMNS.split(" "), ...rows], { escape_formulas: true, bom: true });
}
