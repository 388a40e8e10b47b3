import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Fence } from "../system/fence.js";
import { isHeld, tryLock } from "../system/lock.js";
import type { Factory } from "./factory.js";

const RETRY_MS = { embedded: 25, shared: 250 };

/** A lock among all the processes that use a ledger. It passes on when its holder dies. */
export interface LedgerLock extends AsyncDisposable {
  /** On a shared ledger it lasts only as long as the lease's term, so work under it goes behind this. */
  fence?: Fence;
}

const folderOf = ({ stateFolder }: Factory, name: string) => join(stateFolder, "locks", name);

export async function tryLedgerLock(factory: Factory, name: string): Promise<LedgerLock | undefined> {
  if (factory.fleet) return (await import("../fleet/locks.js")).tryFleetLock(factory.fleet, name);
  const held = tryLock(folderOf(factory, name));
  return held && { [Symbol.asyncDispose]: async () => held[Symbol.dispose]() };
}

/** Waits for the lock. Undefined if the signal fires first. */
export async function ledgerLock(factory: Factory, name: string, signal?: AbortSignal) {
  while (!signal?.aborted) {
    const held = await tryLedgerLock(factory, name);
    if (held) return held;
    await sleep(RETRY_MS[factory.fleet ? "shared" : "embedded"]);
  }
  return undefined;
}

export const isLocked = async (factory: Factory, name: string): Promise<boolean> =>
  factory.fleet
    ? (await import("../fleet/locks.js")).isFleetLocked(factory.fleet, name)
    : isHeld(folderOf(factory, name));
