import { join } from "node:path";
import { withMachines } from "./fleet.js";
import { testDatabase } from "./postgres.js";
import { storedFactory } from "./stored.js";

/**
 * A stored home, and an empty database. `migrate` copies the one into the other. After `moveHome`, commands run in
 * a new home on that database, and no machine sees the old one.
 */
export function migratingFactory(format, options) {
  const factory = storedFactory(format, { ...options, engine: "embedded" });
  const url = testDatabase();
  const shared = { JIDOKA_DATABASE_URL: url };
  return Object.assign(withMachines(factory, url), {
    startMigration: (...args) =>
      factory.start(["migrate", ...args], { env: { ...shared, JIDOKA_HOME: factory.state } }),
    async migrate() {
      const { code, json, stderr } = await factory.startMigration("--json").done;
      return { ...json, code, stderr };
    },
    moveHome: () => Object.assign(factory.env, shared, { JIDOKA_HOME: join(factory.root, "new-state") }),
  });
}
