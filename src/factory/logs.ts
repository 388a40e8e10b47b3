import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { phasesOf } from "../ledger/journal.js";
import { phaseFolder } from "../phases/phase.js";
import type { Factory } from "./factory.js";
import { readableFolder } from "./run-files.js";

/** Each phase of a run, or the one with a key, with the files that its agent and commands wrote to. */
export async function logFilesOf(factory: Factory, run: string, key?: string | null) {
  const logs = [];
  for (const phase of await phasesOf(factory.ledger, run)) {
    if (key !== undefined && phase.key !== key) continue;
    const folder = await readableFolder(factory, run, phaseFolder("", phase));
    const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".log")) : [];
    logs.push({ phase: phase.key, folder, files: names.map((name) => join(folder, name)) });
  }
  return logs;
}
