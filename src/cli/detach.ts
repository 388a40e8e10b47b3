import { type Result, UNFINISHED } from "../core/result.js";
import { busy } from "../engine/ownership.js";
import { backgroundLog, ensureServer } from "../factory/background.js";
import { engineOf, HOLDS, queuePause } from "../factory/queue.js";
import { resultOf } from "../factory/results.js";
import { type Order, type Plan, submit } from "../factory/submit.js";
import { getRun, type RunRow } from "../ledger/runs.js";
import { announce } from "./foreground.js";
import type { Session } from "./session.js";

/** Leaves a queued run to a server, and starts one if there is none. */
async function handOver(session: Session, run: RunRow, notes: string[] = []): Promise<Result> {
  const factory = await session.factory();
  if (factory.fleet) {
    announce(session, run, notes);
    return {
      ...(await resultOf(factory, run)),
      reason: await (await import("../factory/fleet/runners.js")).prospectOf(factory, run),
    };
  }
  const server = (await ensureServer(factory))
    ? `server: started until the queue is empty, with its log in ${backgroundLog(factory)}`
    : "server: already running, and it uses its own environment and logins";
  announce(session, run, [...notes, server]);
  const reason = (await queuePause(factory)) ? HOLDS.paused : "A server will run it.";
  return { ...(await resultOf(factory, run)), reason };
}

export const submitDetached = async (session: Session, plan: Plan, order: Order): Promise<Result> =>
  handOver(session, await submit(await session.factory(), plan, { ...order, queued: true }), plan.notes);

export async function resumeDetached(session: Session, run: RunRow): Promise<Result> {
  const factory = await session.factory();
  if (!UNFINISHED.includes(run.status)) return resultOf(factory, run);
  const queued = await engineOf(factory).queue(run);
  const now = await getRun(factory.ledger, run.id);
  if (!queued) throw busy(now);
  return handOver(session, now);
}
