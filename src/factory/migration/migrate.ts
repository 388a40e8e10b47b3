import { sql } from "kysely";
import { stateFolder } from "../../config/folders.js";
import { JidokaError } from "../../core/errors.js";
import { Redactor } from "../../core/redact.js";
import { secretsIn } from "../../core/secret-values.js";
import { newMember } from "../../engine/ownership.js";
import { withoutDatabase } from "../../fleet/join.js";
import { receiptKeys, recordSigner } from "../../gates/receipt/signers.js";
import { openPostgresLedger } from "../../ledger/postgres.js";
import { DatabaseAddress } from "../../ledger/postgres-address.js";
import { getFact, setFact } from "../../ledger/store.js";
import type { Ledger } from "../../ledger/tables.js";
import type { Repository } from "../../workspace/repository.js";
import { definitionOf } from "../execute.js";
import { latestEventId } from "../floor/activity.js";
import { secretsHandedOver } from "../known-secrets.js";
import { copyObjects, findCheckouts, recordOrigins } from "./checkouts.js";
import { copyFiles } from "./files.js";
import { openSource, type Source } from "./source.js";
import { copyTables } from "./tables.js";

const KEY = "migration";
/** A server or a runner that has only been started writes in none of these. */
const OF_WORK = ["runs", "works", "events", "decisions", "projects", "threads", "inbox"] as const;

export interface Migration {
  home: string;
  database: string;
  /** An earlier `migrate` had done all this. */
  already: boolean;
  rows: Record<string, number>;
  files: { count: number; bytes: number; left: string[] };
  /** Checkouts that are no longer there. Their runs come without their commits. */
  gone: string[];
  /** Runs of which their checkout has lost a commit. */
  incomplete: string[];
  /** Checkouts that stay repositories of their own, though another has the same remote. */
  apart: string[];
}

/** Tells one state of one home from any other. */
const markOf = async ({ stateFolder, ledger }: Source) => `${await latestEventId(ledger)} ${stateFolder}`;

/** The migration that has already brought this home, if any. Refuses a database that has other work. */
async function earlierOf(target: Ledger, source: Source, database: string): Promise<Migration | undefined> {
  const earlier = await getFact<{ mark: string; migration: Migration }>(target, KEY);
  if (earlier?.mark === (await markOf(source))) return { ...earlier.migration, database, already: true };
  for (const table of OF_WORK) {
    if (!(await target.selectFrom(table).select(sql.lit(1).as("any")).limit(1).executeTakeFirst())) continue;
    const why = earlier?.migration.home === source.stateFolder ? "this home as it was earlier" : `${table} of its own`;
    throw new JidokaError("database_not_empty", {
      message: `${database} already holds ${why}, and two ledgers are never merged.`,
      kept: "Nothing was migrated.",
      next: "Set JIDOKA_DATABASE_URL to an empty database.",
    });
  }
  return undefined;
}

/** A CLI's transcript is not redacted in the home, so it may hold whatever its run's config handed over. */
async function learnSecrets(source: Source, checkouts: Map<string, Repository>, env: NodeJS.ProcessEnv) {
  const runs = await source.ledger.selectFrom("runs").selectAll().groupBy(["repository", "definition"]).execute();
  const secrets = new Set<string>();
  for (const run of runs) {
    const [repository, { config }] = [checkouts.get(run.repository), await definitionOf(source, run)];
    if (repository) for (const secret of await secretsHandedOver(repository, config, env)) secrets.add(secret);
  }
  return secrets;
}

/** Copies the embedded home into the shared database. Its runs appear there in one transaction, or not at all. */
export async function migrateHome(given: NodeJS.ProcessEnv, signal: AbortSignal, say: (text: string) => void) {
  if (!given.JIDOKA_DATABASE_URL) {
    throw new JidokaError("no_database", {
      message: "JIDOKA_DATABASE_URL is not set, so there is nowhere to migrate to.",
      next: "Set it to the URL of an empty Postgres database.",
    });
  }
  const address = new DatabaseAddress(given.JIDOKA_DATABASE_URL);
  const redactor = new Redactor([...secretsIn(given), ...address.secrets]);
  await using source = await openSource(stateFolder(given), signal);
  await source.refuseIfInUse();
  // Not as a member of the fleet, since that would give the home an id.
  const ledger = await openPostgresLedger(address, { member: newMember() });
  await using _ledger = { [Symbol.asyncDispose]: () => ledger.destroy() };
  const done = await earlierOf(ledger, source, address.shown);
  if (done) return done;

  const { found, gone } = await findCheckouts(source, withoutDatabase(given));
  redactor.add(await learnSecrets(source, found, given));
  say("Copying commits");
  const incomplete = await copyObjects(source, { ledger, redactor }, found);
  return await ledger.transaction().execute(async (transaction): Promise<Migration> => {
    // Reading the home comes between its statements.
    await sql`set local idle_in_transaction_session_timeout = '5min'`.execute(transaction);
    const meanwhile = await earlierOf(transaction, source, address.shown);
    if (meanwhile) return meanwhile;
    const apart = await recordOrigins(transaction, [...found.values()]);
    // A server makes its first person, with no password, when it starts.
    for (const { name } of await source.ledger.selectFrom("people").select("name").execute())
      await transaction.deleteFrom("people").where("name", "=", name).where("password", "is", null).execute();
    say("Copying the ledger");
    const rows = await copyTables(source, transaction, found);
    say("Copying logs, artefacts and conversations");
    const files = await copyFiles(source, transaction, redactor);
    for (const key of await receiptKeys(source)) await recordSigner(transaction, key);
    const about = { home: source.stateFolder, database: address.shown, already: false };
    const migration = { ...about, rows, files, gone, incomplete, apart };
    await setFact(transaction, KEY, { mark: await markOf(source), migration });
    await source.refuseIfInUse();
    return migration;
  });
}
