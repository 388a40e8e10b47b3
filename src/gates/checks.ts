import { join } from "node:path";
import { JidokaError } from "../core/errors.js";
import { type Finding, finding } from "../core/findings.js";
import { matcher } from "../core/globs.js";
import { digest } from "../core/hash.js";
import type { CheckSettings } from "../core/settings.js";
import { clip } from "../core/text.js";
import { getFact, setFact } from "../ledger/store.js";
import { lock } from "../system/lock.js";
import type { Change, Snapshot } from "../workspace/trees.js";
import type { GateContext } from "./context.js";
import { runCheck } from "./run-check.js";
import type { TestChange } from "./tamper/read-tests.js";

const EVIDENCE_LIMIT = 24_000;
const CANNOT_START = [126, 127];

export interface CheckResult {
  name: string;
  command: string;
  status: "passed" | "failed" | "skipped";
  /** From the runner's own report. Null where there is none. */
  tests: { passed: number; failed: number; skipped: number } | null;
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

export interface Candidate {
  snapshot: Snapshot;
  changes: Change[];
  /** What reading the changed test files showed. */
  tests: TestChange[];
  /** What the guards have already named. */
  named: Finding[];
}

async function failuresOf(context: GateContext, check: CheckSettings, snapshot: Snapshot, label: string) {
  const { exitCode, timedOut, output, command } = await runCheck(context, check, snapshot, label);
  const how = timedOut ? "ran out of time" : `exited ${exitCode}`;
  const failure = finding({
    gate: "checks",
    message: `Check "${check.name}" failed: ${command} ${how}`,
    key: digest([check.name, how, output.replace(/[\d.]+ ?m?s\b|duration_ms:? [\d.]+/g, "")]),
    evidence: clip(output, EVIDENCE_LIMIT),
  });
  return { exitCode, findings: exitCode === 0 ? [] : [failure] };
}

/** A check's failures on the base, from the cache if any run has had them. */
async function onBase(context: GateContext, check: CheckSettings): Promise<Finding[]> {
  const { ledger, base, config, repository, stateFolder, signal } = context;
  const { setup, prepare, services, sandbox, copy } = config;
  const key = `base-${digest([repository.id, base.tree, check, setup, prepare, services, sandbox, copy])}`;
  using _once = await lock(join(stateFolder, "locks", key), signal);
  const known = await getFact<Finding[]>(ledger, key);
  if (known) return known;
  const { exitCode, findings } = await failuresOf(context, check, base, `${check.name}.base`);
  if (CANNOT_START.includes(exitCode)) {
    throw new JidokaError("check_cannot_start", {
      message: `Check "${check.name}" cannot start, even on the base:\n${clip(findings[0]?.evidence ?? "", 2000).trim()}`,
      next: "Install what it needs, or mend `setup` and `checks` in .jidoka/config.yaml.",
    });
  }
  await setFact(ledger, key, findings);
  return findings;
}

/** What is already red on the base. Throws a JidokaError if a check cannot start there. */
export async function baseFailures(context: GateContext, checks: CheckSettings[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const check of checks) findings.push(...(await onBase(context, check)));
  return findings;
}

/** Runs the checks, each on a clean copy of the candidate. Throws `SetupFailed`. */
export async function runChecks(context: GateContext, checks: CheckSettings[], candidate: Candidate): Promise<Checked> {
  const checked: Checked = { results: [], findings: [], evidence: [], missing: [] };
  for (const check of checks) {
    const result = { name: check.name, command: check.run, tests: null };
    const concerns = check.paths && matcher(check.paths);
    if (concerns && !candidate.changes.some(({ path }) => concerns(path))) {
      checked.results.push({ ...result, status: "skipped" });
      continue;
    }
    const { findings } = await failuresOf(context, check, candidate.snapshot, check.name);
    const inherited = new Set(findings.length > 0 ? (await onBase(context, check)).map(({ id }) => id) : []);
    const needsWaiver = "It fails in the same way on the base.";
    checked.findings.push(...findings.map((each) => (inherited.has(each.id) ? { ...each, needsWaiver } : each)));
    checked.results.push({ ...result, status: findings.length === 0 ? "passed" : "failed" });
  }
  return checked;
}
