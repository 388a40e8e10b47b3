import { canDo, runnersOf } from "../../engine/members.js";
import type { RunRow } from "../../ledger/runs.js";
import type { Factory } from "../factory.js";
import { HOLDS, queuePause } from "../queue.js";

/** What will become of a run that has just been queued, in words for whoever queued it. */
export async function prospectOf(factory: Factory, run: RunRow): Promise<string> {
  if (await queuePause(factory)) return HOLDS.paused;
  const able = (await runnersOf(factory.ledger)).some((runner) => !runner.draining && canDo(runner, run));
  const needs = (JSON.parse(run.needs ?? "[]") as string[]).join(" ");
  return able ? "A runner will run it." : `It needs ${needs}. ${HOLDS.runner}`;
}
