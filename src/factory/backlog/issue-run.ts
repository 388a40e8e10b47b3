import { existsSync } from "node:fs";
import type { Workflow } from "../../api/workflow.js";
import type { Config } from "../../config/config.js";
import type { Stop } from "../../core/result.js";
import type { Execution, RunOptions } from "../../phases/execution.js";

/** The config with the gates that a task brings with it. They stay with the work through a retry or a revision. */
export function withTaskGates(config: Config, { commands = [], protect = [] }: RunOptions): Config {
  const known = new Set(config.checks.filter(({ cwd, paths }) => !cwd && !paths).map(({ run }) => run));
  const added = [...new Set(commands)]
    .filter((run) => !known.has(run))
    .map((run, index) => ({
      name: `issue-command-${index + 1}`,
      run,
      ofTask: true,
      timeout: config.limits.checkTimeout,
      env: {},
      network: [],
      exclusive: false,
    }));
  return { ...config, checks: [...config.checks, ...added], protect: [...config.protect, ...protect] };
}

/** The stop for a run whose issue was closed or removed while the run was down. */
async function withdrawal({ folder, number }: { folder: string; number: number }): Promise<Stop | undefined> {
  const { IssueFolder } = await import("../../intake/backlog/folder.js");
  const issue = existsSync(folder)
    ? new IssueFolder(folder).read().issues.find((each) => each.number === number)
    : undefined;
  if (issue?.status === "archived" || issue?.status === "done") {
    return { status: "cancelled", reason: `${issue.id} was set to ${issue.status} while this run was stopped.` };
  }
  if (issue) return undefined;
  const message = `Its issue is no longer in ${folder}, or cannot be read. Put it back, or cancel the run.`;
  return { status: "blocked", reason: message, error: { code: "issue_missing", message } };
}

/** What a backlog's run follows, whoever picks it up: a backlog, a server or `resume`. */
export async function workflowOfIssue(execution: Execution, usual: Workflow): Promise<Workflow> {
  const { run, options, repository, fleet } = execution.parts;
  // Only the backlog's own machine has the folder, and its process cancels what is withdrawn there.
  const issue = !fleet || repository.root === run.checkout ? options.issue : undefined;
  const stop = issue && run.epoch > 1 && options.revision === undefined && (await withdrawal(issue));
  if (stop) return () => execution.halt(stop);
  return options.adapters ? (await import("./adapters.js")).throughAdapters(execution, options.adapters) : usual;
}
