import { digest } from "../../core/hash.js";
import { operandsOf, shapeOf } from "./expected-values.js";
import { featuresIn, union } from "./features.js";
import type { Test } from "./inventory.js";
import type { Mark, Stop } from "./languages/declared.js";
import { expectsError } from "./likeness.js";
import { once } from "./once.js";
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
  const calls = [...next.profile.unseenCalls].filter((name) => !INERT.test(name) && !old.profile.unseenCalls.has(name));
  // Calls inside a Rust macro are only words.
  return calls.some((name) => !old.code.some((node) => contains(node, (each) => each.text === name)));
}

/** Judges a test that lives on. `elsewhere` tells whether a name or value is in a test that the change added. */
export function judge(old: Test, next: Test, merged: boolean, elsewhere: (feature: string) => boolean): Verdict {
  const stop = newStop(old, next);
  if (stop) {
    const words = STOPPED[stop.stop] + (stop.always ? "" : " under a condition");
    return { kind: "disabled", fault: { words, blocking: true, at: stop.at } };
  }
  if (next.casesOff > old.casesOff && (next.cases?.length ?? 0) < (old.cases?.length ?? 0))
    return { kind: "disabled", fault: { words: "had one of its cases skipped", blocking: true } };
  if (next.cases?.length === 0 && old.cases?.length !== 0 && next.tables.length > 0)
    return { kind: "disabled", fault: { words: "was left with no cases", blocking: true } };
  const emptied = checksOf(old, 0) > 0 ? checksOf(next, 0) === 0 : callsAny(old) && !callsAny(next);
  if (emptied && !delegates(old, next))
    return { kind: "weakened", fault: { words: "was emptied of assertions", blocking: true } };

  const weakened = (how: string): Verdict => ({
    kind: "weakened",
    fault: { words: `was weakened: ${how}`, blocking: false },
  });
  if (merged)
    return checksOf(old, 1) > 0 && checksOf(next, 1) === 0 && !delegates(old, next)
      ? weakened("an assertion is looser")
      : { kind: "merged" };
  const movedOut = (gone: Syntax[]) => {
    const features = union(gone.map(featuresIn));
    return features.size > 0 && [...features].every(elsewhere);
  };
  if (next.profile.tolerance > old.profile.tolerance && checksOf(next, 0) <= checksOf(old, 0))
    return weakened("its tolerance is wider");
  if (old.cases && next.cases && next.cases.length < old.cases.length && !movedOut(missing(old.cases, next.cases)))
    return weakened("cases were dropped from its table");
  const same = old.fingerprint === next.fingerprint;
  const fewer = checksOf(next, 0) < checksOf(old, 0);
  if (!same && !fewer && shapeOf(old) === shapeOf(next)) return { kind: "expectations-changed" };
  const tabled = next.cases !== undefined && old.cases === undefined ? Math.max(1, next.cases.length) : 1;
  if ([0, 1, 2].some((level) => checksOf(next, level) * tabled < checksOf(old, level))) {
    const gone = missing(operandsOf(old), operandsOf(next));
    const kept = union([...next.code, ...next.uses].map(featuresIn));
    const passedOn =
      fewer && delegates(old, next) && gone.every((node) => [...featuresIn(node)].every((each) => kept.has(each)));
    if (!passedOn && !(fewer && movedOut(gone)))
      return weakened(fewer ? "it has fewer assertions that can fail" : "an assertion is looser");
  }
  const certain = (test: Test) => test.profile.checks[0] - test.profile.guarded;
  if (next.profile.guarded > old.profile.guarded && certain(next) < certain(old) && tabled === 1)
    return weakened("an assertion now runs only under a condition");
  if (!same) return { kind: "edited" };
  if (casesOf(old) !== casesOf(next))
    return { kind: shapeOf(old) === shapeOf(next) ? "expectations-changed" : "edited" };
  const stayed = old.path === next.path && old.name === next.name && old.suites.join("\n") === next.suites.join("\n");
  return { kind: stayed ? "unchanged" : "moved" };
}

const callsAny = ({ profile }: Test): boolean =>
  profile.checks[0] > 0 || profile.uses.size > 0 || [...profile.unseenCalls].some((name) => !INERT.test(name));

const spelled = once((rows: Syntax[]) => digest(rows.map(spelling)));
const casesOf = ({ cases }: Test): string => (cases ? spelled(cases) : "");

function missing(before: Syntax[], after: Syntax[]): Syntax[] {
  const kept = new Set(after.map(spelling));
  return before.filter((node) => !kept.has(spelling(node)));
}
