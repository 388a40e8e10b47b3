import { needsPerson, type Result, UNFINISHED } from "../core/result.js";
import { pausesOn, windowsOf } from "../dispatch/quota-store.js";
import type { RunRow } from "../ledger/runs.js";
import { awaitingReview } from "./awaiting-review.js";
import { serverRuns } from "./background.js";
import { breakdown } from "./cost.js";
import type { Factory } from "./factory.js";
import { GATES_ON_TARGET } from "./judging-workflows.js";
import { queuePause, standingsOf } from "./queue.js";
import { resultsOf } from "./results.js";
import { failedSchedules } from "./schedules.js";

const placed = async (factory: Factory, runs: RunRow[]) =>
  (await resultsOf(factory, runs)).map((result, at) => ({ ...result, repository: runs[at]?.checkout ?? "" }));

/** What is running, and why each other run in line is not. */
export async function queueOf(factory: Factory) {
  const { ledger } = factory;
  const standings = new Map((await standingsOf(factory)).map((each) => [each.run, each]));
  const rows = await ledger
    .selectFrom("runs")
    .selectAll()
    .where("status", "in", UNFINISHED)
    // One that waits for a person is in no line, and there may be thousands of them.
    .where((row) => row.or([row("status", "not in", ["blocked", "waiting"]), row("wake_at", "is not", null)]))
    .orderBy("seq")
    .execute();
  const runs = (await placed(factory, rows)).flatMap((result) => {
    const { hold = null, until = null, why = null } = standings.get(result.run) ?? {};
    return why || result.status === "running" ? { ...result, hold, until, why } : [];
  });
  const now = Date.now();
  return {
    server: await serverRuns(factory),
    ...(factory.fleet && { runners: await (await import("./fleet/runners.js")).runnerList(factory) }),
    paused: await queuePause(factory),
    runs,
    providers: (await pausesOn(ledger)).filter(({ until }) => until > now),
    windows: (await windowsOf(ledger)).filter(({ resetsAt }) => resetsAt === null || resetsAt > now),
  };
}

export type Queue = Awaited<ReturnType<typeof queueOf>>;

/** The morning page. Each work appears by its latest run, and whatever needs a person appears however old it is. */
export async function morningReport(factory: Factory, since: number) {
  const queue = await queueOf(factory);
  const moving = new Set(queue.runs.map(({ run }) => run));
  const rows = await factory.ledger
    .selectFrom("runs")
    .selectAll()
    .where("workflow", "!=", "check")
    .where((row) => row.or([row("updated_at", ">=", since), row("status", "in", UNFINISHED)]))
    .where("seq", "=", (row) =>
      row
        .selectFrom("runs as all")
        .select(({ fn }) => fn.max("all.seq").as("seq"))
        .whereRef("all.work", "=", "runs.work"),
    )
    // By an expression, or SQLite would read the whole table in order.
    .orderBy((row) => row("seq", "+", 0))
    .execute();
  const latest = (await placed(factory, rows)).filter(({ run }) => !moving.has(run));
  const entries = factory.ledger.selectFrom("landings").select("trial");
  const held = new Set((await entries.where("state", "=", "held").execute()).map(({ trial }) => trial));
  // A red batch is a step in the merge queue's search. It is news only while a change is held for it.
  const isNews = ({ run, workflow }: Result) => workflow !== GATES_ON_TARGET.name || held.has(run);
  const unmerged = new Set(await awaitingReview(factory));
  return {
    since: new Date(since).toISOString(),
    needsYou: latest.filter((result) => needsPerson(result) || result.status === "interrupted"),
    ready: latest.filter(({ run, status, branch }) => status === "accepted" && (!branch || unmerged.has(run))),
    failed: latest.filter((result) => result.status === "rejected" && isNews(result)),
    failedSchedules: await failedSchedules(factory),
    queue,
    cost: await breakdown(factory, { since }),
  };
}
