import { getRun } from "../../ledger/runs.js";
import type { Ledger } from "../../ledger/tables.js";
import type { Execution } from "../../phases/execution.js";
import type { Phase } from "../../phases/phase.js";
import { deliveryOf, park, type StepState } from "../step.js";
import { isUnderWay } from "../turn.js";
import { Entries, type Entry, type Move } from "./entries.js";

const queueOf = (execution: Execution) =>
  new Entries(
    execution.parts.ledger,
    { repository: execution.parts.repository.id, target: `origin/${deliveryOf(execution).target}` },
    (body) => execution.parts.journal.write(body),
  );

/** A change that has gone back to its builder, or waits for a person, keeps its place and holds nobody up. */
async function holdsUp(ledger: Ledger, { run, updated_at }: Entry): Promise<boolean> {
  if (!isUnderWay(await getRun(ledger, run))) return false;
  const builds = ledger.selectFrom("phases").select("key").where("run", "=", run).where("role", "=", "builder");
  return !(await builds.where("started_at", ">", updated_at).executeTakeFirst());
}

/**
 * Parks a pull request until those before it have merged. Only the first in line is brought up to date, so that each
 * pays for one more round of CI, and not one for every change ahead of it.
 */
export async function waitInLine<S>(phase: Phase<S & StepState>, mayJoin: boolean): Promise<void> {
  const { ledger, run, options } = phase.execution.parts;
  const [entries, revision] = [queueOf(phase.execution), phase.input.commit];
  if (mayJoin) await entries.add([{ run: run.id, revision, trial: run.id }], options.actor);
  const line = await entries.ships();
  const mine = line.find((entry) => entry.run === run.id);
  if (!mine) return;
  for (const earlier of line.filter(({ seq }) => seq < mine.seq)) {
    if (!(await holdsUp(ledger, earlier))) continue;
    const reason = `Run ${earlier.run} is ahead of it in the merge queue.`;
    await entries.move([mine], { state: "waiting", reason, revision });
    await park(phase, reason);
  }
  await entries.move([mine], { state: "checking", revision });
}

export async function leaveLine(execution: Execution, move: Move): Promise<void> {
  const entries = queueOf(execution);
  const mine = (await entries.ships()).filter(({ run }) => run === execution.parts.run.id);
  await entries.move(mine, move);
}
