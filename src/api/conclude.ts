import { blocking } from "../core/findings.js";
import { PhaseFailed, repairable, summarise } from "../core/report.js";
import type { Stop } from "../core/result.js";
import { applyWaivers } from "../core/waivers.js";
import { runAcceptance } from "../delivery/commit.js";
import { runCheckPhase, waiversInForce } from "../phases/check-phase.js";
import type { Execution } from "../phases/execution.js";
import { clipShown, render } from "../phases/person-phase.js";
import type { Outcome } from "../phases/phase.js";
import { placedMessage } from "../system/bundle.js";
import { runWorkflow } from "./run.js";
import type { Workflow } from "./workflow.js";

/** A workflow's yes is a proposal too. The gates on the final tree decide, and a workflow cannot forget them. */
async function accept(execution: Execution, reason: string): Promise<Stop> {
  const { options } = execution.parts;
  const status = options.rehearse ? "rehearsed" : "accepted";
  const { head, inspection: latest } = execution.progress;
  const changed = head.tree !== options.base.tree;
  const settled = latest?.tree === head.tree && latest.results.length === latest.asked.length;
  if (changed && !settled) await runCheckPhase(execution, "final gates", latest?.asked ?? []);

  const { inspection, review, inherited = [], waivers } = execution.progress;
  const verdicts = [inspection, review].flatMap((each) => (each?.tree === head.tree ? each : []));
  const found = verdicts.flatMap(({ open }) => open);
  // Where nothing has changed, what is red on the base is red in the result.
  if (!changed) found.push(...inherited.filter(({ id }) => !found.some((each) => each.id === id)));
  const { open: findings, waived } = applyWaivers(found, await waiversInForce(execution, found));
  if (repairable(findings).length > 0) return { status: "rejected", reason: summarise(repairable(findings)), findings };
  if (blocking(findings).length > 0) {
    const waiting = `It needs a person's waiver: ${summarise(blocking(findings))}`;
    return { status: "waiting", reason: waiting, findings, wait: { for: "waiver" } };
  }
  if (!changed || options.rehearse || options.judgeOnly) return { status, reason, findings };
  const used = [...verdicts.flatMap((each) => each.waived), ...waived, ...Object.values(waivers)];
  const branch = await runAcceptance(execution, [...new Map(used.map((each) => [each.finding, each])).values()]);
  return { status, reason, findings, branch };
}

/** Takes a workflow to its end, and says what that means for the run. */
export async function conclude(execution: Execution, workflow: Workflow): Promise<Stop> {
  let conclusion;
  try {
    conclusion = await runWorkflow(execution, workflow);
  } catch (error) {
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
  const { accepted, reason = "", blocked, findings = execution.latestReport?.findings } = conclusion;
  const shown = clipShown(await render(execution, conclusion.show));
  if (accepted === true) return { ...(await accept(execution, reason)), shown };
  return { status: blocked ? "blocked" : "rejected", reason, findings, shown };
}
