import { finding } from "../core/findings.js";
import { digest } from "../core/hash.js";
import { PhaseFailed } from "../core/report.js";
import { clip } from "../core/text.js";
import { type Decision, decisionsOn, recordDecision } from "../ledger/decisions.js";
import { readHandOff } from "./artifacts.js";
import type { Execution } from "./execution.js";
import { type Phase, runPhase } from "./phase.js";
import { describeInput, joined, section } from "./prompt.js";
import { Halt } from "./stops.js";

const SHOWN_LIMIT = 200_000;

/** An envelope is shown as its words and its artefacts, so that the person approves the plan and not its file name. */
async function render(execution: Execution, show: unknown): Promise<string> {
  const { summary, notes, artifacts } = Object(show) as { summary?: unknown; notes?: string; artifacts?: string[] };
  if (typeof summary !== "string" || "passed" in Object(show)) return describeInput(show);
  const { progress } = execution;
  const files = (artifacts ?? []).map(async (path) =>
    section(path, await readHandOff(execution, progress, progress.head, path)),
  );
  return joined(summary, notes, ...(await Promise.all(files)));
}

async function decisionOn(phase: Phase, subject: string, shown: string): Promise<Decision> {
  const { ledger, run, journal, ask, options } = phase.execution.parts;
  const stored = await decisionsOn(ledger, run)
    .where("run", "=", run.id)
    .where("subject", "=", subject)
    .executeTakeFirst();
  if (stored) return stored;
  const name = phase.row.name;
  const answer = options.rehearse
    ? { approved: true, actor: "a stand-in", reason: "" }
    : await ask?.({ phase: name, shown });
  if (!answer) {
    const wait = { for: "approval" as const, phase: name, subject, shown };
    throw new Halt({ status: "waiting", reason: `"${name}" needs a person's approval.`, wait });
  }
  const { approved, actor, reason } = answer;
  const about = { repository: run.repository, work: run.work, run: run.id, detail: "{}", time: Date.now() };
  const decision: Decision = { ...about, kind: approved ? "approval" : "rejection", subject, actor, reason };
  if (!options.rehearse) await journal.write((transaction) => recordDecision(transaction, decision));
  return decision;
}

/** Waits for a person's yes to exactly what was shown, on exactly this tree. A no fails the phase with their reason. */
export function runApproval(
  execution: Execution,
  name: string,
  show: unknown,
): Promise<{ actor: string; reason: string }> {
  const describe = ({ actor }: { actor: string }) => `approved by ${actor}`;
  return runPhase(execution, { name, lane: "person", input: show, describe }, async (phase) => {
    const shown = execution.parts.redactor.text(await render(execution, show));
    const subject = digest([phase.row.key, shown, phase.input.tree]);
    const { kind, actor, reason, time } = await decisionOn(phase, subject, clip(shown, SHOWN_LIMIT));
    if (kind !== "approval") {
      const summary = `${actor} rejected "${name}": ${reason}`;
      const findings = [finding({ gate: "approval", message: summary })];
      throw new PhaseFailed("rejected", { status: "fail", summary, passed: false, findings });
    }
    phase.affect({ approvals: { [phase.row.key]: { phase: name, actor, time: new Date(time).toISOString() } } });
    return { actor, reason };
  });
}
