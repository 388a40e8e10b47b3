import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { ROSTER } from "../config/config.js";
import { CONFIG_FILE, SKILL_FOLDERS } from "../config/folders.js";
import { suggest } from "../config/parse.js";
import { repositoryFile } from "../config/schema.js";
import { suggestCommands, type Suggestion } from "../config/suggest.js";
import { configTemplate } from "../config/template.js";
import { explain, JidokaError } from "../core/errors.js";
import { readText, remove, writeAtomically } from "../system/files.js";
import { packageFile, requireDependency } from "../system/package.js";
import type { Repository } from "../workspace/repository.js";
import { STARTERS } from "./starters.js";
import { configOf, readCheckout } from "./submit.js";
import { WORKFLOW_FOLDER } from "./workflows.js";

/** Claude Code reads the first; Codex, opencode and others read the second. */

const TSCONFIG = {
  compilerOptions: { target: "ESNext", module: "Preserve", strict: true, noEmit: true, skipLibCheck: true },
  include: ["**/*.ts", "node_modules/jidoka/assets/text-imports.d.ts"],
};

export interface FileReport {
  path: string;
  /** `kept` differs from what `init` would write. */
  state: "written" | "current" | "kept";
}

const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

/** The files that follow from this version of jidoka alone. */
function shippedFiles(): Record<string, string> {
  const skill = readdirSync(packageFile("skill")).map((name) => [name, readText(packageFile("skill", name))]);
  return {
    ".jidoka/config.schema.json": json(
      z.toJSONSchema(repositoryFile(), {
        io: "input",
        unrepresentable: "any",
        target: "draft-7",
        override: mayBeEmpty,
      }),
    ),
    ".jidoka/tsconfig.json": json(TSCONFIG),
    ".jidoka/.gitignore": "node_modules/\n",
    ...Object.fromEntries(SKILL_FOLDERS.flatMap((folder) => skill.map(([name, text]) => [`${folder}/${name}`, text]))),
  };
}

/** A section whose lines are all commented out is null to an editor, and absent to jidoka. */
function mayBeEmpty({ jsonSchema, path }: { jsonSchema: { type?: unknown }; path: unknown[] }): void {
  if (jsonSchema.type === "object" && path.length <= 2) jsonSchema.type = ["object", "null"];
}

/** Whether a file says the same, whatever a formatter or git has done to its white space. */
const saysTheSame = (found: string | undefined, text: string) => found?.replace(/\s/g, "") === text.replace(/\s/g, "");

function put(root: string, path: string, text: string, force: boolean): FileReport {
  const found = readText(join(root, path));
  if (saysTheSame(found, text)) return { path, state: "current" };
  if (found !== undefined && !force) return { path, state: "kept" };
  writeAtomically(join(root, path), text);
  return { path, state: "written" };
}

/** Lets editors and test runners find "jidoka" and "zod". The links are this machine's, and git ignores them. */
function linkPackages(root: string): void {
  for (const name of ["jidoka", "zod"]) {
    const link = join(root, ".jidoka/node_modules", name);
    // A real folder is the user's own install.
    if (lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() === false) continue;
    remove(link);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(realpathSync(dirname(requireDependency.resolve(`${name}/package.json`))), link);
  }
}

function refuseIfBare({ root, commonDir }: Repository): void {
  if (root !== commonDir) return;
  throw new JidokaError("no_checkout", { message: `${root} has no working files.`, next: "Run this in a checkout." });
}

/** Writes what is missing. A file that differs is kept, unless `force`. */
export async function init(repository: Repository, force: boolean): Promise<Suggestion & { files: FileReport[] }> {
  refuseIfBare(repository);
  const { root } = repository;
  if (existsSync(join(root, ".jidoka/config.yml")) && !existsSync(join(root, CONFIG_FILE))) {
    throw new JidokaError("bad_config", {
      message: ".jidoka/config.yml is here.",
      next: `Rename it to ${CONFIG_FILE}.`,
    });
  }
  const suggestion = await suggestCommands(readCheckout(repository));
  const wanted = { [CONFIG_FILE]: configTemplate(suggestion), ...shippedFiles() };
  const files = Object.entries(wanted).map(([path, text]) => put(root, path, text, force));
  linkPackages(root);
  return { ...suggestion, files };
}

/** A command's options are the user's to choose. */
const gistOf = (command: string) => command.replace(/ -\S+|[()]/g, "");

async function configDrift(repository: Repository): Promise<string[]> {
  const read = readCheckout(repository);
  const text = await read(CONFIG_FILE);
  if (text === undefined) return [`${CONFIG_FILE} is missing.`];
  try {
    const [{ config }, { setup, tests }] = await Promise.all([configOf(repository, repository), suggestCommands(read)]);
    // A command that is commented out has been seen and declined.
    const used = gistOf([text, config.setup, ...config.checks.map(({ run }) => run)].join("\n"));
    return [...(setup?.split(" && ") ?? []), ...Object.values(tests)]
      .filter((command) => !used.includes(gistOf(command)))
      .map((command) => `The repository evidently uses "${command}", and ${CONFIG_FILE} does not mention it.`);
  } catch (error) {
    if (error instanceof JidokaError) return [explain(error)];
    throw error;
  }
}

/** Where the checkout has drifted from the repository's own commands, and from this version of jidoka. */
export async function drift(repository: Repository): Promise<string[]> {
  const stale = Object.entries(shippedFiles()).flatMap(([path, text]) => {
    const found = readText(join(repository.root, path));
    if (saysTheSame(found, text)) return [];
    return `${path} ${found === undefined ? "is missing" : "differs from this version's; delete it to have it renewed"}.`;
  });
  return [...(await configDrift(repository)), ...stale];
}

/** Copies a starter, or a role's prompt, to where it overrides the shipped one. */
export function eject(repository: Repository, name: string, force: boolean): FileReport & { kind: string } {
  refuseIfBare(repository);
  const kind = Object.hasOwn(STARTERS, name) ? "workflow" : Object.hasOwn(ROSTER, name) ? "prompt" : undefined;
  if (!kind) {
    const [workflows, roles] = [Object.keys(STARTERS), Object.keys(ROSTER)];
    throw new JidokaError("unknown_name", {
      message: `"${name}" is no starter and no role.${suggest(name, [...workflows, ...roles])}`,
      next: `Starters: ${workflows.join(", ")}\nRoles: ${roles.join(", ")}`,
    });
  }
  const [from, to] = kind === "workflow" ? ["workflows", WORKFLOW_FOLDER] : ["prompts", ".jidoka/prompts"];
  const file = `${name}.${kind === "workflow" ? "ts" : "md"}`;
  const report = put(repository.root, `${to}/${file}`, readText(packageFile(from, file)) ?? "", force);
  if (report.state !== "kept") return { ...report, kind };
  const message = `${report.path} exists, and differs from the shipped one.`;
  throw new JidokaError("file_exists", { message, kept: "It was left as it is.", next: "To replace it, add --force." });
}
