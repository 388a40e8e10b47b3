import { randomUUID } from "node:crypto";
import type { AgentEvent } from "../core/agent-events.js";
import type { AgentCall, AgentOutcome } from "../dispatch/types.js";
import type { Phase } from "./phase.js";

/** The ledger holds this many events of one call. The log file has them all. */
const EVENTS_KEPT = 500;

export interface CallRequest<State> {
  provider: string;
  call: Omit<AgentCall, "sandbox" | "limits" | "signal" | "onEvent">;
  /** Recorded before the agent starts. */
  before: Partial<State>;
  /** Recorded with the call's cost. */
  after(outcome: AgentOutcome): Partial<State>;
  /** Recorded as soon as the CLI names its own conversation. */
  onConversation(id: string): Partial<State>;
}

/** One agent call, on the record from before it starts. */
export async function callAgent<State>(phase: Phase<State>, request: CallRequest<State>): Promise<AgentOutcome> {
  const { run, config, sandbox, signal } = phase.execution.parts;
  const { call } = request;
  const provider = await phase.execution.parts.provider(request.provider);
  const id = randomUUID();
  const row = {
    ...{ id, run: run.id, work: run.work, repository: run.repository, phase: phase.row.key, role: call.roleName },
    ...{ provider: request.provider, model: call.role.model ?? null, estimated: 0, started_at: Date.now() },
  };
  await phase.remember(request.before, (ledger) => ledger.insertInto("calls").values(row).execute());

  let events = 0;
  let recording: Promise<unknown> = Promise.resolve();
  const onEvent = (event: AgentEvent) => {
    if (event.type === "conversation" && event.id !== call.conversation.id) {
      // If this write fails, the one after the call reports it.
      recording = phase.remember(request.onConversation(event.id)).catch(() => {});
    }
    if (++events <= EVENTS_KEPT) phase.emit({ type: "agent", event });
    else if (event.type === "tool-started") phase.execution.parts.journal.tell(phase.row.key, { type: "agent", event });
  };
  const limits = { totalMs: config.limits.agentTimeout, idleMs: config.limits.idleTimeout };
  const outcome = await provider.call({ ...call, sandbox, limits, signal, onEvent });
  await recording;

  const { tokens, usd, estimated, contextTokens, contextWindow, model } = outcome.usage;
  const spent = {
    ...{ ending: outcome.ending.kind, tokens, usd, estimated: Number(estimated), model: model ?? row.model },
    ...{ context_tokens: contextTokens, context_window: contextWindow, ended_at: Date.now() },
  };
  await phase.remember(request.after(outcome), (ledger) =>
    ledger.updateTable("calls").set(spent).where("id", "=", id).execute(),
  );
  return outcome;
}
