import { existsSync } from "node:fs";
import { join } from "node:path";
import { restoreFiles, storedFiles } from "../../fleet/files.js";
import type { Fleet } from "../../fleet/fleet.js";
import type { PhaseRow } from "../../ledger/journal.js";
import { getRun } from "../../ledger/runs.js";
import { runFolder } from "../../phases/execution.js";
import { phaseFolder } from "../../phases/phase.js";
import { remove } from "../../system/files.js";

/** A conversation is fetched only by the phase that goes on in it. */
const filesOf = async ({ ledger }: Fleet, run: string, start = "") =>
  (await storedFiles(ledger, run, start)).filter(({ path }) => !path.startsWith("conversations/"));

/** For a reader. Where the run last executed, its own files are the newer. */
export async function fetchFiles(fleet: Fleet, run: string, start: string): Promise<void> {
  const root = runFolder(fleet.stateFolder, run);
  const stored = await filesOf(fleet, run, start);
  const { home, status } = await getRun(fleet.ledger, run);
  const isHere = home?.startsWith(`${fleet.home} `);
  if (isHere && status === "running") return;
  await restoreFiles(
    fleet.ledger,
    run,
    root,
    isHere ? stored.filter(({ path }) => !existsSync(join(root, path))) : stored,
  );
}

/** For a run's new owner. What an earlier stay has left here may be out of date. */
export async function takeOverFiles(fleet: Fleet, run: string, phases: PhaseRow[]): Promise<void> {
  const root = runFolder(fleet.stateFolder, run);
  remove(join(root, "conversations"));
  for (const row of phases) if (row.outcome === null) remove(phaseFolder(root, row));
  await restoreFiles(fleet.ledger, run, root, await filesOf(fleet, run));
}
