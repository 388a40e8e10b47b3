import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { stateFolder } from "../config/folders.js";
import { JidokaError, messageOf } from "../core/errors.js";
import { Redactor } from "../core/redact.js";
import { secretsIn } from "../core/secret-values.js";
import type { Fleet } from "../fleet/fleet.js";
import { openSqliteLedger } from "../ledger/sqlite.js";
import type { Ledger } from "../ledger/tables.js";

/** One home, opened. Every use case takes it first. */
export interface Factory extends AsyncDisposable {
  env: NodeJS.ProcessEnv;
  stateFolder: string;
  ledger: Ledger;
  redactor: Redactor;
  /** Set where the ledger is shared with other machines. */
  fleet?: Fleet;
}

export async function openFactory(env: NodeJS.ProcessEnv): Promise<Factory> {
  const folder = stateFolder(env);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (env.JIDOKA_DATABASE_URL) {
      const fleet = await (
        await import("../fleet/join.js")
      ).joinFleet(env.JIDOKA_DATABASE_URL, realpathSync(folder), env);
      const { ledger, redactor, stateFolder: real } = fleet;
      return {
        fleet,
        ledger,
        redactor,
        env: fleet.env,
        stateFolder: real,
        [Symbol.asyncDispose]: fleet[Symbol.asyncDispose],
      };
    }
    const ledger = await openSqliteLedger(join(folder, "ledger.db"));
    const redactor = new Redactor(secretsIn(env));
    return { env, stateFolder: realpathSync(folder), ledger, redactor, [Symbol.asyncDispose]: () => ledger.destroy() };
  } catch (cause) {
    if (cause instanceof JidokaError) throw cause;
    const message = `Cannot open jidoka's state in ${folder}: ${messageOf(cause)}`;
    throw new JidokaError("bad_home", { message, next: "Mend that, or set JIDOKA_HOME to another folder.", cause });
  }
}
