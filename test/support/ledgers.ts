import { join } from "node:path";
import { newMember } from "../../src/engine/ownership.js";
import { openPostgresLedger } from "../../src/ledger/postgres.js";
import { DatabaseAddress } from "../../src/ledger/postgres-address.js";
import { openSqliteLedger } from "../../src/ledger/sqlite.js";
import { testDatabase } from "./postgres.js";
import { scratch } from "./scratch.js";

export const LEDGERS = ["SQLite", "Postgres"];

/** An empty ledger of one kind. `reopen` gives another opening of the same one. */
export async function testLedger(kind) {
  const folder = scratch();
  const address = kind === "Postgres" && new DatabaseAddress(testDatabase());
  const opened = [];
  async function reopen() {
    const opening = address
      ? openPostgresLedger(address, { member: newMember() })
      : openSqliteLedger(join(folder.path, "ledger.db"));
    const ledger = await opening;
    opened.push(ledger);
    return ledger;
  }
  return {
    ledger: await reopen(),
    reopen,
    async [Symbol.asyncDispose]() {
      for (const ledger of opened) await ledger.destroy();
      folder[Symbol.dispose]();
    },
  };
}
