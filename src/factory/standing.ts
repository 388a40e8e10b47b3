import { JidokaError } from "../core/errors.js";
import { behind } from "../system/fence.js";
import { rest } from "../system/rest.js";
import { STANDING_LOCK } from "./background.js";
import type { Duty } from "./duty.js";
import type { Factory } from "./factory.js";
import { type LedgerLock, ledgerLock } from "./locks.js";

export const LOCK_WAIT_MS = 2000;

/** A server's place as the only standing one of its ledger. */
export interface Standing extends AsyncDisposable {
  /** The duty, done only while the place is held. A server that was cut off from the database takes it again first. */
  whileHeld(duty: Duty): Duty;
}

async function firstLock(factory: Factory, signal: AbortSignal, say: (text: string) => void): Promise<LedgerLock> {
  const { fleet, stateFolder } = factory;
  let held = await ledgerLock(factory, STANDING_LOCK, AbortSignal.timeout(LOCK_WAIT_MS));
  if (!held && fleet) {
    say("Another server holds the database. If it has died, this one takes over when its lease has run out.");
    const ends = performance.now() + fleet.lease.length;
    while (!held && performance.now() < ends && !signal.aborted)
      held = await ledgerLock(factory, STANDING_LOCK, AbortSignal.timeout(LOCK_WAIT_MS));
  }
  if (held) return held;
  const message = `A server is already running for ${fleet?.address.shown ?? stateFolder}.`;
  throw new JidokaError("server_running", { message, next: "See what it is doing with: jidoka queue" });
}

/** The place is given up when the drain begins, so that nobody hands a run to a server that will not start it. */
export async function takeStanding(factory: Factory, drain: AbortSignal, say: (text: string) => void) {
  const leaving = new AbortController();
  const signal = AbortSignal.any([drain, leaving.signal]);
  let current: Promise<LedgerLock | undefined> = Promise.resolve(await firstLock(factory, drain, say));

  async function again(lost: LedgerLock): Promise<LedgerLock | undefined> {
    await lost[Symbol.asyncDispose]();
    for (; !signal.aborted; await rest(LOCK_WAIT_MS, signal)) {
      const held = await ledgerLock(factory, STANDING_LOCK, signal).catch(() => undefined);
      if (held) return held;
    }
    return undefined;
  }

  async function held(): Promise<LedgerLock | undefined> {
    for (;;) {
      const asked = current;
      const lock = await asked;
      if (!lock?.fence?.signal.aborted) return lock;
      if (current === asked) current = again(lock);
    }
  }

  const resign = () => (current = current.then(async (lock) => void (await lock?.[Symbol.asyncDispose]())));
  signal.addEventListener("abort", () => void resign());
  return {
    whileHeld: (duty) => async (_, until, complain) => {
      for (let lock = await held(); lock; lock = await held()) {
        const { fence } = lock;
        await behind(fence, () => duty(factory, fence ? AbortSignal.any([until, fence.signal]) : until, complain));
        if (until.aborted || !fence?.signal.aborted) return;
      }
    },
    async [Symbol.asyncDispose]() {
      leaving.abort();
      await resign();
    },
  } satisfies Standing;
}
