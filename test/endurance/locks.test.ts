import { join } from "node:path";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { openSqliteLedger } from "../../src/ledger/sqlite.js";
import { getFact, setFact } from "../../src/ledger/store.js";
import { scratch } from "../support/scratch.js";

const inTransaction = (ledger, key) => ledger.transaction().execute((each) => setFact(each, key, 1));
// With a write-ahead log, as on Node 24, only a writer is ever kept out, and only by another.
const waitsForReaders = Number.parseInt(process.versions.node) < 24;

test.for([
  ["a transaction", ["begin exclusive"], (ledger) => inTransaction(ledger, "refused")],
  ["a lone write", ["begin exclusive"], (ledger) => setFact(ledger, "refused", 1)],
  ...(waitsForReaders
    ? [
        ["a read", ["begin exclusive"], (ledger) => getFact(ledger, "refused")],
        ["a commit", ["begin deferred", "select * from facts"], (ledger) => inTransaction(ledger, "refused")],
        ["a lone write's commit", ["begin deferred", "select * from facts"], (ledger) => setFact(ledger, "refused", 1)],
      ]
    : []),
])("after a lock has refused %s, the ledger works again for everyone", async ([, locking, refused]) => {
  using folder = scratch();
  const open = async () => {
    const ledger = await openSqliteLedger(join(folder.path, "ledger.db"));
    await sql`pragma busy_timeout = 0`.execute(ledger);
    return Object.assign(ledger, { [Symbol.asyncDispose]: () => ledger.destroy() });
  };
  await using mine = await open();
  await using other = await open();
  for (const statement of locking) await sql.raw(statement).execute(other);
  await expect(refused(mine)).rejects.toThrow("database is locked");
  await sql`rollback`.execute(other);

  await inTransaction(mine, "mine");
  await inTransaction(other, "other");
  expect(await Promise.all(["refused", "mine", "other"].map((key) => getFact(mine, key)))).toEqual([undefined, 1, 1]);
});
