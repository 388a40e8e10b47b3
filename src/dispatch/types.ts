import type { AgentEnding, AgentEvent, Usage } from "../core/agent-events.js";
import type { Redactor } from "../core/redact.js";
import type { RoleSettings, ServiceSettings } from "../core/settings.js";
import type { Places, Sandbox } from "../sandbox/sandbox.js";

export interface ProviderHost {
  /** The caller's environment. Its HOME holds the user's own CLI logins and endpoint settings. */
  env: NodeJS.ProcessEnv;
  stateFolder: string;
  /** The user's checkout, against which a `command` provider's relative paths are read. */
  repository: string;
  /** The models of the roles that use the provider (undefined for the default). In pi and opencode they decide who pays. */
  models?: (string | undefined)[];
  /** The caller's own, which then also knows the provider's tokens. */
  redactor?: Redactor;
}

export interface Conversation {
  /** A UUID chosen before the first call. A CLI that picks its own reports it in a `conversation` event. */
  id: string;
  resume: boolean;
}

export interface AgentCall {
  sandbox: Sandbox;
  roleName: string;
  role: RoleSettings;
  attempt: number;
  prompt: string;
  conversation: Conversation;
  /** Host paths. The home belongs to the conversation and is the same for each of its calls. */
  places: Places & { artifacts: string };
  /** More host paths to show, read-only. */
  read: string[];
  /** More variables, such as toolchain caches. */
  env: Record<string, string>;
  services: ServiceSettings[];
  /** The CLI's output is appended here, redacted and bounded. */
  logFile: string;
  limits: { totalMs: number; idleMs: number };
  /** What the dollar budgets leave for this call. */
  usdLeft?: number;
  signal: AbortSignal;
  /** Hears each event, already redacted. */
  onEvent: (event: AgentEvent) => void;
}

export interface AgentOutcome {
  ending: AgentEnding;
  usage: Usage;
  /** The id under which this conversation can be resumed. */
  conversationId: string;
}

/** An agent CLI with one account, found and ready. */
export interface Provider {
  readonly name: string;
  /** Who pays, in words for the user, such as "Claude Code, on your subscription". */
  readonly billing: string;
  /** The account that pays for a model. Its id is the same in every repository. An unmetered one reports no usage. */
  accountFor(model: string | undefined): { id: string; billed: boolean; metered: boolean };
  /** One call, from spawn until nothing of it is alive. A model's failure is an ending, never a throw. */
  call(call: AgentCall): Promise<AgentOutcome>;
}
