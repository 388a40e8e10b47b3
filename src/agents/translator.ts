import type { AgentEnding, AgentEvent, Usage } from "../core/agent-events.js";
import type { RoleSettings } from "../core/settings.js";
import type { Json } from "../core/json.js";

/** One call, with every path as the sandbox sees it. */
export interface Request {
  prompt: string;
  role: RoleSettings;
  roleName: string;
  attempt: number;
  conversation: { id: string; resume: boolean };
  paths: { workspace: string; home: string; artifacts: string };
  /** The user's endpoint settings, in the CLI's own format. */
  settings: Json;
  /** The dollars after which a CLI that prices its own requests is to stop. */
  usdLeft?: number;
  /** The pre-tool hook, if this call needs one: a shell command, and the folder of assets/hooks. */
  hook?: { command: string; folder: string };
}

export interface Invocation {
  args: string[];
  stdin: string;
  env: Record<string, string>;
  /** Texts by their path in the home. They are removed after the call. */
  files: Record<string, string>;
}

export interface Exit {
  code: number;
  /** The end of each stream; of a stdout that holds JSON lines, only the other lines. */
  stdout: string;
  stderr: string;
}

/** Follows the output of one call. */
export interface Reader {
  /** Translates a JSON line of stdout; undefined if it is of no known kind. Absent where the output is plain text. */
  event?(line: Json): AgentEvent[] | undefined;
  /** Translates a line of the CLI's session file. Lines of earlier calls come before the first `event`. */
  sessionEvent?(line: Json): AgentEvent[];
  /** Hears a line of stderr, and ends a call that the CLI would go on retrying for minutes. */
  giveUp?(line: string, now: number): AgentEnding | undefined;
  /** Whether a tool may be running, where the CLI does not announce its start. */
  busy?(): boolean;
  usage(): Usage;
  ending(exit: Exit, now: number): AgentEnding;
}

/** The text of a file in the workspace; null for anything else that stands there, and undefined for nothing. */
export type Peek = (path: string) => string | null | undefined;

export interface Translator {
  /** Why the CLI may not be started in this workspace. */
  objection?(peek: Peek): string | undefined;
  invoke(request: Request): Invocation;
  reader(request: Request): Reader;
  /** The folder in the home that holds `…/*<conversation id>.jsonl`, for `Reader.sessionEvent`. */
  sessions?: string;
  /** Lines that carry a piece of a text. They stay out of the log, where half a secret could not be recognised. */
  fragments?: RegExp;
}
