import type { Finding } from "../../core/findings.js";
import type { CheckSettings } from "../../core/settings.js";
import { plural } from "../../core/text.js";
import type { Repository } from "../../workspace/repository.js";
import type { Change, Snapshot } from "../../workspace/trees.js";
import { identityOf, labelOf, type TestResult } from "../reports/report.js";
import { canSelect } from "../reports/selection.js";
import { isTestSupport } from "../tamper/test-files.js";
import { type Comparison, compareRuns, executed, type Loss, surplus } from "./compare.js";
import { concernedTests, helpersThatCheckLess } from "./concerned.js";
import { newTestFindings, oldTestFindings, sortOldTests, unreportedFindings } from "./cross-run.js";
import { crossTree } from "./cross-tree.js";
import { steady } from "./diagnostics.js";
import { failedTests, failuresAgainst } from "./failures.js";
import { settleFlakiness } from "./flaky.js";
import { ownersAmong } from "./link.js";
import { lossFindings, namedBy, reportFindings } from "./losses.js";
import { mayReport } from "./may-report.js";
import { isGreen, type Outcome, type Reading, testsOf } from "./outcome.js";

export type Purpose = "failed-again" | "again" | "old-tests" | "new-tests";

/** One check of one change, and the means to run it. */
export interface Trial {
  check: CheckSettings;
  repository: Repository;
  base: Snapshot;
  candidate: Snapshot;
  changes: Change[];
  reading: Reading;
  /**
   * Set where the candidate only merges this many changes that have each been proved. Their tests are not cross-run
   * again, and a failure is run again only for a single change: a batch is split instead.
   */
  joins?: number;
  /** For scratch files. */
  folder: string;
  /** Runs the check on a clean copy. Undefined if that tree cannot be set up. */
  run(snapshot: Snapshot, purpose: Purpose, only?: TestResult[]): Promise<Outcome | undefined>;
  /** The base's outcome, from the cache if it is there. Undefined if the base cannot be set up. */
  onBase(): Promise<Outcome | undefined>;
}

export interface Proved {
  /** The run that counts, which after a flaky test is the second. */
  outcome: Outcome;
  base: Outcome | undefined;
  findings: Finding[];
  flaky: string[];
  /** Each proof that could not be had, and why. */
  missing: string[];
}

const NOT_TESTS = /lint|type|format|style|build|tsc|clippy|vet|ruff|mypy/i;

/** More names than this would not fit on a runner's command line. */
const MOST_SELECTED = 500;

const selectable = (tests: TestResult[]) =>
  tests.length > 0 && tests.length <= MOST_SELECTED && tests.every(canSelect) ? tests : undefined;

/** Whether the base failed before it reached a test that the change edited, as when the code to test was yet to come. */
function editsUnreachedTests({ tests }: Reading, base: Outcome | undefined): boolean {
  if (!base || isGreen(base)) return false;
  const reached = new Set(testsOf(base).flatMap(ownersAmong(tests, "before")));
  return tests.some((change) => change.before && change.after && change.kind !== "unchanged" && !reached.has(change));
}

/** Runs the base's tests on the new code: only those that the change could have bent. Gives the tests that ran. */
async function crossOld(trial: Trial, proved: Proved, { lost }: Comparison): Promise<TestResult[]> {
  const { check, repository, base, candidate, changes, reading } = trial;
  const [isNamed, owners] = [namedBy(reading), ownersAmong(reading.tests, "before")];
  const gone = lost.flatMap(({ test, how }) => (how === "renamed" ? [] : [test]));
  const reported = new Set([...gone, ...testsOf(proved.outcome, "failed")].map(identityOf));
  const isOpen = (test: TestResult) => !reported.has(identityOf(test)) && !isNamed(owners(test)[0], test);
  const trees = { before: base.tree, after: candidate.tree };
  const sides = { git: repository.git, trees, changes, tests: reading.tests };
  const wanted = (await concernedTests(sides, executed(testsOf(proved.base)))).filter(isOpen);
  const whole = proved.outcome.report
    ? editsUnreachedTests(reading, proved.base)
    : !NOT_TESTS.test(check.name) && changes.some(({ path, before }) => before && isTestSupport(path));
  if (wanted.length === 0 && !whole) return [];

  const tree = await crossTree(repository, candidate, changes, "before", trial.folder);
  if (tree.tree === candidate.tree) return [];
  const only = whole ? undefined : selectable(wanted);
  const crossed = (tree.tree === base.tree && proved.base) || (await trial.run(tree, "old-tests", only));
  if (!crossed) proved.missing.push("setup fails with the base's tests, so they were not run on the new code");
  else if (!proved.outcome.report) proved.findings.push(...unreportedFindings(check.name, crossed, reading));
  else {
    const unforeseen = surplus(failedTests(crossed), testsOf(proved.base)).filter(isOpen);
    const { failures, unrun } = sortOldTests([...wanted, ...unforeseen], crossed, reading);
    const weakenedHelpers = failures.length > 0 ? await helpersThatCheckLess(sides) : [];
    proved.findings = proved.findings.concat(oldTestFindings(check.name, failures, { reading, lost, weakenedHelpers }));
    if (unrun.length > 0)
      proved.missing.push(`${plural(unrun.length, "test")} of the base could not be run on the new code`);
  }
  return executed(testsOf(crossed));
}

