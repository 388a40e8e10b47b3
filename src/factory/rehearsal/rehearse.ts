import { join } from "node:path";
import type { RunEvent } from "../../core/events.js";
import type { Rehearsal } from "../../core/script.js";
import { phasesOf } from "../../ledger/journal.js";
import { CODE, getRun, transition } from "../../ledger/runs.js";
import { runFolder } from "../../phases/execution.js";
import { phaseFolder } from "../../phases/phase.js";
import { readText } from "../../system/files.js";
import { type Attendance, execute } from "../execute.js";
import type { Factory } from "../factory.js";
import { type Order, type Plan, submit } from "../submit.js";

/** Takes an order through its workflow with stand-ins, and gives each phase with the prompt that it rendered. */
export async function rehearse(
  factory: Factory,
  plan: Plan,
  order: Order,
  attendance: Attendance = {},
): Promise<Rehearsal> {
  const run = await submit(factory, plan, { ...order, queued: false, options: { ...order.options, rehearse: true } });
  const notices = new Map<string | null, string[]>();
  const onEvent = (event: RunEvent) => {
    if (event.type === "notice") notices.set(event.phase, [...(notices.get(event.phase) ?? []), event.text]);
  };
  const result = await execute(factory, run, { ...attendance, equipment: plan.equipment, onEvent });
  if (result.status !== "rehearsed") {
    // However it ended, it is no work to resume, to list as waiting for a person, or to count as failed.
    const closing = { to: "rehearsed" as const, actor: CODE, reason: `It ended ${result.status}: ${result.reason}` };
    await factory.ledger
      .transaction()
      .execute(async (ledger) => transition(ledger, await getRun(ledger, run.id), closing));
  }
  const folder = runFolder(factory.stateFolder, run.id);
  const phases = (await phasesOf(factory.ledger, run.id)).map((row) => {
    const { name, key, lane, role, status, summary } = row;
    const prompt = readText(join(phaseFolder(folder, row), "prompt.md"))?.trimEnd();
    return { name, key, lane, role: role ?? undefined, status, summary, prompt, notices: notices.get(key) ?? [] };
  });
  return { ...result, phases };
}
