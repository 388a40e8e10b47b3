import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../core/errors.js";
import { isAlive, thisProcess } from "./process-identity.js";

const FREE = "free";
const RETRY_MS = 25;

export interface Lock extends Disposable {
  /** Its last holder died while holding it. */
  readonly abandoned: boolean;
}

function create(folder: string): void {
  mkdirSync(dirname(folder), { recursive: true });
  const draft = mkdtempSync(`${folder}-`);
  writeFileSync(join(draft, FREE), "");
  try {
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true });
    if (codeOf(error) !== "ENOTEMPTY" && codeOf(error) !== "EEXIST") throw error;
  }
}

/** Undefined if clean-up has just removed the lock. */
function holderOf(folder: string): string | undefined {
  try {
    return readdirSync(folder)[0];
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

export function isHeld(folder: string): boolean {
  const holder = holderOf(folder) ?? FREE;
  return holder !== FREE && isAlive(holder);
}

/**
 * Takes a lock between this machine's processes, unless a live one holds it. The lock is a folder with one token,
 * named for its holder; renaming the token is an atomic compare-and-swap, also when taking over from the dead.
 */
export function tryLock(folder: string): Lock | undefined {
  if (!existsSync(folder)) create(folder);
  const holder = holderOf(folder);
  if (holder === undefined || (holder !== FREE && isAlive(holder))) return undefined;
  const mine = join(folder, thisProcess());
  try {
    renameSync(join(folder, holder), mine);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
  return { abandoned: holder !== FREE, [Symbol.dispose]: () => renameSync(mine, join(folder, FREE)) };
}

/** Removes a lock unless it is held. Whoever wants it next makes it again. */
export function removeLock(folder: string): boolean {
  if (!tryLock(folder)) return false;
  const doomed = `${folder}-${thisProcess()}`;
  renameSync(folder, doomed);
  rmSync(doomed, { recursive: true });
  return true;
}

/** Waits for one of several interchangeable locks. */
export async function lockAny(folders: string[], signal?: AbortSignal): Promise<Lock> {
  for (;;) {
    for (const folder of folders) {
      const taken = tryLock(folder);
      if (taken) return taken;
    }
    await sleep(RETRY_MS, undefined, { signal });
  }
}

export const lock = (folder: string, signal?: AbortSignal): Promise<Lock> => lockAny([folder], signal);
