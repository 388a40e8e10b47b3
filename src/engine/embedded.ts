import { plural } from "../core/text.js";
import { CODE, getRun, type RunRow, transition } from "../ledger/runs.js";
import type { Ledger } from "../ledger/tables.js";
import { thisProcess } from "../system/process-identity.js";
import { arrange } from "./arrange.js";
import type { Engine, Entry, Limits, Policy, Worker } from "./engine.js";
import { hasLiveOwner, statusOf } from "./ownership.js";

const POLL_MS = 500;

/** The runs that are executing, and those that wait to: all of them, or those whose wait ends by a time. */
async function survey(ledger: Ledger, policy: Policy, by = Number.MAX_SAFE_INTEGER) {
  const runs: Entry[] = await ledger
    .selectFrom("runs")
    .select(["id", "repository", "workflow", "status", "reason", "owner", "epoch", "served"])
    .select(["head", "wake_at", "created_at", "updated_at"])
    .where((row) =>
      row.or([
        row("status", "in", ["queued", "running", "interrupted"]),
        // A blocked run has a time only once a person has decided what it was blocked on.
        row.and([row("status", "in", ["waiting", "blocked"]), row("wake_at", "<=", by)]),
      ]),
    )
    // By an expression, or SQLite would read the whole table in order and not use the index.
    .orderBy((row) => row("seq", "+", 0))
    .execute();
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

async function take(ledger: Ledger, entry: Entry, limits: Limits): Promise<RunRow | undefined> {
  const run = { ...entry, status: statusOf(entry) };
  if (run.status === "interrupted" && (await recoveriesOf(ledger, run.id)) >= limits.recoveries) {
    const reason = `It was picked up ${plural(limits.recoveries, "time")} and interrupted each time. ${entry.reason || "Its process died."}`;
    await transition(ledger, run, { to: "blocked", actor: CODE, reason });
    return undefined;
  }
  const changes = { owner: thisProcess(), served: 1 };
  return (await transition(ledger, run, { to: "running", actor: CODE, reason: "", changes })) && getRun(ledger, run.id);
}

async function takeDue(ledger: Ledger, policy: Policy): Promise<RunRow[]> {
  const seen = await survey(ledger, policy, Date.now());
  if (seen.line.length === 0) return [];
  const limits = await policy.limits();
  const free = ({ line, busy }: typeof seen) => {
    // A change that was accepted after the limits were read has used some of the room.
    const reviewRoom = limits.reviewRoom - Math.max(0, seen.busy.length - busy.length);
    const standings = arrange(line, busy, { ...limits, reviewRoom }, Date.now());
    return line.filter((_, place) => standings[place]?.hold === null);
  };
  if (free(seen).length === 0) return [];
  // Counted again under the write lock, so that the limits hold between processes.
  return ledger.transaction().execute(async (transaction) => {
    const taken: RunRow[] = [];
    for (const entry of free(await survey(transaction, policy, Date.now()))) {
      const run = await take(transaction, entry, limits);
      if (run) taken.push(run);
    }
    return taken;
  });
}

async function work(ledger: Ledger, worker: Worker): Promise<void> {
  const executing = new Set<Promise<void>>();
  let wake = () => {};
  worker.signal.addEventListener("abort", () => wake());
  while (!worker.signal.aborted) {
    const woken = new Promise<void>((resolve) => (wake = resolve));
    const timer = setTimeout(wake, POLL_MS);
    try {
      for (const run of await takeDue(ledger, worker)) {
        const execution = worker.execute(run).catch((error: unknown) => abandon(ledger, run, error, worker));
        executing.add(execution);
        void execution.then(() => (executing.delete(execution), wake()));
      }
    } catch (error) {
      worker.complain(error);
    }
    await woken;
    clearTimeout(timer);
  }
  await Promise.all(executing);
}

/** This process lives on, so a run that it failed to give up would hold its place for ever. */
async function abandon(ledger: Ledger, run: RunRow, error: unknown, worker: Worker): Promise<void> {
  worker.complain(error);
  const move = { to: "interrupted" as const, actor: CODE, reason: "Its execution met a fault." };
  const giveUp = () => ledger.transaction().execute((transaction) => transition(transaction, run, move));
  while (
    !(await giveUp().then(
      () => true,
      () => worker.signal.aborted,
    ))
  ) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

/** The engine that needs nothing but the ledger. A dead owner is recognised at once, by its pid and start time. */
export const embeddedEngine = (ledger: Ledger): Engine => ({
  async queue(run, at) {
    if (hasLiveOwner(run)) return false;
    const move = { to: "queued" as const, actor: CODE, reason: "", changes: { served: 1, wake_at: at ?? null } };
    return (await ledger.transaction().execute((transaction) => transition(transaction, run, move))) !== undefined;
  },
  work: (worker) => work(ledger, worker),
  async standings(policy) {
    const { line, busy } = await survey(ledger, policy);
    return line.length === 0 ? [] : arrange(line, busy, await policy.limits(), Date.now());
  },
});
