import type { Blockage } from "../core/blockage.js";
import { blocking, finding } from "../core/findings.js";
import { digest } from "../core/hash.js";
import { PhaseFailed } from "../core/report.js";
import type { Stop } from "../core/result.js";
import { clip } from "../core/text.js";
import { aboutRun, type Decision, decisionsOn, recordDecision } from "../ledger/decisions.js";
import { readHandOff } from "./artifacts.js";
import { useWaivers } from "./check-phase.js";
import type { Execution } from "./execution.js";
import { type Phase, runPhase } from "./phase.js";
import { describeInput, joined, section } from "./prompt.js";
import { Halt } from "./stops.js";

const SHOWN_LIMIT = 200_000;

/** An envelope is shown as its words and its artefacts, so that the person approves the plan and not its file name. */
async function describeShown(execution: Execution, show: unknown): Promise<string> {
  const { summary, notes, artifacts } = Object(show) as { summary?: unknown; notes?: string; artifacts?: string[] };
  if (typeof summary !== "string" || "passed" in Object(show)) return describeInput(show);
  const { progress } = execution;
  const files = (artifacts ?? []).map(async (path) =>
    section(path, await readHandOff(execution, progress, progress.head, path)),
  );
  return joined(summary, notes, ...(await Promise.all(files)));
}

/** What a workflow shows to a person, as text. */
export const render = async (execution: Execution, show: unknown): Promise<string> =>
  execution.parts.redactor.text(await describeShown(execution, show));

export const clipShown = (shown: string): string => clip(shown, SHOWN_LIMIT);

async function decisionOn(phase: Phase, subject: string, shown: string, parked: Stop): Promise<Decision> {
  const { ledger, run, journal, ask, standIns } = phase.execution.parts;
  const stored = await decisionsOn(ledger, run)
    .where("run", "=", run.id)
    .where("subject", "=", subject)
    .executeTakeFirst();
  if (stored) return stored;
  const name = phase.row.name;
  const answer = standIns
    ? standIns.person(name, parked)
    : await ask?.({ phase: name, shown, signal: phase.execution.parts.signal });
  if (!answer) {
    const wait = { for: "approval" as const, phase: name, subject, shown };
    throw new Halt({ ...parked, wait });
  }
  const { approved, actor, reason } = answer;
  const decision: Decision = { ...aboutRun(run), kind: approved ? "approval" : "rejection", subject, actor, reason };
  if (!standIns) await journal.write((transaction) => recordDecision(transaction, decision));
  return decision;
}

/** A person's yes to exactly what was shown, on exactly this tree. A no fails the phase with their reason. */
export async function consent(phase: Phase, show: unknown, parked: Stop): Promise<{ actor: string; reason: string }> {
  const { key, name } = phase.row;
  const shown = await render(phase.execution, show);
  const subject = digest([key, shown, phase.input.tree]);
  const { kind, actor, reason, time } = await decisionOn(phase, subject, clipShown(shown), parked);
  if (kind !== "approval") {
    const summary = `${actor} rejected "${name}": ${reason}`;
    const findings = [finding({ gate: "approval", message: summary })];
    throw new PhaseFailed("rejected", { status: "fail", summary, passed: false, findings });
  }
  phase.affect({ approvals: { [key]: { phase: name, actor, time: new Date(time).toISOString() } } });
  return { actor, reason };
}

/** Asks at the terminal, or parks the run. */
export function runApproval(execution: Execution, name: string, show: unknown) {
  const describe = ({ actor }: { actor: string; reason: string }) => `approved by ${actor}`;
  const parked = { status: "waiting" as const, reason: `"${name}" needs a person's approval.` };
  return runPhase(execution, { name, lane: "person", input: show, describe }, (phase) => consent(phase, show, parked));
}

/** Blocks the run until a person has approved, or has waived all that blocks it. */
export function runBlock(execution: Execution, name: string, { reason, findings = [], show = reason }: Blockage) {
  const describe = ({ actor, waived }: { actor: string; reason: string; waived: boolean }) =>
    `${waived ? "waived" : "approved"} by ${actor}`;
  return runPhase(execution, { name, lane: "person", input: [show, findings], describe }, async (phase) => {
    const { open, waived } = await useWaivers(phase, findings);
    const waiver = waived.at(-1);
    if (waiver && blocking(open).length === 0) return { actor: waiver.actor, reason: waiver.reason, waived: true };
    return { ...(await consent(phase, show, { status: "blocked", reason, findings: open })), waived: false };
  });
}
