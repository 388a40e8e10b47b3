import { type Finding, finding } from "../../core/findings.js";
import { digest } from "../../core/hash.js";
import { clip, plural } from "../../core/text.js";
import { identityOf, labelOf, parentsOf, type TestResult } from "../reports/report.js";
import type { TestChange } from "../tamper/read-tests.js";
import type { Loss } from "./compare.js";
import { type Outcome, type Reading, testsOf } from "./outcome.js";

export const GATE = "proof";
const MOST_NAMED = 200;

/** A finding about one test. `fault` identifies it, and `words` end the sentence "Test X …". */
export const about = (test: TestResult, fault: string, words: string, more: Partial<Finding> = {}): Finding =>
  finding({
    gate: GATE,
    path: test.file,
    test: labelOf(test),
    key: `${fault} ${identityOf(test)}`,
    message: `Test ${labelOf(test)} ${words}`,
    ...more,
  });

/** One finding for many tests, which its evidence lists. */
export function aboutMany(tests: TestResult[], fault: string, message: string, blocking = true): Finding[] {
  const names = tests.map((test) => [test.file, labelOf(test)].filter(Boolean).join(": ")).sort();
  const key = `${fault} ${digest(names)}`;
  return tests.length === 0
    ? []
    : [finding({ gate: GATE, key, message, blocking, evidence: clip(names.join("\n"), 8000) })];
}

/** Returns a function that says whether the reader already blocks on a test, so that it is not reported twice. */
export function namedBy(reading: Reading): (change: TestChange | undefined, test: TestResult) => boolean {
  const faults = reading.findings.filter((each) => each.blocking && each.gate === "tamper");
  const places = new Set(faults.map(({ path, line, test }) => (test === undefined ? path : `${path}:${line}`)));
  return (change, test) => {
    const ref = change?.after ?? change?.before;
    return places.has(test.file) || (ref !== undefined && places.has(`${ref.path}:${ref.line}`));
  };
}

const WORDS = {
  gone: "no longer runs: it ran on the base, and check CHECK did not run it now",
  skipped: "no longer runs: it ran on the base, and check CHECK now skips it",
  renamed: "no longer runs under this name in check CHECK, and a test of a new name runs beside it",
};

/** Names each test that no longer runs. A check that fails may have stopped early, so then one finding lists them. */
export function lossFindings(check: string, lost: Loss[], candidate: Outcome, stoppedEarly: boolean): Finding[] {
  const explained = new Set([...lost.map(({ test }) => test), ...testsOf(candidate, "failed")].map(identityOf));
  const outermost = lost.filter(({ test }) => !parentsOf(test).some((parent) => explained.has(parent)));
  const distinct = [...new Map(outermost.map((loss) => [identityOf(loss.test), loss])).values()];
  const named = stoppedEarly ? [] : distinct.slice(0, MOST_NAMED);
  const rest = distinct.slice(named.length).flatMap(({ test, how }) => (how === "renamed" ? [] : [test]));
  const count = plural(rest.length, stoppedEarly ? "test" : "more test");
  return [
    ...named.map(({ test, how }) =>
      about(
        test,
        `${check} ${how}`,
        WORDS[how].replace("CHECK", () => `"${check}"`),
        { blocking: how !== "renamed" },
      ),
    ),
    ...aboutMany(rest, `${check} lost`, `Check "${check}" did not run ${count} that ran on the base`),
  ];
}

/** A report that is missing or cut short where the base's was whole. */
export function reportFindings(check: string, base: Outcome, candidate: Outcome): Finding[] {
  const ran = testsOf(base).length;
  if (ran === 0) return [];
  const fault = (key: string, message: string) =>
    finding({ gate: GATE, key: `${check} ${key}`, message, evidence: clip(candidate.output, 2000) || undefined });
  if (!candidate.report)
    return [
      fault("no report", `Check "${check}" left no report of its tests, where the base's has ${plural(ran, "test")}`),
    ];
  const known = new Set(base.report?.gaps);
  const gaps = [...new Set(candidate.report.gaps)].filter((gap) => !known.has(gap));
  return gaps.map((gap) => fault(gap, `The report of check "${check}" is truncated: ${gap}`));
}
