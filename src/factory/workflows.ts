import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import packageJson from "../../package.json" with { type: "json" };
import type { Workflow } from "../api/workflow.js";
import type { Config } from "../config/config.js";
import { suggest } from "../config/parse.js";
import { JidokaError } from "../core/errors.js";
import { digest, sha256 } from "../core/hash.js";
import { type Bundle, evaluate, placedMessage } from "../system/bundle.js";
import { readText, writeAtomically } from "../system/files.js";
import { packageFile } from "../system/package.js";
import type { Compiled } from "./compile.js";
import { JUDGING_WORKFLOWS } from "./judging-workflows.js";
import { STARTERS } from "./starters.js";

export const WORKFLOW_FOLDER = ".jidoka/workflows";

const WORKFLOW_FILE = /^(\w[\w-]*)\.m?[tj]s$/;

/** A workflow as a run stores it, so that neither an edit nor an upgrade changes its steps. */
export interface StoredWorkflow {
  name: string;
  /** It runs the repository's checks. */
  checks: boolean;
  /** The roles that it can call, where its text shows that. */
  roles?: string[];
  /** Absent for what is built into jidoka. */
  bundle?: Bundle;
}

const badWorkflow = (message: string, next = "Correct that and try again.") =>
  new JidokaError("bad_workflow", { message, next });

/** The repository's own workflows: each one's file, by name. */
export function ownWorkflows(root: string): Map<string, string> {
  const folder = join(root, WORKFLOW_FOLDER);
  // Sorted, so that `.ts` wins over a `.js` that was made from it.
  const files = (existsSync(folder) ? readdirSync(folder) : []).filter((file) => WORKFLOW_FILE.test(file)).sort();
  return new Map(files.map((file) => [file.replace(WORKFLOW_FILE, "$1"), `${WORKFLOW_FOLDER}/${file}`]));
}

const workflowNames = (root: string): string[] => [
  ...new Set([...Object.keys(STARTERS), ...ownWorkflows(root).keys()]),
];

function stillFresh(cache: string): Compiled | undefined {
  try {
    const compiled = JSON.parse(readFileSync(cache, "utf8")) as Compiled;
    const unchanged = Object.entries(compiled.inputs).every(([path, hash]) => sha256(readFileSync(path)) === hash);
    return unchanged ? compiled : undefined;
  } catch {
    // There is no entry, or one of its inputs is gone.
    return undefined;
  }
}

async function compileOwn(stateFolder: string, root: string, file: string): Promise<Compiled> {
  const starters = packageFile("workflows");
  const cache = join(stateFolder, "workflows", `${digest([root, file, starters, packageJson.version])}.json`);
  const cached = stillFresh(cache);
  if (cached) return cached;
  const compiled = await (await import("./compile.js")).compileWorkflow(root, file, starters);
  writeAtomically(cache, JSON.stringify(compiled));
  return compiled;
}

/** Starters are compiled when jidoka is built. */
function starter(name: string, known: string[]): Compiled {
  const built = Object.hasOwn(STARTERS, name) && readText(packageFile("dist/workflows", `${name}.json`));
  if (built) return { ...(JSON.parse(built) as Compiled), checks: STARTERS[name]?.checks === true };
  const message = `There is no workflow "${name}".${suggest(name, known)}`;
  throw new JidokaError("unknown_workflow", { message, next: `To add one, write ${WORKFLOW_FOLDER}/NAME.ts.` });
}

async function exportsOf(bundle: Bundle): Promise<Record<string, unknown>> {
  const jidoka = await import("../index.js");
  try {
    return evaluate(bundle, { jidoka, zod: jidoka.z });
  } catch (error) {
    throw badWorkflow(placedMessage(error));
  }
}

/** Refuses a file that would fail, for a reason that shows before it runs. */
async function vet(file: string, { bundle, imports }: Compiled): Promise<void> {
  const jidoka = await import("../index.js");
  for (const { name, place } of imports) {
    const [first = "", second] = name.split(".");
    const [owner, key] = second ? [Object(Reflect.get(jidoka, first)) as object, second] : [jidoka, first];
    if (!(key in owner)) throw badWorkflow(`${place}: jidoka has no "${name}".${suggest(key, Object.keys(owner))}`);
  }
  if (typeof (await exportsOf(bundle)).default === "function") return;
  const next = "Write: export default defineWorkflow(async (run) => { … })";
  throw badWorkflow(`${file}:1: it has no workflow as its default export.`, next);
}

function rolesOf({ roles, anyRole, reviews }: Compiled, config: Config): string[] | undefined {
  const known = Object.keys(config.roles);
  const unknown = roles.find(({ name }) => !known.includes(name));
  if (unknown) {
    const message = `${unknown.place}: unknown role "${unknown.name}".${suggest(unknown.name, known)}`;
    throw new JidokaError("unknown_role", { message, next: "Add it under roles in .jidoka/config.yaml." });
  }
  const judges = [...config.review.lenses.map(({ role }) => role), ...(config.review.sceptics > 0 ? ["sceptic"] : [])];
  return anyRole ? undefined : [...new Set([...roles.map(({ name }) => name), ...(reviews ? judges : [])])];
}

/** The checkout's own workflow of this name, or else the starter. */
export async function findWorkflow(
  name: string,
  site: { stateFolder: string; root: string; config: Config },
): Promise<StoredWorkflow> {
  const { stateFolder, root, config } = site;
  const file = ownWorkflows(root).get(name);
  if (file && JUDGING_WORKFLOWS.has(name)) throw badWorkflow(`${file}:1: "${name}" is jidoka's own.`, "Rename it.");
  const compiled = file ? await compileOwn(stateFolder, root, file) : starter(name, workflowNames(root));
  if (file) await vet(file, compiled);
  return { name, checks: compiled.checks, roles: rolesOf(compiled, config), bundle: compiled.bundle };
}

/** Each call evaluates the bundle afresh, so that no two executions share a workflow's variables. */
export async function loadWorkflow({ name, bundle }: StoredWorkflow): Promise<Workflow> {
  return JUDGING_WORKFLOWS.get(name) ?? ((await exportsOf(bundle ?? starter(name, []).bundle)).default as Workflow);
}
