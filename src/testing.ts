import type { Workflow } from "./api/workflow.js";
import type { Rehearsal, Script } from "./core/script.js";

export type { Rehearsal, RehearsedPhase, Script, ScriptedAnswer, ScriptedExit } from "./core/script.js";

export interface RehearseOptions extends Script {
  task?: string;
  /** The repository whose config, workflows and current commit are used. The working folder's by default. */
  cwd?: string;
  /** The files of a repository to make for this rehearsal alone, in place of `cwd`. */
  files?: Record<string, string>;
}

/** Takes a workflow, or the one of that name, through the real engine with stand-ins. Nothing of it is kept. */
export async function rehearse(workflow: Workflow | string, options: RehearseOptions = {}): Promise<Rehearsal> {
  return (await import("./factory/rehearsal/in-scratch.js")).rehearseInScratch(workflow, options);
}
