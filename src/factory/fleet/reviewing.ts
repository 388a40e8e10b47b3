import { statSync } from "node:fs";
import { sql } from "kysely";
import { missingFrom } from "../../delivery/combine.js";
import { type Fleet, placeOf } from "../../fleet/fleet.js";
import { obtain } from "../../fleet/objects.js";
import type { RunRow } from "../../ledger/runs.js";
import { getFact, restateFact } from "../../ledger/store.js";
import { Memo } from "../../workspace/memo.js";
import type { Repository } from "../../workspace/repository.js";
import { acceptedChanges, unmergedBranches } from "../awaiting-review.js";
import { latestEventId } from "../floor/activity.js";
import { checkoutAt, repositoryToStartIn } from "./checkouts.js";
import { bringBranches } from "./repositories.js";

// A server cannot see its people's checkouts. So each says which branches it has yet to merge whenever jidoka is run
// there, and the server asks the origin about the rest.

const ASK_ORIGIN_MS = 15_000;

interface Sighting {
  /** When the latest change that the checkout knew of was accepted. */
  until: number;
  unmerged: string[];
}

type Place = Pick<RunRow, "repository" | "checkout">;

const keyOf = ({ repository, checkout }: Place) => `branches ${repository} ${checkout}`;

const acceptedIn = (fleet: Fleet, { repository, checkout }: Place) =>
  acceptedChanges(fleet).where("checkout", "=", checkout).where("repository", "=", repository);

/** How far one copy of a checkout has caught up. */
interface Bookmark {
  /** Tells the copy from a new clone in its place, which has nothing yet. */
  copy: string;
  event: number;
  /** The end of one of these may be committed under an earlier event than that. */
  running: string[];
  until: number | null;
}

/** A run sets refs only while it is running, and an event tells when that ends. */
function movedSince({ ledger }: Fleet, { event, running }: Bookmark, runningNow: string[]) {
  const moves = ledger.selectFrom("events").select("run").where("id", ">", event).where("type", "=", "status");
  return sql<boolean>`runs.id = any(${[...running, ...runningNow]}::text[] || array(${moves}))`;
}

/** Brings the branches that are new since the last time, and gives when the latest of all was accepted. */
async function catchUp(fleet: Fleet, repository: Repository): Promise<number | null> {
  const { ledger } = fleet;
  const { ino, birthtimeMs } = statSync(repository.commonDir);
  const [key, copy] = [
    `brought ${placeOf(fleet, repository)} ${repository.root}`,
    `${repository.id} ${ino} ${birthtimeMs}`,
  ];
  const [stored, event] = await Promise.all([getFact<Bookmark>(ledger, key), latestEventId(ledger)]);
  const last = stored?.copy === copy ? stored : undefined;
  const all = ledger
    .selectFrom("runs")
    .where("runs.repository", "=", repository.id)
    .where("checkout", "=", repository.root);
  const running = (await all.select("id").where("status", "=", "running").execute()).map(({ id }) => id);
  const runs = last ? all.where(movedSince(fleet, last, running)) : all;
  const { latest } = await runs
    .select(({ fn }) => fn.max<number | null>("updated_at").as("latest"))
    .where("status", "=", "accepted")
    .where("branch", "is not", null)
    .executeTakeFirstOrThrow();
  await bringBranches(fleet, repository, runs);
  const until = Math.max(latest ?? 0, last?.until ?? 0) || null;
  await restateFact(ledger, key, { copy, event, running, until } satisfies Bookmark);
  return until;
}

/** Gives a checkout its branches, and the ledger what has become of them. */
export async function visit(fleet: Fleet, repository: Repository): Promise<void> {
  const place = { repository: repository.id, checkout: repository.root };
  const until = await catchUp(fleet, repository);
  if (until === null) return;
  await restateFact(fleet.ledger, keyOf(place), {
    until,
    unmerged: await unmergedBranches(repository),
  } satisfies Sighting);
}

const unmergedOnOrigin = new Memo<string[]>(256);

async function notOnOrigin(
  fleet: Fleet,
  { repository, checkout }: Place,
  runs: Pick<RunRow, "id" | "head" | "title">[],
) {
  const parts = runs.map(({ id, head, title }) => ({ run: id, commit: head ?? "", title }));
  const clone = await repositoryToStartIn(fleet, repository, checkout);
  await obtain(
    fleet,
    clone,
    parts.map(({ commit }) => commit),
  );
  const missing = clone.standIn ? await missingFrom(clone, clone.standIn.files, parts) : parts;
  return missing.map(({ run }) => run);
}

async function awaitingIn(fleet: Fleet, place: Place): Promise<string[]> {
  const here = await checkoutAt(fleet, place.repository, place.checkout);
  if (here) await visit(fleet, here);
  const { until = 0, unmerged = [] } = (await getFact<Sighting>(fleet.ledger, keyOf(place))) ?? {};
  const landed = fleet.ledger.selectFrom("landings").select("run").where("state", "=", "landed");
  const runs = await acceptedIn(fleet, place)
    .select(["id", "head", "title", "branch"])
    .where((row) => row.or([row("updated_at", ">", until), sql<boolean>`branch = any(${unmerged})`]))
    .$if(!here, (query) => query.where("id", "not in", landed))
    .orderBy("seq")
    .execute();
  const latest = [...new Map(runs.map((run) => [run.branch, run])).values()];
  const ids = latest.map(({ id }) => id);
  if (here || ids.length === 0) return ids;
  // What cannot be asked of an origin is taken to be unmerged.
  const ask = () => notOnOrigin(fleet, place, latest).catch(() => ids);
  return unmergedOnOrigin.get(`${ids.join()} ${Math.floor(Date.now() / ASK_ORIGIN_MS)}`, ask);
}

export async function awaitingAnywhere(fleet: Fleet): Promise<string[]> {
  const awaiting: string[] = [];
  for (const place of await acceptedChanges(fleet).select(["repository", "checkout"]).distinct().execute())
    awaiting.push(...(await awaitingIn(fleet, place)));
  return awaiting;
}
