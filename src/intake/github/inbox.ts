import { setTimeout as sleep } from "node:timers/promises";
import type { Insertable } from "kysely";
import type { Ledger, Tables } from "../../ledger/tables.js";

const BATCH = 500;
/** Node accepts one connection in each turn of its loop, so a single turn would gather nothing. */
const GATHER_MS = 5;

type Letter = Insertable<Tables["inbox"]>;

/** Stores webhooks durably. Those that arrive together share one write, so a burst costs few syncs of the disk. */
export function inboxWriter(ledger: Ledger): (letter: Letter) => Promise<void> {
  let batch: { letters: Letter[]; stored: Promise<void> } | undefined;
  async function store(letters: Letter[]): Promise<void> {
    await sleep(GATHER_MS);
    if (batch?.letters === letters) batch = undefined;
    await ledger
      .insertInto("inbox")
      .values(letters)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  return (letter) => {
    if (!batch || batch.letters.length >= BATCH) {
      const letters: Letter[] = [];
      batch = { letters, stored: store(letters) };
    }
    batch.letters.push(letter);
    return batch.stored;
  };
}

/** Empties the inbox, and gives the repositories that its webhooks were about. A server's first poll is of all. */
export async function takeLetters(ledger: Ledger): Promise<Set<string>> {
  if (!(await ledger.selectFrom("inbox").select("id").limit(1).executeTakeFirst())) return new Set();
  return new Set((await ledger.deleteFrom("inbox").returning("forge").execute()).map(({ forge }) => forge));
}
