import { join } from "node:path";
import { runFolder } from "../phases/execution.js";
import type { Factory } from "./factory.js";

/** A folder below a run's, to read from. On a shared ledger it first gets what other machines have stored of it. */
export async function readableFolder({ stateFolder, fleet }: Factory, run: string, folder = ""): Promise<string> {
  if (fleet) await (await import("./fleet/files.js")).fetchFiles(fleet, run, folder && `${folder}/`);
  return join(runFolder(stateFolder, run), folder);
}
