import { basename } from "node:path";
import { JidokaError } from "../../core/errors.js";
import { costOf, costQuery, NO_COST } from "../../ledger/calls.js";
import { newId } from "../../ledger/runs.js";
import type { Ledger } from "../../ledger/tables.js";
import type { Factory } from "../factory.js";
import { openRepository } from "../repositories.js";
import { folderNamed } from "./discover.js";
import { hasLaterRun, runsOfWorks } from "./lines.js";
import { addCosts } from "./run-records.js";

const named = ({ id, path }: { id: string; path: string }) => ({ id, path, name: basename(path) });

export async function pathOfRepository(ledger: Ledger, id: string): Promise<string> {
  const found = await ledger.selectFrom("repositories").select("path").where("id", "=", id).executeTakeFirst();
  if (found) return found.path;
  throw new JidokaError("unknown_repository", { message: `There is no repository "${id}".`, next: "Import it first." });
}

const membersOf = (ledger: Ledger, project: string) =>
  ledger.selectFrom("project_repositories").select("repository").where("project", "=", project);

/** Those of one project, or all. */
export async function listRepositories(ledger: Ledger, project?: string) {
  const ids = project ? membersOf(ledger, project) : ledger.selectFrom("repositories").select("id as repository");
  const costs = await costQuery(ledger)
    .select("repository")
    .where("repository", "in", ids)
    .groupBy("repository")
    .execute();
  const spent = new Map(costs.map((row) => [row.repository, costOf(row)]));
  const rows = await ledger.selectFrom("repositories").selectAll().where("id", "in", ids).orderBy("path").execute();
  return rows.map((row) => ({ ...named(row), cost: spent.get(row.id) ?? NO_COST }));
}

export async function listProjects(ledger: Ledger) {
  const members = await ledger
    .selectFrom("project_repositories")
    .innerJoin("repositories", "repositories.id", "repository")
    .select(["project", "id", "path"])
    .orderBy("path")
    .execute();
  const projects = await ledger.selectFrom("projects").select(["id", "name"]).orderBy("name").execute();
  return projects.map((each) => ({
    ...each,
    repositories: members.filter(({ project }) => project === each.id).map(named),
  }));
}

const noProject = (id: string) => new JidokaError("unknown_project", { message: `There is no project "${id}".` });

/** Asking one run whether its work has a later one costs about as much as passing this many in the index of works. */
const PASSED_PER_LOOKUP = 4;

/** How many works of some repositories have each status: all their runs, less those that a later one has replaced. */
async function worksByStatus(ledger: Ledger, repositories: string[]): Promise<Record<string, number>> {
  if (repositories.length === 0) return {};
  const counts = runsOfWorks(ledger)
    .clearSelect()
    .select(({ fn }) => ["repository", "status", fn.countAll<number>().as("runs")])
    .groupBy(["repository", "status"]);
  const own = counts.where("repository", "in", repositories);
  const all = await own.execute();
  const last = await ledger.selectFrom("runs").select("seq").orderBy("seq", "desc").limit(1).executeTakeFirst();
  const isLarge = all.reduce((sum, { runs }) => sum + runs, 0) * PASSED_PER_LOOKUP > (last?.seq ?? 0);
  const repeated = ledger
    .selectFrom("runs")
    .select("work")
    .groupBy("work")
    .having(({ fn }) => fn.countAll(), ">", 1);
  const replaced = await (isLarge ? counts.where("work", "in", repeated) : own).where(hasLaterRun).execute();
  const works = new Map<string, number>();
  for (const { repository, status, runs } of [...all, ...replaced.map((row) => ({ ...row, runs: -row.runs }))])
    if (repositories.includes(repository)) works.set(status, (works.get(status) ?? 0) + runs);
  return Object.fromEntries([...works].filter(([, count]) => count > 0));
}

export async function projectPage(ledger: Ledger, id: string) {
  const project = (await listProjects(ledger)).find((each) => each.id === id);
  if (!project) throw noProject(id);
  const repositories = await listRepositories(ledger, id);
  return {
    ...project,
    repositories,
    cost: repositories.map(({ cost }) => cost).reduce(addCosts, NO_COST),
    works: await worksByStatus(
      ledger,
      repositories.map((each) => each.id),
    ),
  };
}

const projectNamed = async (ledger: Ledger, name: string) =>
  (await listProjects(ledger)).find((each) => each.name.toLowerCase() === name.toLowerCase());

async function clearProject(ledger: Ledger, id: string): Promise<void> {
  const { numDeletedRows } = await ledger.deleteFrom("projects").where("id", "=", id).executeTakeFirstOrThrow();
  if (numDeletedRows === 0n) throw noProject(id);
  await ledger.deleteFrom("project_repositories").where("project", "=", id).execute();
}

interface Draft {
  id?: string;
  name: string;
  repositories: string[];
}

async function putProject(ledger: Ledger, { id, name, repositories }: Draft): Promise<{ id: string }> {
  if (id) await clearProject(ledger, id);
  if (await projectNamed(ledger, name))
    throw new JidokaError("name_taken", {
      message: `There is already a project "${name}".`,
      next: "Choose another name.",
    });
  const project = id ?? newId();
  await ledger.insertInto("projects").values({ id: project, name }).execute();
  for (const repository of new Set(repositories)) {
    await pathOfRepository(ledger, repository);
    await ledger.insertInto("project_repositories").values({ project, repository }).execute();
  }
  return { id: project };
}

export const saveProject = (ledger: Ledger, draft: Draft) =>
  ledger.transaction().execute((transaction) => putProject(transaction, draft));

export const removeProject = (ledger: Ledger, id: string) =>
  ledger.transaction().execute((transaction) => clearProject(transaction, id));

/** All of them or none. Nothing is written in any repository. */
export async function importRepositories(factory: Factory, chosen: { paths: string[]; project?: string }) {
  const { ledger, env } = factory;
  const rows: { id: string; path: string; created_at: number }[] = [];
  for (const path of chosen.paths) {
    const { id, root } = await openRepository(factory, folderNamed(env, path));
    rows.push({ id, path: root, created_at: Date.now() });
  }
  const repositories = rows.map(({ id }) => id);
  return ledger.transaction().execute(async (transaction) => {
    await transaction
      .insertInto("repositories")
      .values(rows)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    if (!chosen.project) return { repositories, project: null };
    const known = await projectNamed(transaction, chosen.project);
    const members = [...(known?.repositories.map(({ id }) => id) ?? []), ...repositories];
    const draft = { id: known?.id, name: known?.name ?? chosen.project, repositories: members };
    return { repositories, project: (await putProject(transaction, draft)).id };
  });
}
