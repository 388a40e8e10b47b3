import { blocking } from "../core/findings.js";
import { repairable, summarise } from "../core/report.js";
import type { Stop } from "../core/result.js";
import { applyWaivers } from "../core/waivers.js";
import { runCheckPhase, waiversInForce } from "../phases/check-phase.js";
import type { Execution } from "../phases/execution.js";
import { runAcceptance } from "./commit.js";

/** A workflow's yes is a proposal too. The gates on the final tree decide, and a workflow cannot forget them. */
export async function accept(execution: Execution, reason: string): Promise<Stop> {
  const { options } = execution.parts;
  const status = options.rehearse ? "rehearsed" : "accepted";
  const { head, inspection: latest, accepted, checksAsked } = execution.progress;
  const earlier = accepted?.commit === head.commit ? accepted.branch : undefined;
  const changed = head.tree !== options.base.tree;
  const asked = Object.keys(checksAsked).sort();
  const settled =
    latest?.tree === head.tree && asked.every((check) => latest.results.some(({ name }) => name === check));
  if (changed && !settled && !earlier) await runCheckPhase(execution, "final gates", asked);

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
  if (earlier) return { status, reason, findings, branch: earlier };
  if (!changed || options.rehearse || options.judgeOnly) return { status, reason, findings };
  const used = [...verdicts.flatMap((each) => each.waived), ...waived, ...Object.values(waivers)];
  const branch = await runAcceptance(execution, [...new Map(used.map((each) => [each.finding, each])).values()]);
  return { status, reason, findings, branch };
}
