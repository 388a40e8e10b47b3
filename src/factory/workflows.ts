import type { Workflow } from "../api/workflow.js";
import { suggest } from "../config/parse.js";
import { JidokaError } from "../core/errors.js";
import { JUDGING_WORKFLOWS } from "./judging-workflows.js";
import { STARTERS } from "./starters.js";

/** A workflow as a run stores it. */
export interface StoredWorkflow {
  name: string;
  /** It runs the repository's checks. */
  checks: boolean;
}

function starter(name: string) {
  const found = Object.hasOwn(STARTERS, name) ? STARTERS[name] : undefined;
  if (found) return found;
  const message = `There is no workflow "${name}".${suggest(name, Object.keys(STARTERS))}`;
  throw new JidokaError("unknown_workflow", { message, next: `To add it, write .jidoka/workflows/${name}.ts.` });
}

export async function findWorkflow(name: string): Promise<StoredWorkflow> {
  return { name, checks: starter(name).checks };
}

export async function loadWorkflow({ name }: StoredWorkflow): Promise<Workflow> {
  return JUDGING_WORKFLOWS.get(name) ?? (await starter(name).load()).default;
}
