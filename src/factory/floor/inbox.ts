import { UNFINISHED } from "../../core/result.js";
import { pausesOn } from "../../dispatch/quota-store.js";
import { costOf, costQuery } from "../../ledger/calls.js";
import type { Ledger } from "../../ledger/tables.js";
import type { Factory } from "../factory.js";
import { allRuns, latestRuns, type Line, linesOf } from "./lines.js";
import { needOf } from "./run.js";

const SHOWN = 30;

const stoppedRuns = (ledger: Ledger) =>
  latestRuns(ledger).where("status", "in", ["blocked", "waiting", "interrupted"]).where("wake_at", "is", null);

/** The latest few, and how many there are. One pass ranks and counts them, and only those few are read whole. */
async function needsAmong(factory: Factory, runs: ReturnType<typeof stoppedRuns>) {
  const ranked = runs.clearSelect().select(({ fn }) => ["seq", fn.countAll<number>().over().as("all")]);
  const first = await ranked.orderBy("updated_at", "desc").limit(SHOWN).execute();
  const seqs = first.map(({ seq }) => seq);
  const rows =
    seqs.length > 0
      ? await allRuns(factory.ledger).where("seq", "in", seqs).orderBy("updated_at", "desc").execute()
      : [];
  const lines = await linesOf(factory, rows);
  const needs = await Promise.all(rows.map((run, at) => needOf(factory, run, lines[at] as Line)));
  return { needs, needsInAll: first[0]?.all ?? 0 };
}

export async function approvalsOf(factory: Factory) {
  const { ledger } = factory;
  const decided = await ledger
    .selectFrom("decisions")
    .innerJoin("runs", "runs.id", "decisions.run")
    .select(["decisions.id", "time", "actor", "kind as to", "decisions.reason", "runs.id as run", "title"])
    .where("kind", "in", ["approval", "rejection", "waiver"])
    .orderBy("decisions.id", "desc")
    .limit(SHOWN)
    .execute();
  return {
    waiting: (await needsAmong(factory, stoppedRuns(ledger).where("wait", "like", '%"for":"approval"%'))).needs,
    decided: decided.map((each) => ({ ...each, kind: "decision" as const, from: null })),
  };
}

/** Whatever needs a person is here however old it is. Of the rest, only what has ended since the time given. */
export async function inboxOf(factory: Factory, since: number) {
  const { ledger } = factory;
  const moving = allRuns(ledger)
    .where("status", "in", ["running", "queued", "waiting"])
    .where((run) => run.or([run("status", "!=", "waiting"), run("wake_at", "is not", null)]));
  const ended = allRuns(ledger)
    // As a negation, so that it walks back by time and stops at a page.
    .where("status", "not in", UNFINISHED)
    .where("updated_at", ">=", since);
  const latest = async (runs: typeof ended) =>
    linesOf(factory, await runs.orderBy("updated_at", "desc").limit(SHOWN).execute());
  return {
    ...(await needsAmong(factory, stoppedRuns(ledger))),
    logins: (await pausesOn(ledger)).filter(({ cause }) => cause === "login").map(shownPause),
    moving: await latest(moving),
    ended: await latest(ended),
    cost: costOf(await costQuery(ledger).where("started_at", ">=", since).executeTakeFirstOrThrow()),
  };
}

/** A pause without the key of its account. */
export const shownPause = ({ provider, cause, message, until }: Awaited<ReturnType<typeof pausesOn>>[number]) => ({
  provider,
  cause,
  message,
  until,
});
