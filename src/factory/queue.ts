import { loadUserFile } from "../config/load.js";
import { UNFINISHED } from "../core/result.js";
import { embeddedEngine } from "../engine/embedded.js";
import type { Engine, Hold, Limits, Standing } from "../engine/engine.js";
import { hasLiveOwner } from "../engine/ownership.js";
import type { RunRow } from "../ledger/runs.js";
import { getFact, setFact } from "../ledger/store.js";
import { acceptedChanges, awaitingReview } from "./awaiting-review.js";
import type { Factory } from "./factory.js";

const DEFAULTS = {
  parallel: 4,
  perRepository: 2,
  awaitingReview: Infinity,
  recoveries: 5,
  drain: 30_000,
  keepAwake: true,
};
/** How long a count of unmerged branches is believed, since each count starts git. */
const REVIEW_COUNT_MS = 5000;

export const engineOf = ({ ledger, fleet }: Factory): Engine => fleet?.engine() ?? embeddedEngine(ledger);

/** Read afresh each time, so that a running server follows an edit. */
export const serveSettings = ({ env, fleet }: Factory) => ({
  ...DEFAULTS,
  // More runners mean more work, unless a person says otherwise.
  ...(fleet && { parallel: Infinity, perRepository: Infinity }),
  ...loadUserFile(env).value.serve,
});

export interface QueuePause {
  actor: string;
  reason: string;
  time: number;
}

export const queuePause = async ({ ledger }: Factory): Promise<QueuePause | null> =>
  (await getFact<QueuePause | null>(ledger, "queue pause")) ?? null;

export const setQueuePause = ({ ledger }: Factory, pause: QueuePause | null): Promise<void> =>
  setFact(ledger, "queue pause", pause);

const reviewCounts = new WeakMap<Factory, { key: string; count: number }>();

async function countAwaitingReview(factory: Factory): Promise<number> {
  const counted = acceptedChanges(factory).select(({ fn }) => fn.countAll().as("accepted"));
  const key = `${(await counted.executeTakeFirst())?.accepted} ${Math.floor(Date.now() / REVIEW_COUNT_MS)}`;
  const known = reviewCounts.get(factory);
  const count = known?.key === key ? known.count : (await awaitingReview(factory)).length;
  reviewCounts.set(factory, { key, count });
  return count;
}

/** What this machine's settings ask for. */
export async function ownLimits(factory: Factory, settings = serveSettings(factory)): Promise<Limits> {
  const { parallel, perRepository, recoveries, awaitingReview: most } = settings;
  const reviewRoom = most === Infinity ? most : most - (await countAwaitingReview(factory));
  return { paused: (await queuePause(factory)) !== null, total: parallel, perRepository, recoveries, reviewRoom };
}

export async function limitsOf(factory: Factory, settings = serveSettings(factory)): Promise<Limits> {
  if (!factory.fleet) return ownLimits(factory, settings);
  const published = await (await import("./fleet/limits.js")).publishedLimits(factory);
  const perRepository = Math.min(published.perRepository, settings.perRepository);
  return { ...published, perRepository, paused: (await queuePause(factory)) !== null, recoveries: settings.recoveries };
}

export const HOLDS: Record<Hold, string> = {
  paused: "The queue is paused. Go on with: jidoka unpause",
  total: "As many runs are under way as serve.parallel allows.",
  repository: "As many runs of its repository are under way as serve.perRepository allows.",
  review: "As many changes await review as serve.awaitingReview allows. Merge or delete their branches.",
  runner: "No runner that can do it is at work. Start one with: jidoka runner",
  time: "Its time has not come.",
};

export const lackOfRunner = (needs: string): string =>
  `It needs ${(JSON.parse(needs) as string[]).join(" ")}. ${HOLDS.runner}`;

/** Why each queued or parked run is not running, oldest first. */
export async function standingsOf(factory: Factory, depth?: number): Promise<(Standing & { why: string })[]> {
  const policy = {
    depth,
    limits: () => limitsOf(factory),
    adopts: ({ status }: Pick<RunRow, "status">) => isLeftToServers(status),
  };
  const standings = await engineOf(factory).standings(policy);
  const next = factory.fleet ? "It starts as soon as a runner has room." : "It is next, as soon as a server takes it.";
  const whyOf = ({ hold, needs }: Standing) => (needs ? lackOfRunner(needs) : hold ? HOLDS[hold] : next);
  return standings.map((each) => ({ ...each, why: whyOf(each) }));
}

/** Whether any run will go on with no person's help: one that was handed to the queue or, with `all`, any. */
export async function workRemains({ ledger }: Factory, { all }: { all: boolean }): Promise<boolean> {
  const runs = ledger.selectFrom("runs").select("owner");
  const moving = UNFINISHED.filter((status) => status !== "blocked" && status !== "waiting");
  const any = async (query: typeof runs) => (await query.limit(1).execute()).length > 0;
  const parked = runs.where("status", "=", "waiting").where("wake_at", ">", 0);
  if (await any(runs.where("status", "in", moving).where("served", "=", 1))) return true;
  if (await any(all ? parked : parked.where("served", "=", 1))) return true;
  return all && (await runs.where("status", "=", "running").execute()).some(hasLiveOwner);
}

/** A run in one of these has no foreground process to go on with it, whoever started it. */
export function isLeftToServers(status: RunRow["status"]): boolean {
  return status === "waiting" || status === "queued" || status === "blocked";
}
