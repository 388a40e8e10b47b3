import { linkSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import packageJson from "../../package.json" with { type: "json" };
import { loadUserFile } from "../config/load.js";
import { codeOf } from "../core/errors.js";
import { Redactor } from "../core/redact.js";
import { secretsIn } from "../core/secret-values.js";
import { dbosEngine } from "../engine/dbos/engine.js";
import { Lease } from "../engine/lease.js";
import { newMember } from "../engine/ownership.js";
import { openPostgresLedger } from "../ledger/postgres.js";
import { DatabaseAddress } from "../ledger/postgres-address.js";
import { newId } from "../ledger/runs.js";
import { readText, remove } from "../system/files.js";
import type { Fleet } from "./fleet.js";
import { waysTo } from "./out-of-reach.js";

const LEASE_MS = 30_000;
/** The driver reads these from the process itself, so nothing that jidoka starts needs them. */
const OF_THE_DATABASE = /^(JIDOKA_DATABASE_URL|PGPASSWORD|PGPASSFILE)$/;

export const withoutDatabase = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !OF_THE_DATABASE.test(name)));

/** Made on first use. A link appears whole or not at all, and never replaces another process's. */
function homeId(stateFolder: string): string {
  const file = join(stateFolder, "home-id");
  const known = readText(file);
  if (known) return known;
  const id = newId();
  try {
    writeFileSync(`${file}-${id}`, id, { flush: true });
    linkSync(`${file}-${id}`, file);
    return id;
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
    return readText(file) ?? id;
  } finally {
    remove(`${file}-${id}`);
  }
}

/** Opens the shared ledger, and takes a lease on it until disposal. */
export async function joinFleet(
  url: string,
  stateFolder: string,
  given: NodeJS.ProcessEnv,
): Promise<Fleet & AsyncDisposable> {
  const address = new DatabaseAddress(url);
  // The same URL or password may be there under another name, which a provider's `env` could pass on.
  const env = Object.fromEntries(Object.entries(withoutDatabase(given)).filter((each) => !address.isIn(...each)));
  const redactor = new Redactor([...secretsIn(given), ...address.secrets]);
  const [home, length] = [homeId(stateFolder), loadUserFile(env).value.serve?.lease ?? LEASE_MS];
  const ledger = await openPostgresLedger(address, { member: newMember() });
  const said = {
    home,
    name: hostname(),
    version: packageJson.version,
    offers: null,
    capacity: 0,
    draining: 0,
    warm: "[]",
  };
  const lease = await Lease.take(ledger, length, said).catch(async (error: unknown) => {
    await ledger.destroy();
    throw error;
  });
  const leave = async () => {
    await lease[Symbol.asyncDispose]();
    await ledger.destroy();
  };
  const engine = () => dbosEngine(fleet, fleet.offer);
  const fleet: Fleet = {
    ledger,
    address,
    lease,
    home,
    stateFolder,
    env,
    redactor,
    engine,
    ways: waysTo(address, given),
  };
  return Object.assign(fleet, { [Symbol.asyncDispose]: leave });
}
