import { ciVerdict } from "../core/delivery.js";
import { finding } from "../core/findings.js";
import { digest } from "../core/hash.js";
import { faults } from "../core/report.js";
import { clip, plural } from "../core/text.js";
import type { CiCheck } from "../forge/forge.js";
import type { Execution } from "../phases/execution.js";
import type { Phase } from "../phases/phase.js";
import { advance, deliveryOf, forgeOf, keepWaiting, park, policyOf, runStep, type StepState } from "./step.js";
import { lookAtPull, moved, type Watching } from "./watch.js";

const LOGS_FETCHED = 5;
const LOG_LIMIT = 24_000;

async function redFindings(checks: CiCheck[]) {
  const findings = [];
  for (const [at, { name, evidence }] of checks.filter(({ state }) => state === "failed").entries()) {
    const log = at < LOGS_FETCHED ? clip(await evidence(), LOG_LIMIT) : undefined;
    findings.push(finding({ gate: "ci", message: `The CI check "${name}" failed`, evidence: log }));
  }
  return findings;
}

/** The pushed commit's checks, if they are green. Otherwise it waits, or sends the change back with the logs. */
export async function greenChecks<S>(phase: Phase<S & StepState>): Promise<{ names: string[]; required: string[] }> {
  const { execution } = phase;
  const { pushed, target } = deliveryOf(execution, "pushed");
  const { forge } = await forgeOf(execution);
  const { ci } = await policyOf(execution);
  const checks = await forge.checks(pushed);
  const required = await forge.requiredChecks(target);
  const verdict = ciVerdict(checks, [...required, ...(Array.isArray(ci) ? ci : [])], ci !== false);
  if (verdict === "red") throw faults(await redFindings(checks));
  if (verdict === "green") return { names: checks.map(({ name }) => name).sort(), required };
  const none = "CI has reported nothing yet. If there is no CI, commit `github: { ci: false }` on the target branch.";
  return keepWaiting(phase, checks.length === 0 && required.length === 0 ? none : "CI is running.");
}

type CiState = Watching & { green: { checks: string; since: number } };

/** Waits until CI is green on the pushed commit. */
export async function runCi(execution: Execution): Promise<void> {
  await runStep(execution, { name: "ci", describe: String }, async (phase: Phase<CiState>) => {
    const { pull } = await lookAtPull(phase);
    if (pull.state === "merged") return "it has been merged by hand";
    // GitHub starts no workflow for a pull request that has a conflict.
    if (pull.mergeability === "conflict") throw moved("target", `The change conflicts with ${pull.target}`);
    const { names } = await greenChecks(phase);
    // Checks are listed one by one as they start, so the same green list must last for a whole poll.
    const checks = digest(names);
    const { green } = phase.state;
    // A time in the future was noted before the clock was set back.
    const since = green?.checks === checks && green.since <= Date.now() ? green.since : undefined;
    if (!since) await phase.remember({ green: { checks, since: Date.now() } });
    const young = !since || Date.now() - since < execution.parts.config.github.poll;
    // Only a list that keeps changing can run out of time: after a machine's sleep, green is still good news.
    const wait = green && green.checks !== checks ? keepWaiting : park;
    if (young && names.length > 0) await wait(phase, "CI is running.");
    advance(phase, { green: pull.head });
    return names.length > 0 ? `${plural(names.length, "check")} passed` : "the base says that there is no CI";
  });
}
