import { posix } from "node:path";
import { type Finding, finding } from "../../core/findings.js";
import { digest } from "../../core/hash.js";
import type { CheckSettings } from "../../core/settings.js";
import { clip, headline } from "../../core/text.js";
import { identityOf, labelOf, parentsOf, type TestResult } from "../reports/report.js";
import { diagnosticsIn, hasNewTrouble, steady, symptomsIn } from "./diagnostics.js";
import { isGreen, type Outcome, testsOf } from "./outcome.js";

type Check = Pick<CheckSettings, "name" | "cwd">;

const GATE = "checks";
const INHERITED = "The base fails in the same way.";
/** Every failure is named, and the first few are shown. */
const MOST_SHOWN = 30;
const OUTPUT_LIMIT = 24_000;

/** Numbers the repeats of a key, so that one more of a known failure is a new one. */
function numbering(): (key: string) => string {
  const seen = new Map<string, number>();
  return (key) => `${key} ${seen.set(key, (seen.get(key) ?? 0) + 1).get(key)}`;
}

/** The failed tests, without those that failed only because a subtest did. */
export function failedTests(outcome: Outcome | undefined): TestResult[] {
  const failed = testsOf(outcome, "failed");
  const parents = new Set(failed.flatMap(parentsOf));
  return failed.filter((test) => !parents.has(identityOf(test)));
}

function ofTests(check: Check, outcome: Outcome): Finding[] {
  const numbered = numbering();
  const hidden = isGreen(outcome);
  return failedTests(outcome).map((test, index) => {
    const label = labelOf(test);
    const shown = [
      index < MOST_SHOWN && clip(test.message ?? "", 3000),
      index === 0 && `The check's output:\n${clip(outcome.output, OUTPUT_LIMIT)}`,
    ];
    const fails = `${test.path.length > 0 ? "Test" : "Test file"} ${label} fails`;
    return finding({
      gate: GATE,
      path: test.file,
      test: label,
      key: numbered(`${check.name} ${hidden} ${identityOf(test)}`),
      message: hidden ? `${fails}, although check "${check.name}" exits 0` : `${fails} in check "${check.name}"`,
      evidence: shown.filter(Boolean).join("\n\n") || undefined,
    });
  });
}

function ofDiagnostics(check: Check, output: string): Finding[] {
  const numbered = numbering();
  return diagnosticsIn(output).map(({ path: printed, line, message }) => {
    const path = posix.isAbsolute(printed) ? printed : posix.join(check.cwd ?? ".", printed);
    const key = numbered(`${check.name} ${path} ${steady(message)}`);
    return finding({ gate: GATE, path, line, key, message: `Check "${check.name}" failed: ${headline(message, 300)}` });
  });
}

function ofWhole(check: Check, { command, exitCode, timedOut, output }: Outcome): Finding {
  return finding({
    gate: GATE,
    key: `${check.name} ${timedOut ? "timeout" : digest([exitCode, symptomsIn(output)])}`,
    message: `Check "${check.name}" failed: ${headline(command, 200)} ${timedOut ? "ran out of time" : `exited ${exitCode}`}`,
    evidence: clip(output, OUTPUT_LIMIT),
  });
}

/** One finding for each failed test, or else for each error of a compiler or linter, or else for the whole check. */
export function failuresOf(check: Check, outcome: Outcome): Finding[] {
  const tests = ofTests(check, outcome);
  if (outcome.timedOut) return [...tests, ofWhole(check, outcome)];
  if (tests.length > 0 || isGreen(outcome)) return tests;
  const [first, ...others] = ofDiagnostics(check, outcome.output);
  return first ? [{ ...first, evidence: clip(outcome.output, OUTPUT_LIMIT) }, ...others] : [ofWhole(check, outcome)];
}

/** What else went wrong in a check whose named failures the base has too. */
function besideKnown(check: Check, outcome: Outcome, base: Outcome): Finding[] {
  if (failedTests(outcome).length > 0) {
    const known = new Set(ofDiagnostics(check, base.output).map(({ id }) => id));
    return ofDiagnostics(check, outcome.output).filter(
      ({ id, message }) => !known.has(id) && /\berror\b/.test(message),
    );
  }
  return hasNewTrouble(outcome.output, base.output) ? [ofWhole(check, outcome)] : [];
}

/** The failures of a candidate, with those that it inherited marked as needing a waiver. */
export function failuresAgainst(check: Check, outcome: Outcome, base: Outcome | undefined): Finding[] {
  const failures = failuresOf(check, outcome);
  if (!base || failures.length === 0) return failures;
  const known = new Set(failuresOf(check, base).map(({ id }) => id));
  const introduced = (each: Finding): Finding => ({ ...each, introduced: true });
  // A project whose check lets these failures pass did so before.
  if (isGreen(outcome)) return failures.filter(({ id }) => !known.has(id)).map(introduced);
  const marked = failures.map((each) => (known.has(each.id) ? { ...each, needsWaiver: INHERITED } : introduced(each)));
  if (marked.some((each) => each.introduced)) return marked;
  return [...marked, ...besideKnown(check, outcome, base).map(introduced)];
}
