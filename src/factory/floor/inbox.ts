import { pausesOn } from "../../dispatch/quota-store.js";
import { costOf, costQuery } from "../../ledger/calls.js";
import type { Factory } from "../factory.js";
import { allRuns, latestRuns, type Line, linesOf } from "./lines.js";
import { needOf } from "./run.js";

const SHOWN = 30;

/** Whatever needs a person is here however old it is. Of the rest, only what has ended since the time given. */
export async function inboxOf(factory: Factory, since: number) {
  const { ledger } = factory;
  const stopped = latestRuns(ledger)
    .where("status", "in", ["blocked", "waiting", "interrupted"])
    .where("wake_at", "is", null);
  const counted = stopped.clearSelect().select(({ fn }) => fn.countAll<number>().as("all"));
  const rows = await stopped.orderBy("updated_at", "desc").limit(SHOWN).execute();
  const lines = await linesOf(factory, rows);
  const moving = allRuns(ledger)
    .where("status", "in", ["running", "queued", "waiting"])
    .where((run) => run.or([run("status", "!=", "waiting"), run("wake_at", "is not", null)]));
  const ended = allRuns(ledger)
    .where("status", "in", ["accepted", "rejected", "cancelled", "rehearsed"])
    .where("updated_at", ">=", since);
  const latest = async (runs: typeof ended) =>
    linesOf(factory, await runs.orderBy("updated_at", "desc").limit(SHOWN).execute());
  return {
    needs: await Promise.all(rows.map((run, at) => needOf(factory, run, lines[at] as Line))),
    needsInAll: (await counted.executeTakeFirstOrThrow()).all,
    logins: (await pausesOn(ledger)).filter(({ cause }) => cause === "login").map(shownPause),
    ...{ moving: await latest(moving), ended: await latest(ended) },
    cost: costOf(await costQuery(ledger).where("started_at", ">=", since).executeTakeFirstOrThrow()),
  };
}

/** A pause without the key of its account. */
export const shownPause = ({ provider, cause, message, until }: Awaited<ReturnType<typeof pausesOn>>[number]) => ({
  ...{ provider, cause, message, until },
});
