import { sql } from "kysely";
import { plural } from "../core/text.js";
import { CODE, getRun, moveRun, type RunRow, transition } from "../ledger/runs.js";
import type { Ledger } from "../ledger/tables.js";
import { rest } from "../system/rest.js";
import { arrange } from "./arrange.js";
import { type Entry, ENTRY, type Limits, type Policy, type Standing, type Worker } from "./engine.js";
import { hasLiveOwner, ownerOn, statusOf } from "./ownership.js";

const RETRY_MS = 500;

/** Spelt as in the partial index, which a parameter would not match. */
export const queuedRuns = (ledger: Ledger) => ledger.selectFrom("runs").where("status", "=", sql.lit("queued"));

/** The queued runs that are due by a time, without those that stand further back than `depth` in their repository. */
async function frontOfLine(ledger: Ledger, depth: number | undefined, by: number) {
  const due = queuedRuns(ledger)
    .select([...ENTRY, "seq"])
    .where((row) => row.or([row("wake_at", "is", null), row("wake_at", "<=", by)]));
  if (depth === undefined) return due.execute();
  // One that was not handed to the queue may not be adopted, and so cannot stand for those behind it.
  const fronts = [await due.where("served", "=", 0).execute()];
  // From one repository to the next in the index, since `distinct` would pass every queued run.
  const next = queuedRuns(ledger).select("repository").where("served", "=", 1).orderBy("repository").limit(1);
  for (
    let at = await next.executeTakeFirst();
    at;
    at = await next.where("repository", ">", at.repository).executeTakeFirst()
  ) {
    const own = due.where("served", "=", 1).where("repository", "=", at.repository);
    fronts.push(await own.orderBy("seq").limit(depth).execute());
  }
  return fronts.flat();
}

/** The runs that are executing, and those that wait to: all of them, or those whose wait ends by a time. */
export async function survey(ledger: Ledger, policy: Policy, by = Number.MAX_SAFE_INTEGER) {
  // Read first, so that a run which starts meanwhile is found by the second query.
  const queued = await frontOfLine(ledger, policy.depth, by);
  const others = await ledger
    .selectFrom("runs")
    .select([...ENTRY, "seq"])
    .where((row) =>
      row.or([
        row("status", "in", ["running", "interrupted"]),
        // A blocked run has a time only once a person has decided what it was blocked on.
        row.and([row("status", "in", ["waiting", "blocked"]), row("wake_at", "<=", by)]),
      ]),
    )
    .execute();
  const latest = new Map([...queued, ...others].map((run) => [run.id, run]));
  const runs: Entry[] = [...latest.values()].sort((a, b) => a.seq - b.seq);
  const busy = new Set(runs.filter(hasLiveOwner));
  return { busy: [...busy], line: runs.filter((run) => !busy.has(run) && (run.served === 1 || policy.adopts(run))) };
}

/** How often a run has been picked up after an interruption since it last finished a phase. */
async function recoveriesOf(ledger: Ledger, run: string): Promise<number> {
  const { finished } = await ledger
    .selectFrom("phases")
    .select(({ fn }) => fn.max<number | null>("ended_at").as("finished"))
    .where("run", "=", run)
    .where("outcome", "is not", null)
    .executeTakeFirstOrThrow();
  const moves = ledger.selectFrom("events").select("id").where("run", "=", run).where("type", "=", "status");
  const since = moves.where("time", ">", finished ?? 0);
  return (await since.where("body", "like", '%"from":"interrupted","to":"running"%').execute()).length;
}

/** Makes this process the owner, or blocks a run that keeps being interrupted. Call it inside a transaction. */
export async function take(ledger: Ledger, entry: Entry, limits: Limits): Promise<RunRow | undefined> {
  const run = { ...entry, status: statusOf(entry) };
  if (run.status === "interrupted" && (await recoveriesOf(ledger, run.id)) >= limits.recoveries) {
    const reason = `It was picked up ${plural(limits.recoveries, "time")} and interrupted each time. ${entry.reason || "Its process died."}`;
    await transition(ledger, run, { to: "blocked", actor: CODE, reason });
    return undefined;
  }
  const changes = { owner: ownerOn(ledger), served: 1 };
  return (await transition(ledger, run, { to: "running", actor: CODE, reason: "", changes })) && getRun(ledger, run.id);
}

/** This process lives on, so a run that it failed to give up would hold its place for ever. */
async function abandon(ledger: Ledger, run: RunRow, error: unknown, worker: Worker): Promise<void> {
  worker.complain(error);
  const move = { to: "interrupted" as const, actor: CODE, reason: "Its execution met a fault." };
  const giveUp = () =>
    moveRun(ledger, run, move).then(
      () => true,
      () => worker.signal.aborted,
    );
  while (!(await giveUp())) await rest(RETRY_MS, worker.signal);
}

export const executeOwned = (ledger: Ledger, run: RunRow, worker: Worker): Promise<void> =>
  worker.execute(run).catch((error: unknown) => abandon(ledger, run, error, worker));

export async function queue(ledger: Ledger, run: RunRow, at?: number): Promise<boolean> {
  if (hasLiveOwner(run)) return false;
  const move = { to: "queued" as const, actor: CODE, reason: "", changes: { served: 1, wake_at: at ?? null } };
  return (await moveRun(ledger, run, move)) !== undefined;
}

/** `possible` says whether anything could execute a run. */
export async function standings(
  ledger: Ledger,
  policy: Policy,
  possible?: (run: Entry) => boolean,
): Promise<Standing[]> {
  const { line, busy } = await survey(ledger, policy);
  return line.length === 0 ? [] : arrange(line, busy, { ...(await policy.limits()), possible }, Date.now());
}
