import { join } from "node:path";
import { sql } from "kysely";
import { groupBy } from "../../core/groups.js";
import type { Fleet } from "../../fleet/fleet.js";
import { present, publish, publishBase } from "../../fleet/objects.js";
import { remoteOf, unclaimedKey } from "../../fleet/origins.js";
import { BRANCHES, recordRefs, type Refs, refsIn } from "../../fleet/refs.js";
import { RECEIPT_REFS } from "../../gates/receipt/receipt.js";
import type { PhaseRow } from "../../ledger/journal.js";
import type { RunRow } from "../../ledger/runs.js";
import type { Ledger } from "../../ledger/tables.js";
import { readText } from "../../system/files.js";
import { Repository } from "../../workspace/repository.js";
import { optionsOf } from "../execute.js";
import { commitsOfRun } from "../fleet/repositories.js";
import { outcomeOf } from "../floor/phase.js";
import type { Source } from "./source.js";

const BATCH = 200;

type Store = Pick<Fleet, "ledger" | "redactor">;

/** The home's repositories by id, the one with the latest run first, and the paths of those that are gone. */
export async function findCheckouts({ ledger }: Source, env: NodeJS.ProcessEnv) {
  const used = await ledger
    .selectFrom("runs")
    .select(["repository as id", "checkout as path"])
    .groupBy(["repository", "checkout"])
    .orderBy(({ fn }) => fn.max("seq"), "desc")
    .execute();
  const places = [...used, ...(await ledger.selectFrom("repositories").select(["id", "path"]).execute())];
  const found = new Map<string, Repository>();
  for (const { id, path } of places) {
    const repository = found.get(id) ?? (await Repository.open(path, env).catch(() => undefined));
    if (repository?.id === id) found.set(id, repository);
  }
  return { found, gone: [...new Set(places.filter(({ id }) => !found.has(id)).map(({ path }) => path))] };
}

/**
 * Lets each checkout keep its id. Of several checkouts of one remote, the first stands for that remote from now on.
 * The others stay repositories of their own, as they were, and their paths are given back.
 */
export async function recordOrigins(transaction: Ledger, repositories: Repository[]): Promise<string[]> {
  const [named, apart] = [new Set<string>(), [] as string[]];
  for (const { id, root, commonDir, settings } of repositories) {
    const remote = remoteOf(settings.get("remote.origin.url"));
    const isFirst = remote && !named.has(remote.name);
    if (remote && !isFirst) apart.push(root);
    if (remote) named.add(remote.name);
    const key = isFirst ? remote.name : unclaimedKey(commonDir);
    // Any command that was run in the checkout beforehand has given it an id that no run has.
    const earlier = sql<boolean>`key = ${key} or substr(key, strpos(key, ' ') + 1) = ${commonDir}`;
    const ids = transaction.selectFrom("origins").select("repository").where(earlier);
    await transaction.deleteFrom("repositories").where("id", "in", ids).execute();
    await transaction.deleteFrom("origins").where(earlier).execute();
    const shallow = remote ? "" : (readText(join(commonDir, "shallow")) ?? "").trim();
    await transaction
      .insertInto("origins")
      .values({ key, repository: id, url: remote?.url ?? null, shallow })
      .execute();
  }
  return apart;
}

const ownRefs = ({ id }: RunRow) => `refs/jidoka/runs/${id}/`;

const receiptsOf = (phases: PhaseRow[]) =>
  phases.flatMap((row) => outcomeOf(row).effects.accepted ?? []).map(({ commit }) => `${RECEIPT_REFS}/${commit}`);

/** Gives the runs of which the checkout has lost a commit. `bases` holds each repository's latest. */
async function copyRuns(
  source: Source,
  store: Store,
  repository: Repository,
  runs: RunRow[],
  bases: Map<string, string>,
) {
  const journal = source.ledger.selectFrom("phases").selectAll().orderBy("position");
  const phases = groupBy(
    await journal
      .where(
        "run",
        "in",
        runs.map(({ id }) => id),
      )
      .execute(),
    ({ run }) => [run],
  );
  const wanted = runs.map((run) => {
    const own = phases.get(run.id) ?? [];
    return { run, commits: commitsOfRun(run, own), receipts: receiptsOf(own) };
  });
  const all = [
    ...(await refsIn(
      repository,
      wanted.flatMap(({ run, receipts }) => [ownRefs(run), ...receipts]),
    )),
  ];
  const here = new Set(await present(repository, [...new Set(wanted.flatMap(({ commits }) => commits))]));
  const published = new Set<string>();
  for (const { run, commits, receipts } of wanted) {
    const refs: Refs = new Map(all.filter(([name]) => name.startsWith(ownRefs(run)) || receipts.includes(name)));
    // As it was accepted. What a person has since done with the branch is theirs.
    if (run.branch && run.head && here.has(run.head)) refs.set(BRANCHES + run.branch, run.head);
    const [base, before] = [optionsOf(run).base.commit, bases.get(repository.id)];
    if (here.has(base) && base !== before) {
      if (before && !remoteOf(repository.settings.get("remote.origin.url")))
        await publish(store, repository, [base], [before]);
      else await publishBase(store, repository, base);
      bases.set(repository.id, base);
    }
    const objects = [...commits.filter((commit) => here.has(commit) && commit !== base), ...refs.values()].filter(
      (each) => !published.has(each),
    );
    if (objects.length > 0) await publish(store, repository, objects, here.has(base) ? [base] : []);
    for (const object of objects) published.add(object);
    await recordRefs(store.ledger, run, refs);
  }
  return wanted.filter(({ commits }) => !commits.every((commit) => here.has(commit))).map(({ run }) => run.id);
}

/** Stores every run's commits and refs. They mean nothing until the runs are there, so this can be repeated. */
export async function copyObjects(source: Source, store: Store, found: Map<string, Repository>): Promise<string[]> {
  const [incomplete, bases] = [[] as string[], new Map<string, string>()];
  for await (const batch of source.rowsOf<RunRow>("runs", BATCH)) {
    for (const [id, runs] of groupBy(batch, ({ repository }) => [repository])) {
      const repository = found.get(id);
      if (repository) incomplete.push(...(await copyRuns(source, store, repository, runs, bases)));
    }
  }
  return incomplete;
}
