import { sql } from "kysely";
import { UNFINISHED } from "../../core/result.js";
import { getFact, restateFact } from "../../ledger/store.js";
import type { Factory } from "../factory.js";
import { diskSettings } from "../gc.js";

const KEY = "disk keep";
const BATCH = 100;

/** The server's `disk.keep` holds for the database, so that no laptop's setting empties it for everybody. */
export const publishKeep = (factory: Factory): Promise<void> =>
  restateFact(factory.ledger, KEY, diskSettings(factory).keep);

/** Removes the stored logs and conversations of runs that ended longer ago than they are kept. */
export async function sweepStored(factory: Factory, dryRun: boolean) {
  const { ledger } = factory;
  const keep = (await getFact<number>(ledger, KEY)) ?? diskSettings(factory).keep;
  // A revision goes on in the conversations of the run before it.
  const borrowed = ledger
    .selectFrom("runs")
    .select(sql<string>`(regexp_matches(options, 'runs/(\\w+)/conversations/', 'g'))[1]`.as("id"))
    .where("status", "in", UNFINISHED);
  const ended = ledger
    .selectFrom("runs")
    .select("id")
    .where("status", "not in", UNFINISHED)
    .where("updated_at", "<", Date.now() - keep)
    .where("id", "not in", borrowed);
  const ofThePast = sql<boolean>`(path like 'phases/%' or path like 'conversations/%')`;
  const expired = await ledger
    .selectFrom("files")
    .select(["run", sql<number>`sum(size - position)`.as("bytes")])
    .where(ofThePast)
    .where("run", "in", ended)
    .groupBy("run")
    .execute();
  for (let at = 0; !dryRun && at < expired.length; at += BATCH) {
    const runs = expired.slice(at, at + BATCH).map(({ run }) => run);
    // Asked again, since a run may have been resumed or revised meanwhile.
    await ledger
      .deleteFrom("files")
      .where(ofThePast)
      .where("run", "in", ended.where("id", "in", runs))
      .execute();
  }
  return { runs: expired.length, bytes: expired.reduce((sum, { bytes }) => sum + bytes, 0) };
}
