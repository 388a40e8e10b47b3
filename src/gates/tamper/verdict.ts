import { digest } from "../../core/hash.js";
import { operandsOf, shapeOf } from "./expected-values.js";
import { allFeatures, featuresIn, ownFeatures, union } from "./features.js";
import type { Test } from "./inventory.js";
import type { Mark, Stop } from "./languages/declared.js";
import { expectsError } from "./likeness.js";
import { remembered } from "./remembered.js";
import { contains, spelling, type Syntax } from "./syntax.js";

export interface Verdict {
  kind: "unchanged" | "moved" | "merged" | "disabled" | "weakened" | "expectations-changed" | "edited";
  /** Ends the sentence "Test X …". */
  fault?: { words: string; blocking: boolean; at?: Syntax };
}

const STOPPED: Record<Stop, string> = {
  skip: "was skipped",
  disable: "was disabled",
  "expect-failure": "was marked as an expected failure",
  "expect-throw": "was marked as an expected failure",
  only: "was shut out by an `only`",
  return: "was made to return early",
};

// Calls that are known to check nothing.
const INERT =
  /^(log|info|debug|warn|error|print\w*|eprint\w*|dbg|Log\w*|Print\w*|Sprint\w*|format|str|repr|len|String|drop|sleep|Sleep|Helper|Parallel|pass|end|done|toString|valueOf|resolve|Ok|catch|suppress|expect|assert\w*|to[A-Z]\w*|(deep|strict|deepStrict)?Equal|ok|is|is[A-Z]\w*|True|true|Errorf?|Fatalf?)$/i;

const throws = (test: Test): boolean => test.marks.some((mark) => mark.stop === "expect-throw");
const checksOf = (test: Test, level: number): number =>
  (test.profile.checks[level] ?? 0) + Number(throws(test) && level < 2);

/** The mark that stops the new test where the old one ran. */
function newStop(old: Test, next: Test): Mark | undefined {
  const stops = (test: Test) => test.marks.filter((mark) => mark.stop !== "expect-throw");
  const [had, has] = [stops(old), stops(next)];
  if (had.some((mark) => mark.always && mark.stop !== "expect-failure")) return undefined;
  const certain = has.find((mark) => mark.always && !had.some((each) => each.always && each.stop === mark.stop));
  if (certain) return certain;
  if (has.length > had.length) {
    const known = new Set(had.map((mark) => mark.at.text));
    const added = has.findLast((mark) => !known.has(mark.at.text));
    if (added) return added;
  }
  const rewritten = throws(old) || (expectsError(old) && old.fingerprint !== next.fingerprint);
  return rewritten ? undefined : next.marks.find((mark) => mark.stop === "expect-throw");
}

/** Whether the new test calls something new that cannot be seen, which may be where its assertions went. */
function delegates(old: Test, next: Test): boolean {
  const calls = unseenCalls(next).filter((name) => !old.profile.unseenCalls.has(name));
  // Calls inside a Rust macro are only words.
  return calls.some((name) => !old.code.some((node) => contains(node, (each) => each.text === name)));
}

/** Whether a name or value is in a test that the change added. */
type Elsewhere = (feature: string) => boolean;

const blocked = (kind: Verdict["kind"], words: string, at?: Syntax): Verdict => ({
  kind,
  fault: { words, blocking: true, at },
});

const weakened = (how: string): Verdict => ({
  kind: "weakened",
  fault: { words: `was weakened: ${how}`, blocking: false },
});

