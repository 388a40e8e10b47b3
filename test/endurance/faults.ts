import { setTimeout as sleep } from "node:timers/promises";
import { expect, vi } from "vitest";
import { about, kill } from "./machine.js";
import { DAY } from "./probe.js";

const JUMPS = [1000, 60_000, 3_600_000, DAY, 30 * DAY].flatMap((ms) => [ms, -ms]);
const BYTES_LEFT = [0, 0, 4096, 16_384, 65_536];

/** One of the items, by a number from 0 to 1. */
const pick = (items, share) => items[Math.floor(share * items.length)];

/** The condition's value as soon as it has one, or undefined if that takes too long. */
const soon = (condition) => vi.waitUntil(condition, { timeout: 2000, interval: 2 }).catch(() => undefined);

/** Holds a fault until the server's log shows that it was met, and then a little longer. */
async function hold({ server }, sign, share, [begin, end]) {
  const from = server.seen.stderr.length;
  await begin();
  const met = () => sign.test(server.seen.stderr.slice(from));
  if (await soon(met)) await sleep(400 * share);
  await end();
  return met();
}

export const childrenOf = (pid) => about(pid, `task/${pid}/children`).split(" ").filter(Boolean);
export const isBubblewrap = (pid) => /^\d+ \(bwrap\) [^Z]/.test(about(pid, "stat"));

export const expectOnly = (machine, count, what) =>
  vi.waitFor(() => expect(machine.processes(), what).toHaveLength(count), { timeout: 60_000, interval: 25 });

/** Each strikes a shift's server, and says whether it really did. `a` and `b` are chance, from 0 to 1. */
export const FAULTS = {
  async SIGKILL(shift) {
    if (!shift.isWorking()) return false;
    shift.server.child.kill("SIGKILL");
    await shift.server.done;
    await expectOnly(shift.machine, 0, "processes that outlive the server");
    await shift.startServer();
    return true;
  },

  "full disk"(shift, a, b) {
    const { tell, disks } = shift.machine;
    const disk = pick([disks[0], ...disks], a);
    const acts = [() => tell("fill", disk, pick(BYTES_LEFT, b)), () => tell("free", disk)];
    return hold(shift, /disk is full|No space left/i, b, acts);
  },

  "locked ledger"(shift, a) {
    const { tell } = shift.machine;
    return hold(shift, /^probe .*is locked/m, a, [() => tell("lock"), () => tell("unlock")]);
  },

  /** Bubblewrap itself, or the first process inside it. */
  async "killed sandbox"({ server }, a, b) {
    const target = await soon(() => {
      const sandbox = pick(childrenOf(server.child.pid).filter(isBubblewrap), a);
      return sandbox && (b < 0.5 ? sandbox : childrenOf(sandbox)[0]);
    });
    return target !== undefined && kill(target);
  },

  async "clock jump"(shift, a) {
    await shift.clock.jump(shift.server, pick(JUMPS, a));
    return shift.isWorking();
  },
};
