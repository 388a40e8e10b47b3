import { asRunner, canDo, runnersAtWork } from "../../engine/members.js";
import type { RunRow } from "../../ledger/runs.js";
import type { Factory } from "../factory.js";
import { HOLDS, lackOfRunner, queuePause } from "../queue.js";

/** Each runner, and any other process that is executing a run, with the ids of its runs. By name. */
export async function machinesOf({ ledger }: Factory) {
  const members = await ledger.selectFrom("members").selectAll().orderBy("name").orderBy("joined_at").execute();
  const running = await ledger.selectFrom("runs").select(["id", "owner"]).where("status", "=", "running").execute();
  return members.flatMap((member) => {
    const { id, name, version, offers, capacity, draining } = asRunner(member);
    const runs = running.filter(({ owner }) => owner === id).map((run) => run.id);
    const seenAt = member.expires_at - member.lease;
    const runner = member.offers === null ? null : { version, offers, capacity, draining, seenAt };
    return runner || runs.length > 0 ? { name, runner, runs } : [];
  });
}

export const runnerList = async (factory: Factory) =>
  (await machinesOf(factory)).flatMap(({ runner, ...rest }) => (runner ? { ...rest, ...runner } : []));

/** What will become of a run that has just been queued, in words for whoever queued it. */
export async function prospectOf(factory: Factory, run: RunRow): Promise<string> {
  if (await queuePause(factory)) return HOLDS.paused;
  const able = (await runnersAtWork(factory.ledger)).some((runner) => canDo(runner, run));
  return able ? "A runner will run it." : lackOfRunner(run.needs ?? "[]");
}
