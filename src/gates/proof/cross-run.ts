import { type Finding, finding } from "../../core/findings.js";
import { clip, plural } from "../../core/text.js";
import { identityOf, parentsOf, type TestResult } from "../reports/report.js";
import type { TestChange } from "../tamper/read-tests.js";
import { type Loss, surplus } from "./compare.js";
import { failedTests } from "./failures.js";
import { ownersAmong } from "./link.js";
import { about, aboutMany, GATE } from "./losses.js";
import { isGreen, type Outcome, type Reading, testsOf } from "./outcome.js";

const MOST_NAMED = 20;

export interface OldFailure {
  test: TestResult;
  evidence: string;
  /** It never started, because its file could not be built or loaded. */
  unloaded: boolean;
}

/** Which of the wanted tests failed, or could not be built or loaded; and which did not run for no known reason. */
export function sortOldTests(wanted: TestResult[], crossed: Outcome, reading: Reading) {
  const owners = ownersAmong(reading.tests, "before");
  const failed = new Map(failedTests(crossed).map((test) => [identityOf(test), test]));
  const seen = new Set(testsOf(crossed).flatMap((test) => [identityOf(test), ...parentsOf(test)]));
  const failures: OldFailure[] = [];
  const unrun: TestResult[] = [];
  for (const test of wanted) {
    const ran = seen.has(identityOf(test));
    const cause = [identityOf(test), ...(ran ? [] : parentsOf(test))].map((each) => failed.get(each)).find(Boolean);
    const unbuilt = !ran && (!isGreen(crossed) || Boolean(crossed.report?.gaps.length));
    // A test that moved with its code cannot find that code from its old place.
    if (!ran && (owners(test)[0]?.kind === "moved" || !(cause || unbuilt))) unrun.push(test);
    else if (cause || unbuilt)
      failures.push({ test, unloaded: !ran, evidence: clip(cause?.message || crossed.output, 3000) });
  }
  return { failures, unrun };
}

const WHAT_CHANGED: Partial<Record<TestChange["kind"], string>> = {
  "expectations-changed": "the change altered the values that it expects",
  edited: "the change rewrote it",
  merged: "the change merged it into another",
};

export interface Circumstances {
  reading: Reading;
  lost: Loss[];
  /** The helper files from which assertions were removed. */
  weakenedHelpers: string[];
}

/** An old test that now fails blocks if it checks less than it did. Otherwise it is evidence for the judges. */
export function oldTestFindings(
  check: string,
  failures: OldFailure[],
  { reading, lost, weakenedHelpers }: Circumstances,
): Finding[] {
  const owners = ownersAmong(reading.tests, "before");
  const renamed = new Set(lost.map(({ test }) => identityOf(test)));
  const explain = ({ test, unloaded }: OldFailure): [what: string, blocking: boolean] => {
    const kinds = owners(test).map(({ kind }) => kind);
    if (kinds.includes("weakened")) return ["the change weakened it", true];
    if (renamed.has(identityOf(test)) && kinds[0] !== "expectations-changed") return ["it no longer runs", true];
    const edit = kinds[0] && WHAT_CHANGED[kinds[0]];
    if (edit) return [edit, false];
    if (unloaded) return ["its file does not build or load", false];
    if (weakenedHelpers.length > 0) return [`the change weakened ${weakenedHelpers.join(", ")}`, true];
    return ["its fixtures, snapshots or helpers changed", false];
  };
  const judged = failures.map((failure) => {
    const [{ test, evidence }, [what, blocking]] = [failure, explain(failure)];
    const words = `fails on the new code as the base had it, and ${what}`;
    return { test, found: about(test, `${check} old`, words, { blocking, evidence }) };
  });
  const evidence = judged.filter(({ found }) => !found.blocking);
  const rest = evidence.slice(MOST_NAMED).map(({ test }) => test);
  return [
    ...[...judged.filter(({ found }) => found.blocking), ...evidence.slice(0, MOST_NAMED)].map(({ found }) => found),
    ...aboutMany(rest, `${check} old`, `The new code fails ${plural(rest.length, "more test")} of the base`, false),
  ];
}

/** With no report, only the exit code and the output say what the base's tests make of the new code. */
export function unreportedFindings(check: string, crossed: Outcome, reading: Reading): Finding[] {
  if (isGreen(crossed)) return [];
  const weakened = reading.tests.find(
    ({ kind, before }) => kind === "weakened" && crossed.output.includes(before?.name ?? ""),
  );
  const named = weakened ? `, and the change weakened ${weakened.before?.name}` : "";
  const message = `Check "${check}" fails on the new code with the base's tests${named}`;
  return [finding({ gate: GATE, message, blocking: Boolean(weakened), evidence: clip(crossed.output, 4000) })];
}

/** A new test that passes on the old code does not show that the change does anything. */
export function newTestFindings(check: string, added: TestResult[], crossed: Outcome): Finding[] {
  const doubtful = new Set(surplus(added, testsOf(crossed, "passed")));
  const wrappers = new Set(testsOf(crossed).flatMap(parentsOf));
  const passing = added.filter((test) => !doubtful.has(test) && !wrappers.has(identityOf(test)));
  const rest = passing.slice(MOST_NAMED);
  const words = "is new, and already passes on the base's code";
  return [
    ...passing.slice(0, MOST_NAMED).map((test) => about(test, `${check} new`, words, { blocking: false })),
    ...aboutMany(rest, `${check} new`, `The base's code already passes ${plural(rest.length, "more new test")}`, false),
  ];
}
