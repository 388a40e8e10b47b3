import { basename } from "node:path";
import { type ExpressionBuilder, sql } from "kysely";
import { JidokaError } from "../../core/errors.js";
import type { RunStatus } from "../../core/result.js";
import { headline } from "../../core/text.js";
import { costOf, costQuery, NO_COST } from "../../ledger/calls.js";
import type { RunRow } from "../../ledger/runs.js";
import { getDocument } from "../../ledger/store.js";
import type { Ledger, Tables } from "../../ledger/tables.js";
import type { Factory } from "../factory.js";
import { resultsOf } from "../results.js";
import type { Source } from "../submit.js";

export interface Filter {
  before?: number;
  limit: number;
  repository?: string;
  project?: string;
  status?: RunStatus;
  search?: string;
}

export const allRuns = (ledger: Ledger) => ledger.selectFrom("runs").selectAll();

/** A check of a commit is nobody's work. */
export const runsOfWorks = (ledger: Ledger) => allRuns(ledger).where("workflow", "!=", "check");

export const hasLaterRun = ({ exists, selectFrom }: ExpressionBuilder<Tables, "runs">) =>
  exists(
    selectFrom("runs as later")
      .select("later.seq")
      .whereRef("later.work", "=", "runs.work")
      .whereRef("later.seq", ">", "runs.seq"),
  );

/** Each work's latest run. */
export const latestRuns = (ledger: Ledger) => runsOfWorks(ledger).where((run) => run.not(hasLaterRun(run)));

/** Runs as a list shows them: without their findings and long texts. */
export async function linesOf(factory: Factory, rows: RunRow[]) {
  return (await resultsOf(factory, rows)).map(({ run, work, title, workflow, status, branch, cost, ...rest }, at) => {
    const { seq, repository, checkout } = rows[at] as RunRow;
    return {
      run,
      work,
      title,
      workflow,
      status,
      branch,
      cost,
      seq,
      repository,
      repositoryName: basename(checkout),
      reason: headline(rest.reason, 300),
      createdAt: rest.createdAt,
      updatedAt: rest.updatedAt,
    };
  });
}

export type Line = Awaited<ReturnType<typeof linesOf>>[number];

function pageOf(ledger: Ledger, from: ReturnType<typeof allRuns>, filter: Filter): Promise<RunRow[]> {
  const { before, limit, repository, project, status, search } = filter;
  let runs = from.orderBy("seq", "desc").limit(limit);
  if (before !== undefined) runs = runs.where("seq", "<", before);
  if (repository) runs = runs.where("repository", "=", repository);
  if (status) runs = runs.where("status", "=", status);
  if (project)
    runs = runs.where(
      "repository",
      "in",
      ledger.selectFrom("project_repositories").select("repository").where("project", "=", project),
    );
  if (search)
    runs = runs.where(sql<boolean>`lower(title) like lower(${`%${search.replace(/[!%_]/g, "!$&")}%`}) escape '!'`);
  return runs.execute();
}

export const runLines = async (factory: Factory, filter: Filter): Promise<Line[]> =>
  linesOf(factory, await pageOf(factory.ledger, allRuns(factory.ledger), filter));

export async function workLines(factory: Factory, filter: Filter) {
  const { ledger } = factory;
  const lines = await linesOf(factory, await pageOf(ledger, latestRuns(ledger), filter));
  const works = lines.map(({ work }) => work);
  if (works.length === 0) return [];
  const costs = await costQuery(ledger).select("work").where("work", "in", works).groupBy("work").execute();
  const runs = await ledger.selectFrom("runs").select("work").where("work", "in", works).execute();
  return lines.map((line) => {
    const spent = costs.find(({ work }) => work === line.work);
    return {
      ...line,
      cost: spent ? costOf(spent) : NO_COST,
      runs: runs.filter(({ work }) => work === line.work).length,
    };
  });
}

export async function workPage(factory: Factory, id: string) {
  const { ledger } = factory;
  const work = await ledger.selectFrom("works").selectAll().where("id", "=", id).executeTakeFirst();
  if (!work) throw new JidokaError("unknown_work", { message: `There is no work "${id}".` });
  return {
    id,
    title: work.title,
    task: await getDocument(ledger, work.task),
    source: (JSON.parse(work.source) as Source).kind,
    cost: costOf(await costQuery(ledger).where("work", "=", id).executeTakeFirstOrThrow()),
    runs: await linesOf(
      factory,
      await allRuns(ledger).where("work", "=", id).orderBy("seq", "desc").limit(200).execute(),
    ),
  };
}