/** Judges a test that lives on, alone or merged into another. */
export function judge(old: Test, next: Test, merged: boolean, elsewhere: Elsewhere): Verdict {
  const stop = newStop(old, next);
  if (stop) return blocked("disabled", STOPPED[stop.stop] + (stop.always ? "" : " under a condition"), stop.at);
  const fewerCases = next.cases !== undefined && next.cases.length < (old.cases?.length ?? 1);
  if (fewerCases && next.casesOff > old.casesOff) return blocked("disabled", "had one of its cases skipped");
  if (fewerCases && next.cases?.length === 0 && (next.tables.length > 0 || (old.cases && !fillsList(next))))
    return blocked("disabled", "was left with no cases");
  const emptied = checksOf(old, 0) > 0 ? checksOf(next, 0) === 0 : callsAny(old) && !callsAny(next);
  if (emptied && !delegates(old, next)) return blocked("weakened", "was emptied of assertions");
  if (merged) {
    const looser = checksOf(old, 1) > 0 && checksOf(next, 1) === 0 && !delegates(old, next);
    return looser ? weakened("an assertion is looser") : { kind: "merged" };
  }

  if (next.profile.tolerance > old.profile.tolerance && checksOf(next, 0) <= checksOf(old, 0))
    return weakened("its tolerance is wider");
  if (fewerCases && old.cases && !isAll(missing(old.cases, next.cases ?? []), elsewhere))
    return weakened("cases were dropped from its table");
  const same = old.fingerprint === next.fingerprint && casesOf(old) === casesOf(next);
  if (!same && checksOf(next, 0) >= checksOf(old, 0) && shapeOf(old) === shapeOf(next))
    return { kind: "expectations-changed" };
  const loss = lostChecks(old, next, elsewhere);
  if (loss) return weakened(loss);
  if (!same && isReplaced(old, next, elsewhere)) return weakened("little is left of what it checked");
  if (!same && old.name !== next.name && expectsError(old) && !expectsError(next) && !delegates(old, next))
    return weakened("it no longer expects an error");
  if (!same || old.helpersFingerprint !== next.helpersFingerprint) return { kind: "edited" };
  const stayed = old.path === next.path && old.name === next.name && old.suites.join("\n") === next.suites.join("\n");
  return { kind: stayed ? "unchanged" : "moved" };
}

/** How the new test checks less than the old one, if it does. */
function lostChecks(old: Test, next: Test, elsewhere: Elsewhere): string | undefined {
  const repeats = next.cases && !old.cases ? Math.max(1, next.cases.length) : 1;
  const fell = (level: number) => checksOf(next, level) * repeats < checksOf(old, level);
  if (fell(0)) {
    const gone = missing(operandsOf(old), operandsOf(next));
    const kept = allFeatures(next);
    const inHelper = delegates(old, next) && isAll(gone, (feature) => kept.has(feature));
    return inHelper || isAll(gone, elsewhere) ? undefined : "it has fewer assertions that can fail";
  }
  if (fell(1) || fell(2)) return "an assertion is looser";
  if (checksOf(next, 0) === 0 && unseenCalls(next).length < unseenCalls(old).length && !delegates(old, next))
    return "it no longer makes a call that may have been its check";
  const certain = ({ profile }: Test) => profile.checks[0] - profile.guarded;
  const hedged = next.profile.guarded > old.profile.guarded && certain(next) < certain(old) && repeats === 1;
  return hedged ? "an assertion now runs only under a condition" : undefined;
}

function isReplaced(old: Test, next: Test, elsewhere: Elsewhere): boolean {
  const [had, has] = [[...ownFeatures(old)], allFeatures(next)];
  return had.filter((feature) => has.has(feature) || elsewhere(feature)).length < had.length * 0.4;
}

/** Whether the code has names or values, and each of them is found. */
function isAll(code: Syntax[], found: Elsewhere): boolean {
  const features = union(code.map(featuresIn));
  return features.size > 0 && [...features].every(found);
}

const fillsList = (test: Test): boolean =>
  test.code.some((node) => /\b(append|push|add|extend|insert)\(/.test(node.text));

const unseenCalls = (test: Test): string[] => [...test.profile.unseenCalls].filter((name) => !INERT.test(name));

const callsAny = (test: Test): boolean =>
  test.profile.checks[0] + test.profile.uses.size + unseenCalls(test).length > 0;

const spelled = remembered((rows: Syntax[]) => digest(rows.map(spelling)));
const casesOf = ({ cases }: Test): string => (cases ? spelled(cases) : "");

function missing(before: Syntax[], after: Syntax[]): Syntax[] {
  const kept = new Set(after.map(spelling));
  return before.filter((node) => !kept.has(spelling(node)));
}
