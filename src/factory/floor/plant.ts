import { basename, join } from "node:path";
import { messageOf } from "../../core/errors.js";
import { queuedRuns } from "../../engine/line.js";
import { statusOf } from "../../engine/ownership.js";
import { IssueFolder } from "../../intake/backlog/folder.js";
import { describeProblem } from "../../intake/backlog/issue.js";
import { readText } from "../../system/files.js";
import { packageFile } from "../../system/package.js";
import type { IssueSource } from "../backlog/history.js";
import type { Factory } from "../factory.js";
import { listMergeQueue } from "../merge-queue.js";
import { queuePause, standingsOf } from "../queue.js";
import { STARTERS } from "../starters.js";
import { ownWorkflows } from "../workflows.js";
import { allRuns, linesOf } from "./lines.js";
import { pathOfRepository } from "./projects.js";

const SHOWN = 100;

/** What is running, then the line in its order. */
export async function queueLines(factory: Factory) {
  const { ledger } = factory;
  const standings = await standingsOf(factory, SHOWN);
  const first = new Map(standings.slice(0, SHOWN).map((each) => [each.run, each]));
  const running = (await allRuns(ledger).where("status", "=", "running").execute()).filter(
    (run) => statusOf(run) === "running" && !first.has(run.id),
  );
  const waiting =
    first.size > 0
      ? await allRuns(ledger)
          .where("id", "in", [...first.keys()])
          .orderBy("seq")
          .execute()
      : [];
  const runs = (await linesOf(factory, [...running, ...waiting])).map((line) => {
    const { why = null, until = null, hold } = first.get(line.run) ?? {};
    return { ...line, until, why: (hold === "time" && line.reason) || why };
  });
  const lines = queuedRuns(ledger).where("served", "=", 1).groupBy("repository");
  const lengths = await lines.select(({ fn }) => fn.countAll<number>().as("length")).execute();
  const further = lengths.reduce((sum, { length }) => sum + Math.max(0, length - SHOWN), 0);
  return { paused: await queuePause(factory), runs, inAll: running.length + standings.length + further };
}

function readBacklog(folder: string) {
  try {
    const { issues, problems } = new IssueFolder(folder).read();
    return { issues, problems: problems.map(describeProblem) };
  } catch (error) {
    return { issues: [], problems: [messageOf(error)] };
  }
}

/** Every folder that `jidoka backlog` has worked on, as its files are now. */
export async function backlogsOf({ ledger }: Factory) {
  const rows = await ledger
    .selectFrom("works")
    .innerJoin("runs", "runs.work", "works.id")
    .select(["source", "runs.id", "checkout", "status", "owner"])
    .where("intake_key", "like", "backlog %")
    // A range, and an order by an expression, so that only works with a key are read.
    .where("intake_key", ">", "backlog")
    .orderBy((row) => row("seq", "+", 0))
    .execute();
  const folders = new Map<string, { checkout: string; latest: Map<number, (typeof rows)[number]> }>();
  for (const row of rows) {
    const { folder, number } = JSON.parse(row.source) as Partial<IssueSource>;
    if (folder === undefined || number === undefined) continue;
    const known = folders.get(folder) ?? { checkout: row.checkout, latest: new Map() };
    folders.set(folder, known);
    known.latest.set(number, row);
  }
  return [...folders].map(([folder, { checkout, latest }]) => {
    const { issues, problems } = readBacklog(folder);
    const shown = issues.map(({ id, number, title, status, blockers }) => {
      const run = latest.get(number);
      const now = run && status === "in_progress" ? statusOf(run) : status;
      return { id, number, title, status: now, blockers: blockers.map((each) => each.number), run: run?.id ?? null };
    });
    return { folder, repositoryName: basename(checkout), problems, issues: shown };
  });
}

/** The comment just above a workflow's default export. */
function aboutIn(source: string): string {
  const before = source.slice(0, Math.max(0, source.indexOf("export default"))).trimEnd();
  if (!before.endsWith("*/")) return "";
  return before
    .slice(before.lastIndexOf("/*") + 2, -2)
    .replace(/^\s*\*/gm, "")
    .replace(/\s+/g, " ")
    .trim();
}

export async function workflowsOf({ ledger, redactor }: Factory, repository?: string) {
  const files = new Map(Object.keys(STARTERS).map((name) => [name, packageFile("workflows", `${name}.ts`)]));
  const root = repository && (await pathOfRepository(ledger, repository));
  const own = root ? ownWorkflows(root) : new Map<string, string>();
  for (const [name, file] of own) files.set(name, join(root ?? "", file));
  return [...files].map(([name, file]) => {
    const source = redactor.text(readText(file) ?? "");
    return { name, about: aboutIn(source), own: own.has(name), source };
  });
}

export async function mergesOf(factory: Factory) {
  const rows = await factory.ledger.selectFrom("repositories").selectAll().execute();
  const names = new Map(rows.map(({ id, path }) => [id, basename(path)]));
  return (await listMergeQueue(factory)).map((entry) => ({
    ...entry,
    repositoryName: names.get(entry.repository) ?? "",
  }));
}

export const deploymentsOf = ({ ledger }: Factory) =>
  ledger
    .selectFrom("deployments")
    .innerJoin("runs", "runs.id", "deployments.run")
    .select(["deployments.id", "run", "title", "environment", "revision", "deployments.status", "evidence"])
    .select("started_at as startedAt")
    .orderBy("started_at", "desc")
    .limit(SHOWN)
    .execute();
