import { embeddedEngine } from "../../src/engine/embedded.js";
import { openSqliteLedger } from "../../src/ledger/sqlite.js";
import { engineConformance } from "./engine-conformance.js";

engineConformance(async () => {
  const ledger = await openSqliteLedger(":memory:");
  return { ledger, engine: () => embeddedEngine(ledger), [Symbol.asyncDispose]: () => ledger.destroy() };
});
