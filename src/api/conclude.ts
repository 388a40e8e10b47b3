import { PhaseFailed } from "../core/report.js";
import type { Stop } from "../core/result.js";
import { accept } from "../delivery/accept.js";
import type { Execution } from "../phases/execution.js";
import { isMachineFault } from "../phases/machine-faults.js";
import { clipShown, render } from "../phases/person-phase.js";
import type { Outcome } from "../phases/phase.js";
import { stopFor } from "../phases/stops.js";
import { placedMessage } from "../system/bundle.js";
import { runWorkflow } from "./run.js";
import type { Workflow } from "./workflow.js";

/** Takes a workflow to its end, and says what that means for the run. */
export async function conclude(execution: Execution, workflow: Workflow): Promise<Stop> {
  let conclusion;
  try {
    conclusion = await runWorkflow(execution, workflow);
  } catch (error) {
    if (isMachineFault(error)) return stopFor(error, execution.parts.signal);
    if (!(error instanceof PhaseFailed))
      return { status: "rejected", reason: `The workflow threw: ${placedMessage(error)}` };
    const { summary, findings } = error.report;
    return { status: error.kind === "refused" ? "blocked" : "rejected", reason: summary, findings };
  }
  // A phase that the workflow did not wait for may yet change the files.
  const late: unknown[] = [];
  for (; execution.running.size > 0; await new Promise(setImmediate))
    late.push(...(await Promise.all(execution.running)));
  if (execution.stop) return execution.stop;
  const [unheard] = (late as Outcome[]).flatMap((outcome) => ("failure" in outcome ? outcome.failure.report : []));
  if (unheard) {
    const reason = `A phase that the workflow did not await failed: ${unheard.summary}`;
    return { status: "rejected", reason, findings: unheard.findings };
  }
  const reason = String(conclusion.reason ?? "");
  const { accepted, blocked, findings = execution.latestReport?.findings } = conclusion;
  const shown = clipShown(await render(execution, conclusion.show));
  if (accepted === true) return { ...(await accept(execution, reason)), shown };
  return { status: blocked ? "blocked" : "rejected", reason, findings, shown };
}
