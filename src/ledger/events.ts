import type { RunEvent, RunEventBody } from "../core/events.js";
import { memberOf } from "./shared.js";
import type { Ledger } from "./tables.js";

const PAGE = 1000;

export type StoredEvent = RunEvent & { id: number };

export const eventOf = (run: string, phase: string | null, body: RunEventBody): RunEvent => ({
  ...body,
  run,
  phase,
  time: Date.now(),
});

/** For a transaction that has written the run's row, and so holds its lock. */
export async function appendEvents(ledger: Ledger, events: readonly RunEvent[]): Promise<void> {
  for (const { run, phase, time, ...body } of events) {
    await ledger
      .insertInto("events")
      .values({ run, phase, time, type: body.type, body: JSON.stringify(body) })
      .execute();
  }
}

/**
 * For any other transaction. It takes that lock first, so that one run's events are committed in the order of their
 * ids, and whoever follows the run passes over none.
 */
export async function appendInTurn(transaction: Ledger, event: RunEvent): Promise<void> {
  if (memberOf(transaction))
    await transaction.selectFrom("runs").select("id").where("id", "=", event.run).forNoKeyUpdate().execute();
  await appendEvents(transaction, [event]);
}

/** The next page of events, oldest first: of one run, or of all. */
export async function eventsAfter(ledger: Ledger, after: number, run?: string): Promise<StoredEvent[]> {
  const all = ledger.selectFrom("events").selectAll().where("id", ">", after).orderBy("id").limit(PAGE);
  const rows = await (run ? all.where("run", "=", run) : all).execute();
  return rows.map(({ id, run, phase, time, body }) => ({
    id,
    run,
    phase,
    time,
    ...(JSON.parse(body) as RunEventBody),
  }));
}
