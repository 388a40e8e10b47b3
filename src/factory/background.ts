import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { readText, writeAtomically } from "../system/files.js";
import { packageFile } from "../system/package.js";
import type { Factory } from "./factory.js";
import { isLocked } from "./locks.js";

const LOG_LIMIT = 8 << 20;
const SWEEP_MS = { least: 10 * 60_000, most: 6 * 3_600_000 };

export const backgroundLog = ({ stateFolder }: Factory): string => join(stateFolder, "background.log");

/** Starts a jidoka command in a session of its own, so that it outlives this process and its shell. */
async function startApart(factory: Factory, args: string[]): Promise<void> {
  const { stateFolder, env } = factory;
  const path = backgroundLog(factory);
  const log = openSync(path, (statSync(path, { throwIfNoEntry: false })?.size ?? 0) > LOG_LIMIT ? "w" : "a", 0o600);
  using _log = { [Symbol.dispose]: () => closeSync(log) };
  const child = spawn(process.execPath, [packageFile("dist/bin.js"), ...args], {
    cwd: stateFolder,
    env: { ...env, JIDOKA_HOME: stateFolder, JIDOKA_DATABASE_URL: factory.fleet?.address.url },
    detached: true,
    stdio: ["ignore", log, log],
  });
  child.unref();
  await once(child, "spawn");
}

export const [STANDING_LOCK, ON_DEMAND_LOCK] = ["standing-server", "on-demand-server"];

export const serverRuns = async (factory: Factory): Promise<boolean> =>
  (await isLocked(factory, STANDING_LOCK)) || isLocked(factory, ON_DEMAND_LOCK);

/** Sees to it that queued runs have a server. True if one had to be started. */
export async function ensureServer(factory: Factory): Promise<boolean> {
  if (await serverRuns(factory)) return false;
  await startApart(factory, ["serve", "--until-idle"]);
  return true;
}

const sweepFile = ({ stateFolder }: Factory) => join(stateFolder, "next-sweep");

/** Sweeps take about a hundredth of the time at most, however large the home is. */
export function planSweep(factory: Factory, lastTookMs = 0): void {
  const pause = Math.min(Math.max(100 * lastTookMs, SWEEP_MS.least), SWEEP_MS.most);
  writeAtomically(sweepFile(factory), String(Date.now() + pause));
}

/** Starts the automatic clean-up apart, if it is due. Otherwise it costs one small read. */
export async function sweepIfDue(factory: Factory): Promise<void> {
  const due = readText(sweepFile(factory));
  const left = Number(due) - Date.now();
  // A longer pause was planned before the clock was set back.
  if (left > 0 && left <= SWEEP_MS.most) return;
  planSweep(factory);
  if (due !== undefined) await startApart(factory, ["gc", "--auto"]);
}
