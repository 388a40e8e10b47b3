import type { Finding } from "../../core/findings.js";
import { clip } from "../../core/text.js";
import { identityOf, parentsOf, type TestResult } from "../reports/report.js";
import { canSelect } from "../reports/selection.js";
import { surplus } from "./compare.js";
import { failedTests } from "./failures.js";
import { about } from "./losses.js";
import { isGreen, type Outcome, testsOf } from "./outcome.js";

/** More new failures than this are no accident. */
const MOST_FLAKY = 10;

function allPass(tests: TestResult[], outcome: Outcome | undefined): boolean {
  const namesOf = (status: TestResult["status"]) =>
    new Set(testsOf(outcome, status).flatMap((test) => [identityOf(test), ...parentsOf(test)]));
  const [passed, failed] = [namesOf("passed"), namesOf("failed")];
  return tests.map(identityOf).every((identity) => passed.has(identity) && !failed.has(identity));
}

export interface Settled {
  /** The run of the whole check that counts. */
  outcome: Outcome;
  findings: Finding[];
}

/**
 * Tells flaky tests from broken ones. The new failures run once more, alone. That they pass then proves little: they
 * may depend on order, and the command may have steps that it never reached. So the whole check must then pass them too.
 */
export async function settleFlakiness(
  check: string,
  first: Outcome,
  base: Outcome | undefined,
  rerun: (only?: TestResult[]) => Promise<Outcome | undefined>,
): Promise<Settled> {
  const failed = surplus(failedTests(first), failedTests(base));
  const broken = { outcome: first, findings: [] };
  if (isGreen(first) || first.timedOut || failed.length === 0 || failed.length > MOST_FLAKY) return broken;
  const selectable = failed.every(canSelect);
  if (selectable && !allPass(failed, await rerun(failed))) return broken;
  const second = await rerun();
  const note = (test: TestResult, fault: string, words: string) =>
    about(test, `${check} ${fault}`, words, { blocking: false, evidence: clip(test.message ?? "", 2000) });
  if (second && allPass(failed, second)) {
    const words = `is flaky: it failed in check "${check}", and passed when run again`;
    return { outcome: second, findings: failed.map((test) => note(test, "flaky", words)) };
  }
  const words = `passes alone, and fails with the rest of check "${check}"`;
  const again = selectable ? failed.filter((test) => !allPass([test], second)) : [];
  return { outcome: first, findings: again.map((test) => note(test, "order", words)) };
}
