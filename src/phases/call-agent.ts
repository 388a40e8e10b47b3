import { randomUUID } from "node:crypto";
import type { AgentEvent, Usage } from "../core/agent-events.js";
import type { QuotaWindow } from "../dispatch/quota.js";
import { liftPauses, recordWindow } from "../dispatch/quota-store.js";
import type { AgentCall, AgentOutcome } from "../dispatch/types.js";
import type { Ledger } from "../ledger/tables.js";
import { CallBudget } from "./call-budget.js";
import type { Phase } from "./phase.js";
import type { Halt } from "./stops.js";

/** The ledger holds this many events of one call. The log file has them all. */
const EVENTS_KEPT = 500;

export interface CallRequest<State> {
  provider: string;
  call: Omit<AgentCall, "sandbox" | "limits" | "usdLeft" | "signal" | "onEvent">;
  /** Recorded before the agent starts. */
  before: Partial<State>;
  /** Recorded with the call's cost. */
  after(outcome: AgentOutcome, lastWords: string): Partial<State>;
  /** Recorded as soon as the CLI names its own conversation. */
  onConversation(id: string): Partial<State>;
}

const columnsOf = ({ tokens, usd, estimated, contextTokens, contextWindow, model }: Usage) => ({
  tokens,
  usd,
  estimated: Number(estimated),
  context_tokens: contextTokens,
  context_window: contextWindow,
  ...(model !== null && { model }),
});

/** One agent call, on the record and within the budgets from before it starts. */
export async function callAgent<State>(phase: Phase<State>, request: CallRequest<State>): Promise<AgentOutcome> {
  const { run, config, sandbox, journal } = phase.execution.parts;
  const { call } = request;
  const provider = await phase.execution.parts.provider(request.provider);
  const { id: account, billed, metered } = provider.accountFor(call.role.model);
  const payer = { account, provider: request.provider };
  const id = randomUUID();
  const budget = new CallBudget(phase);
  const row = {
    id,
    run: run.id,
    work: run.work,
    repository: run.repository,
    phase: phase.row.key,
    role: call.roleName,
    ...payer,
    model: call.role.model ?? null,
    estimated: 0,
    billed: Number(billed),
    epoch: run.epoch,
  };
  await budget.reserve(row, metered, request.before);

  const windows = new Map<string, QuotaWindow>();
  const store = async (ledger: Ledger, usage: Usage, more = {}) => {
    const columns = { ...columnsOf(usage), ...more };
    await ledger.updateTable("calls").set(columns).where("id", "=", id).execute();
    for (const window of windows.values()) await recordWindow(ledger, payer, window);
  };
  const overspending = new AbortController();
  let unstored: Usage | undefined;
  let lastWords = "";
  let events = 0;
  // If one of these writes fails, the one after the call reports it.
  let recording: Promise<unknown> = Promise.resolve();
  const record = (write: () => Promise<unknown>) => void (recording = recording.then(write).catch(() => {}));
  const meter = async () => {
    const usage = unstored;
    unstored = undefined;
    const spent = usage && (await journal.write((ledger) => store(ledger, usage).then(() => budget.spent(ledger))));
    if (spent) overspending.abort(spent);
  };
  const onEvent = (event: AgentEvent) => {
    if (event.type === "conversation" && event.id !== call.conversation.id)
      record(() => phase.remember(request.onConversation(event.id)));
    if (event.type === "quota-window") windows.set(event.window, { ...event, name: event.window });
    if (event.type === "text") lastWords = event.text;
    if (event.type === "usage") unstored = event.usage;
    // Only between tools, so that an answer that has been paid for is never cut off.
    if (event.type === "tool-ended") record(meter);
    // Notices, such as a refused connection, are few, and are in no other place that `jidoka logs` shows.
    if (event.type === "notice" || ++events <= EVENTS_KEPT) phase.emit({ type: "agent", event });
    else if (event.type === "tool-started") journal.tell(phase.row.key, { type: "agent", event });
  };
  const limits = { totalMs: config.limits.agentTimeout, idleMs: config.limits.idleTimeout };
  const signal = AbortSignal.any([phase.execution.parts.signal, overspending.signal]);
  const outcome = await provider.call({ ...call, sandbox, limits, usdLeft: budget.usdLeft, signal, onEvent });
  await recording;

  const { kind } = outcome.ending;
  await phase.remember(request.after(outcome, lastWords), async (ledger) => {
    await store(ledger, outcome.usage, { ending: kind, ended_at: Date.now() });
    if (kind === "answered") await liftPauses(ledger, ["login"], account);
  });
  if (kind === "interrupted" && overspending.signal.aborted) throw overspending.signal.reason as Halt;
  // The CLI may have stopped itself at `usdLeft`.
  const spent = kind === "interrupted" && !signal.aborted && (await budget.spent(phase.execution.parts.ledger));
  if (spent) throw spent;
  return outcome;
}
