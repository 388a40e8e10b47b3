import { existsSync } from "node:fs";
import { hasLiveOwner } from "../engine/ownership.js";
import { IssueFolder } from "../intake/backlog/folder.js";
import { getWork, type RunRow } from "../ledger/runs.js";
import { decidesChange, type IssueSource } from "./backlog/history.js";
import type { Factory } from "./factory.js";
import { HOLDS, limitsOf } from "./queue.js";

async function hasAcceptedChange({ ledger }: Factory, { work }: RunRow): Promise<boolean> {
  const runs = ledger.selectFrom("runs").select(["status", "options"]).where("work", "=", work);
  return (await runs.orderBy("seq").execute()).findLast(decidesChange)?.status === "accepted";
}

/** Why the issue behind a run no longer wants it, if it does not. A file that cannot be read has withdrawn nothing. */
export async function issueWithdrawn(factory: Factory, run: RunRow): Promise<string | undefined> {
  const source = JSON.parse((await getWork(factory.ledger, run.work)).source) as IssueSource | { kind: "other" };
  if (source.kind !== "backlog" || !existsSync(source.folder)) return undefined;
  const { issues, problems } = new IssueFolder(source.folder).read();
  const issue = issues.find(({ number }) => number === source.number);
  if (!issue) return problems.length === 0 ? `${source.issue} has been removed.` : undefined;
  // That `done` is older than this run, which a person has asked for.
  if (issue.status === "done" && (await hasAcceptedChange(factory, run))) return undefined;
  if (issue.status === "done" || issue.status === "archived") return `${source.issue} has been set to ${issue.status}.`;
  return issue.type === "hitl" ? `${source.issue} has been left to a person.` : undefined;
}

/** Why a backlog's run must wait. It obeys the pause and the cap on review; how many go at once is up to `--parallel`. */
export async function holdOnIssue(factory: Factory, run: RunRow): Promise<string | undefined> {
  const { paused, reviewRoom } = await limitsOf(factory);
  if (paused) return HOLDS.paused;
  if (reviewRoom === Infinity || run.head !== null) return undefined;
  const running = factory.ledger.selectFrom("runs").select("owner").where("status", "=", "running");
  const ahead = (await running.where("seq", "<", run.seq).execute()).filter(hasLiveOwner);
  return ahead.length >= reviewRoom ? HOLDS.review : undefined;
}
