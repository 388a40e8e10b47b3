/** What one agent call used. `null` is unknown, never 0. */
export interface Usage {
  /** Input, cached and output tokens together, for this call alone. */
  tokens: number | null;
  usd: number | null;
  /** True when `usd` is a list price that a subscription does not bill. */
  estimated: boolean;
  contextTokens: number | null;
  contextWindow: number | null;
  model: string | null;
}

/** What any agent CLI does, in one vocabulary. Texts are cut to a bounded length; the log file has the rest. */
export type AgentEvent =
  | { type: "conversation"; id: string }
  | { type: "text"; text: string }
  | { type: "tool-started"; id: string; tool: string; summary: string }
  | { type: "tool-ended"; id: string; failed: boolean; output: string }
  | { type: "usage"; usage: Usage }
  | { type: "quota-window"; window: string; used: number; resetsAt: number | null }
  | { type: "notice"; text: string }
  | { type: "unrecognised"; line: string };

/** How one call ended, judged by the CLI's own closing event and never by what the agent wrote. Times are epoch ms. */
export type AgentEnding =
  | { kind: "answered"; text: string }
  | { kind: "quota"; message: string; resetsAt: number | null }
  | { kind: "overloaded"; message: string }
  /** An expired login, a wrong key or empty credit: only a person can mend it. */
  | { kind: "auth"; message: string }
  | { kind: "unknown-conversation"; message: string }
  /** The context budget or the model's window is used up. */
  | { kind: "context-full"; message: string }
  | { kind: "timed-out"; limit: "total" | "idle"; message: string }
  /** The caller's signal fired, or a `command` agent exited 75. */
  | { kind: "interrupted"; message: string }
  /** `brokeOff`: a CLI's stream began, and ended with no word on how the call went. */
  | { kind: "failed"; message: string; brokeOff?: true };
