import { realpathSync } from "node:fs";
import { join } from "node:path";
import { JidokaError } from "../core/errors.js";
import type { Finding } from "../core/findings.js";
import { matcher } from "../core/globs.js";
import { digest } from "../core/hash.js";
import type { CheckSettings } from "../core/settings.js";
import { clip, fenced } from "../core/text.js";
import { findProgram } from "../system/files.js";
import { stampsOfCopies } from "../workspace/copies.js";
import { fromRaw } from "../workspace/raw-path.js";
import type { Change, Snapshot } from "../workspace/trees.js";
import { repositoryFolder, SetupFailed } from "../workspace/workspaces.js";
import type { GateContext } from "./context.js";
import { applies, uncovered } from "./coverage.js";
import { failuresOf } from "./proof/failures.js";
import { cannotStart, isGreen, type Outcome, testsOf } from "./proof/outcome.js";
import { Outcomes } from "./proof/outcomes.js";
import { prove, type Proved, type Purpose, type Trial } from "./proof/prove.js";
import { runCheck } from "./run-check.js";
import type { TestChange } from "./tamper/read-tests.js";

/** Which tests a runner finds or skips depends on the toolchain. */
const TOOLCHAINS = ["node", "python3", "go", "cargo", "java"];

const NOTICES: Record<Purpose | "base", string> = {
  base: "on the base",
  "failed-again": "again, with only the tests that failed",
  again: "again, to tell a flaky test from a broken one",
  "old-tests": "with the base's tests on the new code",
  "new-tests": "with the new tests on the base's code",
};

export interface CheckResult {
  name: string;
  command: string;
  status: "passed" | "failed" | "skipped";
  /** From the runner's own report. Null where there is none. */
  tests: { passed: number; failed: number; skipped: number } | null;
  /** Tests that failed, and passed when run again. */
  flaky?: string[];
}

export interface Checked {
  results: CheckResult[];
  /** Failures that the base has too are marked `needsWaiver`. */
  findings: Finding[];
  /** Facts for the judges and the receipt. */
  evidence: string[];
  /** Proof that could not be had. */
  missing: string[];
}

export interface Candidate extends Pick<Trial, "joins"> {
  snapshot: Snapshot;
  changes: Change[];
  /** What reading the changed test files showed. */
  tests: TestChange[];
  /** What the guards have already named. */
  named: Finding[];
}

const outcomesOf = ({ stateFolder, repository }: GateContext): Outcomes =>
  new Outcomes(join(repositoryFolder(stateFolder, repository), "outcomes"), join(stateFolder, "locks"));

function keyOf({ config, repository, sandbox }: GateContext, check: CheckSettings, { tree }: Snapshot): string {
  const programs = TOOLCHAINS.map((name) => findProgram(name, repository.env)).map((at) => at && realpathSync(at));
  const { setup, prepare, services } = config;
  const copy = stampsOfCopies(repository.copies, config.copy);
  return digest(
    [repository.id, tree, check, setup, prepare, services, copy, config.sandbox, sandbox.type, programs],
    32,
  );
}

const onBase = (context: GateContext, check: CheckSettings): Promise<Outcome> =>
  outcomesOf(context).once(keyOf(context, check, context.base), context.signal, () => {
    context.notice(`Running ${check.name} ${NOTICES.base}`);
    return runCheck(context, check, context.base, `${check.name}.base`);
  });

function refuseIfCannotStart(check: CheckSettings, base: Outcome): void {
  if (!cannotStart(base)) return;
  throw new JidokaError("check_cannot_start", {
    message: `Check "${check.name}" cannot start, even on the base:\n${clip(base.output, 2000).trim()}`,
    next: "Install what it needs, or mend `setup` and `checks` in .jidoka/config.yaml.",
  });
}

/** Whether a check's `paths`, if it has any, match a file in this tree. */
async function hasSubject({ repository }: GateContext, { paths }: CheckSettings, { tree }: Snapshot): Promise<boolean> {
  return !paths || [...(await repository.listing(tree)).files.keys()].map(fromRaw).some(matcher(paths));
}

