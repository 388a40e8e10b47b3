import { constants, copyFileSync, existsSync, mkdtempSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sql } from "kysely";
import { JidokaError } from "../../core/errors.js";
import { UNFINISHED } from "../../core/result.js";
import { hasLiveOwner } from "../../engine/ownership.js";
import { openSqliteLedger } from "../../ledger/sqlite.js";
import type { Ledger, Tables } from "../../ledger/tables.js";
import { remove } from "../../system/files.js";
import { isHeld } from "../../system/lock.js";
import { ON_DEMAND_LOCK, STANDING_LOCK } from "../background.js";

const LEDGER_FILES = ["ledger.db", "ledger.db-wal", "ledger.db-journal"];

/** An embedded home, read through a copy of its ledger: opening the original would upgrade it. */
export interface Source extends AsyncDisposable {
  stateFolder: string;
  ledger: Ledger;
  /** Throws if anything has used the home since it was opened. */
  refuseIfInUse(): Promise<void>;
  /** A table's rows in their order, a batch at a time. */
  rowsOf<Row>(table: keyof Tables, size: number): AsyncGenerator<Row[]>;
}

const inUse = (message: string, next: string) =>
  new JidokaError("home_in_use", { message, kept: "Nothing was migrated.", next });

export async function openSource(stateFolder: string, signal: AbortSignal): Promise<Source> {
  const files = () => LEDGER_FILES.filter((name) => existsSync(join(stateFolder, name)));
  if (!files().includes("ledger.db")) {
    const next = "Set JIDOKA_HOME to the home that is to be copied.";
    throw new JidokaError("no_ledger", { message: `${stateFolder} holds no embedded ledger.`, next });
  }
  const stampOf = () => files().map((name) => statSync(join(stateFolder, name)).mtimeMs);
  const [stamp, folder] = [stampOf().join(), mkdtempSync(join(tmpdir(), "jidoka-migrate-"))];
  const copy = async () => {
    for (const name of files()) copyFileSync(join(stateFolder, name), join(folder, name), constants.COPYFILE_FICLONE);
    return openSqliteLedger(join(folder, "ledger.db"));
  };
  const ledger = await copy().catch((error: unknown) => {
    remove(folder);
    throw error;
  });
  return {
    stateFolder,
    ledger,
    async refuseIfInUse() {
      if ([STANDING_LOCK, ON_DEMAND_LOCK].some((name) => isHeld(join(stateFolder, "locks", name))))
        throw inUse(`A server is running for ${stateFolder}.`, "Stop it first.");
      const running = await ledger.selectFrom("runs").select(["id", "owner"]).where("status", "=", "running").execute();
      const live = running.find(hasLiveOwner);
      if (live) throw inUse(`Run ${live.id} is running.`, "Let it end, or stop it with Ctrl-C.");
      // Only this home knows that its deploy command has started, so a runner would start it again.
      const deploying = await ledger
        .selectFrom("deployments")
        .innerJoin("runs", "runs.id", "deployments.run")
        .select("run")
        .where("deployments.status", "=", "running")
        .where("runs.status", "in", UNFINISHED)
        .executeTakeFirst();
      if (deploying) {
        const next = `Without JIDOKA_DATABASE_URL, let it end with: jidoka resume ${deploying.run}`;
        throw inUse(`Run ${deploying.run} is in the middle of a deployment.`, next);
      }
      if (stampOf().join() !== stamp) throw inUse("The home was used while it was being copied.", "Migrate again.");
    },
    async *rowsOf<Row>(table: keyof Tables, size: number) {
      for (let last = 0; ; signal.throwIfAborted()) {
        const { rows } = await sql<Row & { place?: number }>`select rowid as place, * from ${sql.table(table)}
          where rowid > ${last} order by rowid limit ${size}`.execute(ledger);
        if (rows.length === 0) return;
        last = rows.at(-1)?.place ?? Infinity;
        yield rows.map((row) => ({ ...row, place: undefined }));
      }
    },
    async [Symbol.asyncDispose]() {
      await ledger.destroy();
      remove(folder);
    },
  };
}
