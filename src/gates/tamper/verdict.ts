import { featuresIn, union } from "./features.js";
import type { Test } from "./inventory.js";
import type { Mark, Stop } from "./languages/declared.js";
import { contains, field, isFunction, isString, parts, spelling, tokens, unwrap, type Syntax } from "./syntax.js";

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

const ABOUT_THROWING = /throw|catch|panic|is_err|unwrap_err|expect_err|Err\b|thrown|Exception/i;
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
  const expected = throws(old) || old.code.some((node) => ABOUT_THROWING.test(node.text));
  const rewritten = expected && (throws(old) || old.fingerprint !== next.fingerprint);
  return rewritten ? undefined : next.marks.find((mark) => mark.stop === "expect-throw");
}

/** Whether the new test calls something new that cannot be seen, which may be where its assertions went. */
const delegates = (old: Test, next: Test): boolean =>
  [...next.profile.unseenCalls].some((name) => !INERT.test(name) && !old.profile.unseenCalls.has(name));

/** Judges a test that lives on. `elsewhere` tells whether a name or value is in a test that the change added. */
export function judge(old: Test, next: Test, merged: boolean, elsewhere: (feature: string) => boolean): Verdict {
  const stop = newStop(old, next);
  if (stop) {
    const words = STOPPED[stop.stop] + (stop.always ? "" : " under a condition");
    return { kind: "disabled", fault: { words, blocking: true, at: stop.at } };
  }
  if (next.cases?.length === 0 && old.cases?.length !== 0 && next.tables.length > 0)
    return { kind: "disabled", fault: { words: "was left with no cases", blocking: true } };
  const emptied = checksOf(old, 0) > 0 ? checksOf(next, 0) === 0 : callsAny(old) && !callsAny(next);
  if (emptied && !delegates(old, next))
    return { kind: "weakened", fault: { words: "was emptied of assertions", blocking: true } };
  if (merged) return { kind: "merged" };

  const weakened = (how: string): Verdict => ({
    kind: "weakened",
    fault: { words: `was weakened: ${how}`, blocking: false },
  });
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

const operandsOf = (test: Test): Syntax[] => test.profile.assertions.flatMap((each) => each.operands);

const spelledCases = new WeakMap<Syntax[], string>();

function casesOf({ cases }: Test): string {
  if (!cases) return "";
  const spelled = spelledCases.get(cases) ?? cases.map(spelling).join("\n");
  spelledCases.set(cases, spelled);
  return spelled;
}

function missing(before: Syntax[], after: Syntax[]): Syntax[] {
  const kept = new Set(after.map(spelling));
  return before.filter((node) => !kept.has(spelling(node)));
}

const EXPECTED = /^["']?(want|expect|exp$|out$|output|result$)/i;

const isData = (node: Syntax): boolean =>
  !contains(node, (each) => isFunction(each) || (/call|invocation/.test(each.type) && !/^vec!/.test(each.text))) &&
  (isString(node) || node.type !== "identifier") &&
  !/member|attribute|selector|field_|subscript/.test(node.type) &&
  !(node.type === "tokens" && node.children.some((each) => each.text.startsWith("(")));

/** The test's code with its expected values blanked out. */
function shapeOf(test: Test): string {
  const lastCells = (test.cases ?? []).flatMap((row) => {
    const cells = parts(unwrap(row));
    return cells.length > 1 && !cells.some((cell) => /pair|keyed/.test(cell.type)) ? cells.slice(-1) : [];
  });
  const expected = new Set([...operandsOf(test), ...lastCells].filter(isData));
  const inMacros = new Set([...expected].flatMap((node) => (node.type === "tokens" ? node.children : [])));
  const isNamed = (node: Syntax) =>
    /^(value|right)$/.test(node.role ?? "") &&
    EXPECTED.test(field(node.parent, "key", "name", "left", "pattern")?.text ?? "");
  const mask = (node: Syntax) => expected.has(node) || inMacros.has(node) || (isNamed(node) && isData(node));
  return [...test.code, ...(test.cases ?? [])].map((node) => tokens(node, mask).join(" ")).join("\n");
}
