import type { Finding } from "../../core/findings.js";
import { stoppedBy, type Wait } from "../../core/result.js";
import type { Waiver } from "../../core/waivers.js";
import { costOf, costQuery, NO_COST } from "../../ledger/calls.js";
import { waiversFor } from "../../ledger/decisions.js";
import type { RunRow } from "../../ledger/runs.js";
import type { Factory } from "../factory.js";
import { detailsOf } from "../results.js";
import { ledgerOf } from "./activity.js";
import { type Line, linesOf } from "./lines.js";

const FINDINGS_SHOWN = 200;

/** Findings as a page shows them: each with the waiver that a person has given it, if any. */
export function withWaivers<F extends Finding>(findings: F[], waivers: Waiver[]) {
  return findings.slice(0, FINDINGS_SHOWN).map((each) => {
    const waiver = waivers.find(({ finding }) => finding === each.id);
    return { ...each, waived: waiver && { actor: waiver.actor, class: waiver.class, reason: waiver.reason } };
  });
}

/** What a run asks of a person, with the evidence. */
export async function needOf({ ledger }: Factory, run: RunRow, line: Line) {
  const wait = JSON.parse(run.wait ?? "null") as Wait | null;
  const findings = JSON.parse(run.findings) as Finding[];
  return {
    ...line,
    reason: line.status === run.status ? run.reason : line.reason,
    limit: stoppedBy(run.stopped_by).limit ?? null,
    findings: findings.length > 0 ? withWaivers(findings, await waiversFor(ledger, run)) : [],
    approval: wait?.for === "approval" ? { phase: wait.phase, subject: wait.subject, shown: wait.shown } : null,
    decided: wait !== null && wait.for !== "time" && run.wake_at !== null,
  };
}

export async function runPage(factory: Factory, run: RunRow) {
  const { ledger } = factory;
  const [line] = await linesOf(factory, [run]);
  const { phases, wait, shown = null, base, commit, sandbox } = await detailsOf(factory, run);
  const costs = await costQuery(ledger).select("phase").where("run", "=", run.id).groupBy("phase").execute();
  const costByPhase = new Map(costs.map((row) => [row.phase, costOf(row)]));
  const owner = ledger.selectFrom("members").select("name").where("id", "=", run.owner);
  return {
    ...(await needOf(factory, run, line as Line)),
    base,
    commit,
    sandbox,
    runner: (factory.fleet && run.owner && (await owner.executeTakeFirst())?.name) || null,
    shown,
    waitsUntil: wait?.for === "time" ? wait.until : null,
    phases: phases.map((phase) => ({ ...phase, cost: costByPhase.get(phase.key) ?? NO_COST })),
    ledger: await ledgerOf(ledger, run.id),
  };
}
