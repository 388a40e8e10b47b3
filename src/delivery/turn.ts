import { statusOf } from "../engine/ownership.js";
import { getRun, type RunRow } from "../ledger/runs.js";
import type { Execution } from "../phases/execution.js";

/** How long past its time a parked run keeps the turn. Its merge may have been sent, with the reply lost. */
const TURN_GRACE_MS = 60_000;

/** It is running, polling or between two runners: neither dead, nor over, nor waiting for a person. */
export function isUnderWay(run: RunRow): boolean {
  const moving = run.home !== null && run.served === 1 && (run.status === "interrupted" || run.status === "queued");
  return statusOf(run) === "running" || (moving ? run.updated_at : (run.wake_at ?? 0)) > Date.now() - TURN_GRACE_MS;
}

/** GitHub's merge call cannot name the base that it expects, so runs take turns from their look to their merge. */
export function takeTurn({ parts: { journal, run } }: Execution, key: string): Promise<boolean> {
  return journal.write(async (ledger) => {
    const mine = { value: JSON.stringify(run.id), updated_at: Date.now() };
    await ledger
      .insertInto("facts")
      .values({ key, ...mine })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const held = await ledger.selectFrom("facts").select("value").where("key", "=", key).executeTakeFirst();
    if (!held || held.value === mine.value) return held !== undefined;
    const holder = await getRun(ledger, JSON.parse(held.value) as string);
    if (isUnderWay(holder)) return false;
    const taking = ledger.updateTable("facts").set(mine).where("key", "=", key).where("value", "=", held.value);
    return (await taking.executeTakeFirstOrThrow()).numUpdatedRows > 0n;
  });
}

export const giveTurnBack = ({ parts: { journal, run } }: Execution, key: string) =>
  journal.write((ledger) =>
    ledger.deleteFrom("facts").where("key", "=", key).where("value", "=", JSON.stringify(run.id)).execute(),
  );
