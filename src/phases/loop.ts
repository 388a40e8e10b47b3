import { afterRound, PhaseFailed, type Report, type Round, type Tried } from "../core/report.js";
import { plural } from "../core/text.js";
import type { Execution } from "./execution.js";

/** Turns a failed phase into its report. */
export async function attempt<T>(body: () => Promise<T>): Promise<Tried<T>> {
  try {
    return { ok: true, value: await body() };
  } catch (error) {
    if (error instanceof PhaseFailed) return { ok: false, report: error.report };
    throw error;
  }
}

const PASSED: Report = { status: "success", summary: "", passed: true, findings: [] };

/**
 * Repeats a round until it passes, the rounds are spent, or it fails as it has before. An agent's refusal ends it,
 * and so does a failure that stays after an agent has found nothing to repair.
 */
export async function runLoop(execution: Execution, name: string, most: number, round: Round): Promise<Report> {
  if (!Number.isInteger(most) || most < 1) throw new RangeError(`The loop "${name}" needs a whole max of 1 or more.`);
  const key = execution.keyFor(name);
  const reports: Report[] = [];
  execution.dispute = undefined;
  for (;;) {
    const number = reports.length + 1;
    const report = await execution
      .within(
        { path: `${key} ${number}/`, attempt: number },
        async () => (await round(reports.at(-1), number)) ?? PASSED,
      )
      .catch((error: unknown) => {
        if (error instanceof PhaseFailed && error.kind !== "refused") return error.report;
        throw error;
      });
    const { dispute } = execution;
    execution.dispute = undefined;
    // The agent and the gate disagree. Another attempt could only invent a change, so a person decides.
    if (dispute && !report.passed) {
      throw new PhaseFailed("refused", { ...report, summary: `${dispute} Still failing: ${report.summary}` });
    }
    reports.push(report);
    const next = afterRound(reports, most);
    if (next === "passed") return report;
    if (next === "again") continue;
    const why =
      next === "spent"
        ? `Still failing after ${plural(number, "attempt")}`
        : `The same failure repeated in attempt ${number}`;
    return (execution.latestReport = { ...report, summary: `${why}: ${report.summary}` });
  }
}
