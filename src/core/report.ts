import type { Envelope } from "./envelopes.js";
import type { Finding } from "./findings.js";
import { digest } from "./hash.js";
import { headline } from "./text.js";

/** A verdict as an envelope, so that a fixer reads a failed check, review or code phase like any agent's report. */
export interface Report extends Envelope {
  /** Nothing is left for a builder to repair. Findings that wait for a waiver may remain. */
  passed: boolean;
  findings: Finding[];
}

export const repairable = (findings: readonly Finding[]): Finding[] =>
  findings.filter((each) => each.blocking && !each.needsWaiver);

export function summarise(findings: readonly Finding[]): string {
  const [first, ...rest] = findings;
  return `${headline(first?.message ?? "", 300)}${rest.length > 0 ? ` (and ${rest.length} more)` : ""}`;
}

export function reportOf(findings: Finding[], whenPassed: string): Report {
  const open = repairable(findings);
  const passed = open.length === 0;
  return { status: passed ? "success" : "fail", summary: passed ? whenPassed : summarise(open), passed, findings };
}

/** Equal for two reports that fail in the same way. */
export const failureFingerprint = ({ findings, summary }: Report): string =>
  digest(repairable(findings).length > 0 ? [...new Set(repairable(findings).map(({ id }) => id))].sort() : summary);

export type Tried<T> = { ok: true; value: T } | { ok: false; report: Report };

export type Round = (feedback: Report | undefined, round: number) => Promise<Report | undefined> | Promise<void>;

export type AfterRound = "passed" | "again" | "repeated" | "spent";

/** What a bounded loop does once its latest round has reported. */
export function afterRound(reports: readonly Report[], most: number): AfterRound {
  const latest = reports.at(-1);
  if (latest?.passed) return "passed";
  if (reports.length >= most) return "spent";
  const earlier = reports.slice(0, -1).map(failureFingerprint);
  return latest && earlier.includes(failureFingerprint(latest)) ? "repeated" : "again";
}

/** Why a phase failed: faults to repair, the agent's own refusal or question, or a person's no. */
export type FailureKind = "faults" | "refused" | "rejected";

/** Thrown in a workflow by a phase that failed. `run.loop` and `run.try` turn it into a report. */
export class PhaseFailed extends Error {
  override readonly name = "PhaseFailed";

  constructor(
    readonly kind: FailureKind,
    readonly report: Report,
  ) {
    super(report.summary);
  }
}

export const faults = (findings: Finding[]): PhaseFailed =>
  new PhaseFailed("faults", { status: "fail", summary: summarise(findings), passed: false, findings });
