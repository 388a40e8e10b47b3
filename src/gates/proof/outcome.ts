import type { TestReport, TestResult } from "../reports/report.js";

/** What one run of a check left. */
export interface Outcome {
  exitCode: number;
  timedOut: boolean;
  output: string;
  report?: TestReport | undefined;
}

export const isGreen = ({ exitCode, timedOut }: Outcome): boolean => exitCode === 0 && !timedOut;

export const testsOf = (outcome: Outcome | undefined, status?: TestResult["status"]): TestResult[] =>
  (outcome?.report?.tests ?? []).filter((test) => !status || test.status === status);
