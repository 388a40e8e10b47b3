import { existsSync, realpathSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { parseDocument } from "yaml";
import packageJson from "../../../package.json" with { type: "json" };
import { userConfigFile } from "../../config/folders.js";
import { pausesOn, windowsOf } from "../../dispatch/quota-store.js";
import { hasLiveOwner } from "../../engine/ownership.js";
import { costOf, costQuery, NO_COST } from "../../ledger/calls.js";
import { readText, writeAtomically } from "../../system/files.js";
import { pidOf, thisProcess } from "../../system/process-identity.js";
import type { Factory } from "../factory.js";
import { serveSettings } from "../queue.js";
import { shownPause } from "./inbox.js";
import { allRuns, linesOf } from "./lines.js";

const WEEK_MS = 7 * 86_400_000;

export async function providersOf({ ledger }: Factory) {
  const now = Date.now();
  const calls = await costQuery(ledger)
    .select("provider")
    .where("started_at", ">=", now - WEEK_MS)
    .groupBy("provider")
    .execute();
  const pauses = (await pausesOn(ledger)).filter(({ cause, until }) => cause === "login" || until > now);
  const windows = (await windowsOf(ledger)).filter(({ resetsAt }) => resetsAt === null || resetsAt > now);
  return [...new Set([...calls, ...pauses, ...windows].map(({ provider }) => provider))].sort().map((name) => {
    const own = <T extends { provider: string }>(all: T[]) => all.filter(({ provider }) => provider === name);
    return {
      name,
      cost: own(calls).map(costOf)[0] ?? NO_COST,
      pauses: own(pauses).map(shownPause),
      windows: own(windows).map(({ name, used, resetsAt }) => ({ name, used, resetsAt })),
    };
  });
}

/** This server or the runners, and every other process that owns a run now, such as a `jidoka run` in a terminal. */
export async function runnersOf(factory: Factory) {
  const owned = (await allRuns(factory.ledger).where("status", "=", "running").execute()).filter(hasLiveOwner);
  if (factory.fleet) {
    const lines = new Map((await linesOf(factory, owned)).map((line) => [line.run, line]));
    const machines = await (await import("../fleet/runners.js")).machinesOf(factory);
    return machines.map((each) => ({ ...each, server: false, runs: each.runs.flatMap((run) => lines.get(run) ?? []) }));
  }
  const owners = new Set([thisProcess(), ...owned.flatMap(({ owner }) => owner ?? [])]);
  return Promise.all(
    [...owners].map(async (identity) => ({
      name: `${hostname()}, process ${pidOf(identity)}`,
      server: identity === thisProcess(),
      runner: null,
      runs: await linesOf(
        factory,
        owned.filter(({ owner }) => owner === identity),
      ),
    })),
  );
}

export function settingsOf(factory: Factory) {
  const { parallel, perRepository } = serveSettings(factory);
  return {
    parallel: Number.isFinite(parallel) ? parallel : null,
    perRepository: Number.isFinite(perRepository) ? perRepository : null,
    version: packageJson.version,
    home: factory.stateFolder,
    file: userConfigFile(factory.env),
  };
}

/** Keeps the file's comments and its other keys. A server reads it afresh, so the change holds at once. */
export function saveLimits(factory: Factory, limits: Record<"parallel" | "perRepository", number | null>): void {
  // This refuses a file that is already broken.
  const { file } = settingsOf(factory);
  const target = existsSync(file) ? realpathSync(file) : file;
  const document = parseDocument(readText(target) ?? "");
  for (const [key, value] of Object.entries(limits)) {
    if (value !== null) document.setIn(["serve", key], value);
    else if (document.hasIn(["serve", key])) document.deleteIn(["serve", key]);
  }
  writeAtomically(target, document.toString(), { mode: statSync(target, { throwIfNoEntry: false })?.mode });
}
