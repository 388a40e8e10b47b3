import { blocking, type Finding, finding } from "../core/findings.js";
import { type Report, reportOf } from "../core/report.js";
import { plural } from "../core/text.js";
import { applyWaivers } from "../core/waivers.js";
import { runCheckPhase, waivedSince, waiversInForce } from "../phases/check-phase.js";
import type { Execution } from "../phases/execution.js";
import { runPhase } from "../phases/phase.js";
import { caseFile, judge } from "./judges.js";
import { doubt } from "./sceptics.js";
import { MOST_CALLS, MOST_FINDINGS } from "./tally.js";

/** Blocking findings first, each once, up to the cap. */
function capped(raised: Finding[]) {
  const distinct = new Map<string, Finding>();
  for (const each of [...blocking(raised), ...raised]) if (!distinct.has(each.id)) distinct.set(each.id, each);
  const ordered = [...distinct.values()];
  return { kept: ordered.slice(0, MOST_FINDINGS), dropped: ordered.slice(MOST_FINDINGS) };
}

async function reviewRound(execution: Execution): Promise<Report> {
  const { review, limits } = execution.parts.config;
  const { tree } = execution.progress.head;
  let dossier: Promise<string> | undefined;
  const corrections = Math.min(limits.corrections, Math.floor(MOST_CALLS / review.lenses.length) - 1);
  const judged = await Promise.all(
    review.lenses.map((lens) => judge(execution, lens, () => (dossier ??= caseFile(execution)), corrections)),
  );
  const { kept, dropped } = capped(judged.flatMap(({ findings }) => findings));
  const callsLeft = MOST_CALLS - judged.reduce((sum, { calls }) => sum + calls, 0);
  const { refuted, unsettled } = await doubt(execution, blocking(kept), callsLeft);

  const cut = [
    ...(dropped.length > 0 ? [`${plural(dropped.length, "finding")} cut by the cap of ${MOST_FINDINGS} a round`] : []),
    ...(unsettled > 0
      ? [`${plural(unsettled, "finding")} left standing unheard by the cap of ${MOST_CALLS} agent calls`]
      : []),
  ];
  const standing = kept.filter(({ id }) => !refuted.some((struck) => struck.finding.id === id));
  const remarks = cut.map((message) => finding({ gate: "review", blocking: false, message }));

  const outdated = (report: Report) => waivedSince(execution, report);
  const spec = { name: "verdict", lane: "code" as const, describe: (report: Report) => report, outdated };
  return runPhase(execution, spec, async (phase) => {
    const all = [...standing, ...blocking(dropped)];
    const { open: unwaived, waived } = applyWaivers(all, await waiversInForce(execution, all));
    const shown = unwaived.filter((each) => standing.includes(each));
    // A blocking finding that nobody has refuted or waived must not vanish with the cut.
    const open = blocking(shown).length > 0 ? shown : capped(unwaived).kept;
    phase.affect({ review: { tree, verdicts: judged.map(({ verdict }) => verdict), open, waived, refuted, cut } });
    const struck = refuted.length > 0 ? `, with ${plural(refuted.length, "finding")} struck out` : "";
    return reportOf([...open, ...remarks], `the review passed${struck}`);
  });
}

/** Judges, then sceptics, on the candidate. When the last round allowed does not pass, the work goes to a person. */
export async function runReview(execution: Execution): Promise<Report> {
  const { rounds } = execution.parts.config.review;
  // A cheat is caught before any judge is paid, in a workflow that runs no checks too.
  if (execution.progress.inspection?.tree !== execution.progress.head.tree) {
    const guarded = await runCheckPhase(execution, "guards", []);
    if (!guarded.passed) return guarded;
  }
  const path = `${execution.keyFor("review")}/`;
  const report = await execution.within({ path }, () => reviewRound(execution));
  execution.latestReport = report;
  if (report.passed || execution.count("failed review") < rounds) return report;
  const reason = `The review still has findings after ${plural(rounds, "round")}: ${report.summary}`;
  return execution.halt({ status: "blocked", reason, findings: report.findings });
}