/** What is already red on the base. Throws a JidokaError if a check cannot start there. */
export async function baseFailures(context: GateContext, checks: CheckSettings[]): Promise<Finding[]> {
  if (context.standIns) return [];
  const findings: Finding[][] = [];
  for (const check of checks.filter(({ ofTask }) => !ofTask)) {
    if (!(await hasSubject(context, check, context.base))) continue;
    const outcome = await onBase(context, check);
    refuseIfCannotStart(check, outcome);
    if (!isGreen(outcome)) findings.push(failuresOf(check, outcome));
  }
  return findings.flat();
}

/** The candidate was set up, so a tree that cannot be costs a proof and does not end the run. */
function unlessSetupFails(error: unknown): undefined {
  if (!(error instanceof SetupFailed)) throw error;
  return undefined;
}

async function proveCheck(context: GateContext, check: CheckSettings, candidate: Candidate): Promise<Proved> {
  const { repository, base, folder, notice } = context;
  const { snapshot, changes, tests, named, joins } = candidate;
  const outcome = context.standIns?.check(check);
  if (outcome) return { outcome, base: undefined, findings: failuresOf(check, outcome), flaky: [], missing: [] };
  const first = await runCheck(context, check, snapshot, check.name);
  if (cannotStart(first) && !check.ofTask) refuseIfCannotStart(check, await onBase(context, check));
  const proved = await prove(first, {
    check,
    repository,
    base,
    folder,
    changes,
    joins,
    candidate: snapshot,
    reading: { tests, findings: named },
    async onBase() {
      if (!check.ofTask) return onBase(context, check).catch(unlessSetupFails);
      return isGreen(first) ? onBase(context, check).catch(unlessSetupFails) : undefined;
    },
    run(tree, purpose, only) {
      notice(`Running ${check.name} ${NOTICES[purpose]}`);
      return runCheck(context, check, tree, `${check.name}.${purpose}`, only).catch(unlessSetupFails);
    },
  });
  // This tree may be the next change's base.
  if (isGreen(proved.outcome) && (proved.base || joins))
    outcomesOf(context).keep(keyOf(context, check, snapshot), proved.outcome);
  return proved;
}

function countsOf(outcome: Outcome): CheckResult["tests"] {
  const count = (status: "passed" | "failed" | "skipped") => testsOf(outcome, status).length;
  return outcome.report ? { passed: count("passed"), failed: count("failed"), skipped: count("skipped") } : null;
}

const asEvidence = ({ message, path, evidence }: Finding): string =>
  `${message}${path ? ` (${path})` : ""}.${evidence ? `\n${fenced(clip(evidence, 1500))}` : ""}`;

/** Runs the checks, each on a clean copy of the candidate, and compares them with the base. Throws `SetupFailed`. */
export async function runChecks(context: GateContext, checks: CheckSettings[], candidate: Candidate): Promise<Checked> {
  const checked: Checked = { results: [], findings: [], evidence: [], missing: [] };
  for (const check of checks) {
    const result = { name: check.name, command: check.run };
    if (!applies(check, candidate.changes)) {
      checked.results.push({ ...result, status: "skipped", tests: null });
      if (!(await hasSubject(context, check, candidate.snapshot)))
        checked.missing.push(`Check "${check.name}": its paths match no file, counted from the repository's top`);
      continue;
    }
    const { outcome, findings, flaky, missing } = await proveCheck(context, check, candidate);
    const status = isGreen(outcome) ? "passed" : "failed";
    checked.results.push({ ...result, status, tests: countsOf(outcome), ...(flaky.length > 0 && { flaky }) });
    checked.findings = checked.findings.concat(findings);
    checked.evidence.push(...findings.filter((each) => !each.blocking).map(asEvidence));
    checked.missing.push(...missing.map((text) => `Check "${check.name}": ${text}`));
  }
  if (checked.results.every(({ status }) => status === "skipped"))
    checked.missing.push("No check was run, since the change lies outside the paths of each");
  if (![...checks, ...context.config.checks].some((check) => applies(check, candidate.changes)))
    checked.findings.push(...uncovered(candidate.changes));
  return checked;
}
