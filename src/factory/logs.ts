import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { phasesOf } from "../ledger/journal.js";
import { runFolder } from "../phases/execution.js";
import { phaseFolder } from "../phases/phase.js";
import type { Factory } from "./factory.js";

/** Each phase of a run with the files that its agent and commands wrote to. */
export async function logFilesOf({ ledger, stateFolder }: Factory, run: string) {
  return (await phasesOf(ledger, run)).map((phase) => {
    const folder = phaseFolder(runFolder(stateFolder, run), phase);
    const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".log")) : [];
    return { phase: phase.key, folder, files: names.map((name) => join(folder, name)) };
  });
}
