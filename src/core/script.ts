import type { Lane, PhaseStatus } from "./events.js";
import type { Result } from "./result.js";

/** What a rehearsal's stand-ins say and do. Whatever is left out goes well. */
export interface Script {
  /** By the phase's name, or else its role. A list is used call by call, and its last entry repeats. */
  answers?: Record<string, InTurn<ScriptedAnswer>>;
  /** By the check's name. */
  checks?: Record<string, InTurn<ScriptedExit>>;
  /** By the exact command that a code phase or a gate runs. */
  commands?: Record<string, InTurn<ScriptedExit>>;
  /** By the phase's name: true, or the reason for a rejection. */
  approvals?: Record<string, InTurn<true | string>>;
}

export type InTurn<T> = T | T[];

export interface ScriptedAnswer {
  /** Fields to put over the envelope that is made from the schema. */
  envelope?: Record<string, unknown>;
  /** The repository files that it writes; null deletes one. */
  files?: Record<string, string | null>;
  /** The hand-off files that it writes. */
  artifacts?: Record<string, string>;
}

export interface ScriptedExit {
  /** 0 by default. */
  exitCode?: number;
  output?: string;
}

export interface RehearsedPhase {
  name: string;
  /** Its place in the workflow, such as `attempt 2/build`. */
  key: string;
  lane: Lane;
  role?: string;
  status: PhaseStatus;
  summary: string;
  /** All that its agent was sent. */
  prompt?: string;
  /** The commands that it would have run, and what its gates said of a made-up answer. */
  notices: string[];
}

export interface Rehearsal extends Result {
  phases: RehearsedPhase[];
}

/** Hands out a part of a script, entry by entry. */
export function inTurn<T>(part: Record<string, InTurn<T>> = {}): (...names: string[]) => T | undefined {
  const used = new Map<string, number>();
  return (...names) => {
    const name = names.find((each) => Object.hasOwn(part, each));
    if (name === undefined) return undefined;
    const entries = [part[name]].flat() as T[];
    const turn = used.get(name) ?? 0;
    used.set(name, turn + 1);
    return entries[Math.min(turn, entries.length - 1)];
  };
}
