import { dbosEngine } from "../../src/engine/dbos/engine.js";
import { Lease } from "../../src/engine/lease.js";
import { newMember } from "../../src/engine/ownership.js";
import { openPostgresLedger } from "../../src/ledger/postgres.js";
import { DatabaseAddress } from "../../src/ledger/postgres-address.js";
import { requireDependency } from "../../src/system/package.js";
import { engineConformance } from "../night/engine-conformance.js";
import { testDatabase } from "../support/postgres.js";

/** DBOS is one to a process, and each worker here stands for a process. */
function forgetDbos() {
  for (const path of Object.keys(requireDependency.cache)) {
    if (path.includes("@dbos-inc")) Reflect.deleteProperty(requireDependency.cache, path);
  }
}

engineConformance(async () => {
  const address = new DatabaseAddress(testDatabase());
  const stations = [];
  async function join() {
    const ledger = await openPostgresLedger(address, { member: newMember() });
    const said = { home: "", name: "", version: "", offers: null, capacity: 0, draining: 0, warm: "[]" };
    stations.push({ ledger, address, lease: await Lease.take(ledger, 60_000, said) });
    return stations.at(-1);
  }
  const first = await join();
  await first.lease.announce({ offers: "[]", capacity: 4 });
  async function work(worker) {
    const station = await join();
    forgetDbos();
    return dbosEngine(station, { offers: [], capacity: 4 }).work(worker);
  }
  return {
    ledger: first.ledger,
    engine: () => ({ ...dbosEngine(first), work }),
    async [Symbol.asyncDispose]() {
      for (const { ledger, lease } of stations) await lease[Symbol.asyncDispose]().then(() => ledger.destroy());
    },
  };
});
