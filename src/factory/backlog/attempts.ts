import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { blocking, type Finding } from "../../core/findings.js";
import type { Report } from "../../core/report.js";
import { headline } from "../../core/text.js";
import { type PhaseRow, phasesOf } from "../../ledger/journal.js";
import type { RunRow } from "../../ledger/runs.js";
import { getDocument } from "../../ledger/store.js";
import { type Outcome, phaseFolder } from "../../phases/phase.js";
import { remove } from "../../system/files.js";
import type { Factory } from "../factory.js";
import { readableFolder } from "../run-files.js";

export const ATTEMPT_FILES = {
  issue: "issue.md",
  manifest: "input-manifest.json",
  implement: "implementation-result.md",
  check: "checks.json",
  review: "review.md",
};

export const attemptFolder = (runPath: string, attempt: number): string => join(runPath, `attempt-${attempt}`);

export const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

const idOf = ({ title }: RunRow) => /^ISSUE-\d+/.exec(title)?.[0];

export const manifestOf = (run: RunRow, attempt: number, priorEvidence: string | null = null): string =>
  json({ issue: idOf(run), attempt, priorEvidence, run: run.id, base: run.base, config: run.definition });

interface Step {
  row: PhaseRow;
  outcome: Outcome;
  report: Partial<Report>;
}

function stepsOf(rows: PhaseRow[]): Step[] {
  return rows.flatMap((row) => {
    if (!row.outcome) return [];
    const outcome = JSON.parse(row.outcome) as Outcome;
    return { row, outcome, report: ("failure" in outcome ? outcome.failure.report : outcome.value) ?? {} };
  });
}

const listed = (findings: Finding[]) =>
  findings.map(({ message, path }) => `\n- ${path ? `${path}: ` : ""}${headline(message, 2000)}`).join("") || " None";

function reviewText({ passed, findings = [] }: Partial<Report>): string {
  const remarks = findings.filter((each) => !each.blocking);
  return `VERDICT: ${passed ? "PASS" : "FAIL"}\nBLOCKING_FINDINGS:${listed(blocking(findings))}\nNON_BLOCKING_FINDINGS:${listed(remarks)}\n`;
}

function followUp(run: RunRow, attempt: number, findings: Finding[], fixed: boolean): string {
  const id = idOf(run);
  return [
    `${id}-F${attempt}: Resolve the review findings of attempt ${attempt}`,
    `STATUS: ${fixed ? "done" : "blocked"}\nTYPE: afk\nBLOCKERS: ${id}`,
    `OUTCOME: ${id} has none of these findings.\nACCEPTANCE:${listed(findings)}\n`,
  ].join("\n");
}

const verdictIn = (steps: Step[]) =>
  steps.findLast(({ row }) => row.name === "verdict" || row.name === "reviewer")?.report;

function linkLogs(folder: string, runPath: string, rows: PhaseRow[]): void {
  mkdirSync(join(folder, "logs"), { recursive: true });
  for (const row of rows) {
    const from = phaseFolder(runPath, row);
    for (const name of existsSync(from) ? readdirSync(from).filter((each) => /\.log$|^prompt\.md$/.test(each)) : []) {
      const link = join(folder, "logs", `${row.position}-${row.name.replace(/\W+/g, "-")}-${name}`);
      remove(link);
      symlinkSync(relative(join(folder, "logs"), join(from, name)), link);
    }
  }
}

/**
 * Writes a run's attempts out as folders, from its journal. What an adapter has put there is left as it is.
 * While the run goes on, `failed` says how many attempts are over.
 */
export async function writeAttempts(factory: Factory, run: RunRow, failed?: number): Promise<void> {
  const { ledger } = factory;
  const attempts: PhaseRow[][] = [];
  for (const row of await phasesOf(ledger, run.id)) {
    const number = /^attempt (\d+)\//.exec(row.key)?.[1];
    if (number) (attempts[Number(number) - 1] ??= []).push(row);
  }
  const [runPath, task] = [await readableFolder(factory, run.id), await getDocument(ledger, run.task)];
  const allSteps = attempts.slice(0, failed).map(stepsOf);
  for (const [index, steps] of allSteps.entries()) {
    const attempt = index + 1;
    const folder = attemptFolder(runPath, attempt);
    linkLogs(folder, runPath, attempts[index] ?? []);
    const put = (name: string, text: string) => {
      remove(join(folder, name));
      writeFileSync(join(folder, name), text);
    };
    const supply = (name: string, text: string) => void (existsSync(join(folder, name)) || put(name, text));
    const [build, check] = ["build", "check"].map((name) => steps.find(({ row }) => row.name === name));
    const verdict = verdictIn(steps);
    const priorEvidence = index > 0 ? join(attemptFolder(runPath, index), "result.json") : undefined;

    supply(ATTEMPT_FILES.issue, `${task}\n`);
    supply(ATTEMPT_FILES.manifest, manifestOf(run, attempt, priorEvidence));
    if (build) supply(ATTEMPT_FILES.implement, `${build.row.summary}\n`);
    const checks = check?.outcome.effects.inspection?.results;
    if (check) supply(ATTEMPT_FILES.check, json({ checks, allPassed: check.report.passed }));
    if (verdict) supply(ATTEMPT_FILES.review, reviewText(verdict));
    const failure = steps.findLast(({ row }) => row.status === "failed");
    const status = failed || attempt < attempts.length ? "failed" : run.status;
    const phases = steps.map(({ row }) => ({ name: row.name, status: row.status, summary: row.summary }));
    put("result.json", json({ run: run.id, attempt, status, phases, findings: failure?.report.findings ?? [] }));

    const raised = blocking(verdict?.findings ?? []);
    if (raised.length === 0) continue;
    // A reviewer may word the same fault anew, so only a review that passes shows it fixed.
    const fixed = allSteps.slice(attempt).some((later) => verdictIn(later)?.passed);
    put("follow-up.md", followUp(run, attempt, raised, fixed));
  }
}