/** JUnit XML and TAP give no hint of which test became which, so a rename is believed only if the old test still runs. */
function confirmRenames(lost: Loss[], ranOnNewCode: TestResult[]): Loss[] {
  const ran = new Set(ranOnNewCode.map(identityOf));
  const believed = (test: TestResult) =>
    canSelect(test) || ran.has(identityOf(test)) || steady(labelOf(test)) !== labelOf(test);
  return lost.map((loss) => (loss.how === "renamed" && !believed(loss.test) ? { ...loss, how: "gone" } : loss));
}

/** Runs the new tests on the old code. */
async function crossNew(trial: Trial, proved: Proved, comparison: Comparison): Promise<void> {
  const { check, repository, base, candidate, reading } = trial;
  // A red base may have stopped before old tests, which then only look new.
  const [owners, complete] = [ownersAmong(reading.tests, "after"), proved.base && isGreen(proved.base)];
  const added = comparison.added.filter((test) => complete || owners(test).length > 0);
  if (added.length === 0) return;
  const tree = await crossTree(repository, base, trial.changes, "after", trial.folder);
  if (tree.tree === base.tree) return;
  const crossed = tree.tree === candidate.tree ? proved.outcome : await trial.run(tree, "new-tests", selectable(added));
  if (!crossed) return void proved.missing.push("setup fails on the base, so the new tests were not run on its code");
  proved.findings.push(...newTestFindings(check.name, added, crossed));
}

function missingProof(outcome: Outcome, base: Outcome | undefined): string[] {
  if (!outcome.report)
    return ["no runner reported its tests, so they were not compared with the base's (if it has tests, set `report`)"];
  const unfinished = [...new Set(base?.report?.gaps)].map((gap) => `the base's report is truncated: ${gap}`);
  return base?.report ? unfinished : ["the base has no report to compare the tests with"];
}

/** Works out what one run of a check on the candidate proves, and runs whatever else that takes. */
export async function prove(first: Outcome, trial: Trial): Promise<Proved> {
  const { check, repository, candidate, changes, reading, joins = 0 } = trial;
  const needsBase = first.report || !isGreen(first) || (await mayReport(repository, trial.base, check));
  const base = candidate.tree === trial.base.tree ? first : needsBase ? await trial.onBase() : undefined;
  const { outcome, findings: notes } = await settleFlakiness(check.name, first, base, async (only) =>
    joins > 1 ? undefined : trial.run(candidate, only ? "failed-again" : "again", only),
  );
  const failures = failuresAgainst(check, outcome, base);
  const flaky = outcome === first ? [] : notes.flatMap(({ test }) => test ?? []);
  const proved = { outcome, base, flaky, findings: [...failures, ...notes], missing: missingProof(outcome, base) };

  const broken = !isGreen(outcome) && failures.some((each) => !each.needsWaiver);
  if (base && !broken) proved.findings.push(...reportFindings(check.name, base, outcome));
  if (!outcome.report && (broken || base?.report)) return proved;

  const removed = new Set(changes.flatMap(({ path, after }) => (after ? [] : [path])));
  const comparison = compareRuns(testsOf(base), testsOf(outcome), reading.tests, (file) => removed.has(file));
  const isNamed = namedBy(reading);
  const unnamed = comparison.lost.filter(({ test, change }) => !isNamed(change, test));
  const lost =
    joins > 0
      ? unnamed.filter(({ how }) => how !== "renamed")
      : confirmRenames(unnamed, broken ? [] : await crossOld(trial, proved, comparison));
  proved.findings.push(...lossFindings(check.name, lost, outcome, broken));
  if (joins > 0) proved.missing.push("tests were cross-run in each change by itself, and not again in this merge");
  else if (!broken) await crossNew(trial, proved, comparison);
  else if (reading.tests.length > 0) proved.missing.push("it fails, so no tests were cross-run");
  // Tests that share a name give one finding.
  return { ...proved, findings: [...new Map(proved.findings.map((each) => [each.id, each])).values()] };
}
