import type { TestReading } from "../tamper/read-tests.js";
import type { TestReport, TestResult } from "../reports/report.js";

/** What the guards made of the changed test files. */
export type Reading = Pick<TestReading, "tests" | "findings">;

/** What one run of a check left. */
export interface Outcome {
  /** The command that gave this result: the check, or `prepare` if that failed first. */
  command: string;
  exitCode: number;
  timedOut: boolean;
  output: string;
  report?: TestReport | undefined;
}

export const isGreen = ({ exitCode, timedOut }: Outcome): boolean => exitCode === 0 && !timedOut;

/** The shell's codes for a program that is missing or cannot be executed. */
export const cannotStart = ({ exitCode, report }: Outcome): boolean =>
  (exitCode === 126 || exitCode === 127) && !report;

export const testsOf = (outcome: Outcome | undefined, status?: TestResult["status"]): TestResult[] =>
  (outcome?.report?.tests ?? []).filter((test) => !status || test.status === status);
