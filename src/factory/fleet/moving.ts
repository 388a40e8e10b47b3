import { type Fleet, placeOf } from "../../fleet/fleet.js";
import { type Journal, type PhaseRow, putPhase } from "../../ledger/journal.js";
import type { RunRow } from "../../ledger/runs.js";
import type { Equipment } from "../equipment.js";
import { takeOverFiles } from "./files.js";

/**
 * Makes this home the run's. An agent's phase that was cut short in another home starts again, since its files
 * stayed there, and what it remembers is true only of those.
 */
export async function settleIn(fleet: Fleet, run: RunRow, journal: Journal, phases: PhaseRow[], equipment: Equipment) {
  const home = placeOf(fleet, equipment.repository);
  if (run.home === home) return;
  if (phases.length > 0) await takeOverFiles(fleet, run.id, phases);
  const cutShort = phases.filter(({ lane, status }) => lane === "agent" && status === "running");
  for (const row of cutShort) row.state = "{}";
  await journal.write(
    async (transaction) => {
      for (const row of cutShort) await putPhase(transaction, row);
    },
    { home, sandbox: equipment.sandbox.type },
  );
}
