/** Settings as the rest of the program sees them: parsed, with defaults filled in and durations in milliseconds. */

export const PROVIDER_TYPES = ["claude", "codex", "pi", "opencode", "gemini", "antigravity", "command"] as const;
export type ProviderType = (typeof PROVIDER_TYPES)[number];

export interface ProviderSettings {
  type: ProviderType;
  /** The CLI's executable, when it is not the usual name on PATH. */
  bin?: string;
  /** A `command` provider's program and arguments. */
  argv?: string[];
  /** Names of the caller's environment variables to pass on. */
  env: string[];
  /** Which account pays when both a subscription and a key are at hand. */
  account?: "subscription" | "key";
  /** The share of a quota window, 0 to 1, that is left for the user's own day. */
  reserve?: number;
}

export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;

export type McpServer = { command: string; args?: string[]; env?: Record<string, string> } | { url: string };

export interface RoleSettings {
  provider: string;
  fallback?: string;
  model?: string;
  thinking?: (typeof THINKING_LEVELS)[number];
  /** The role's instructions, as text. */
  prompt: string;
  /** The CLI's own tool names. All of them by default. */
  tools?: string[];
  /** Absolute paths of CLI extensions or plugins. */
  extensions: string[];
  mcp: Record<string, McpServer>;
  /** Globs that the role may change. Empty is read-only. */
  writes: string[];
  /** More hosts that the role may reach. */
  network: string[];
  /** Tokens of context after which the agent hands over to a fresh one. */
  contextBudget?: number;
}

export interface CheckSettings {
  name: string;
  run: string;
  cwd?: string;
  /** The check runs only when a changed path matches. */
  paths?: string[];
  timeout: number;
  env: Record<string, string>;
  network: string[];
  /** A JUnit XML or TAP file (or glob) that the command writes, relative to `cwd`. */
  report?: string;
  /** It needs something shared, so only one such check runs at a time. */
  exclusive: boolean;
  /** The task asks that it pass. It may well fail on the base, and that excuses nothing. */
  ofTask?: boolean;
}

export interface ServiceSettings {
  name: string;
  run?: string;
  image?: string;
  /** A command that exits 0 once the service is up. */
  ready?: string;
  /** Variables for the service and for whatever uses it. */
  env: Record<string, string>;
  timeout: number;
}

export const SANDBOX_TYPES = ["auto", "bubblewrap", "container", "seatbelt", "none"] as const;

export interface SandboxSettings {
  type: (typeof SANDBOX_TYPES)[number];
  /** More host paths to show, read-only. */
  read: string[];
  image?: string;
  /** Bytes. */
  memory?: number;
  cpus?: number;
  pids?: number;
}
