import { existsSync } from "node:fs";
import type { Workflow } from "../../api/workflow.js";
import type { Stop } from "../../core/result.js";
import { IssueFolder } from "../../intake/backlog/folder.js";
import type { Execution } from "../../phases/execution.js";

/** The stop for a run whose issue was closed or removed while the run was down. */
function withdrawal({ folder, number }: { folder: string; number: number }): Stop | undefined {
  const issue = existsSync(folder) ? new IssueFolder(folder).read().issues.find((each) => each.number === number) : undefined;
  if (issue?.status === "archived" || issue?.status === "done") {
    return { status: "cancelled", reason: `${issue.id} was set to ${issue.status} while this run was stopped.` };
  }
  if (issue) return undefined;
  const message = `Its issue is no longer in ${folder}, or cannot be read. Put it back, or cancel the run.`;
  return { status: "blocked", reason: message, error: { code: "issue_missing", message } };
}

/** What a backlog's run follows, whoever picks it up: a backlog, a server or `resume`. */
export async function workflowOfIssue(execution: Execution, usual: Workflow): Promise<Workflow> {
  const { run, options } = execution.parts;
  const stop = options.issue && run.epoch > 1 && options.revision === undefined && withdrawal(options.issue);
  if (stop) return () => execution.halt(stop);
  return options.adapters ? (await import("./adapters.js")).throughAdapters(execution, options.adapters) : usual;
}
