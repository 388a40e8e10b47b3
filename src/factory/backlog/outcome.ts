import type { Finding } from "../../core/findings.js";
import type { Result } from "../../core/result.js";
import type { Status } from "../../intake/backlog/issue.js";
import type { Planned } from "../../intake/backlog/plan.js";
import type { StopReason } from "../../intake/backlog/stop.js";
import { runFolder } from "../../phases/execution.js";
import type { Factory } from "../factory.js";
import { resultsOf } from "../results.js";
import type { BacklogHistory } from "./history.js";

export interface IssueOutcome {
  id: string;
  title: string;
  status: Status;
  /** Why it is left. */
  why?: string;
  result?: Result;
  /** Holds its attempt folders. */
  folder?: string;
}

/** How a night ended. */
export interface NightOutcome {
  stop: StopReason;
  /** More about the stop, with what to do. */
  detail?: string;
  /** What is red on the base. */
  findings?: Finding[];
  issues: IssueOutcome[];
  /** The ids that a dry run would take, in order. */
  order?: string[];
  /** `result` is the merge's run, if that stopped. */
  into?: { branch: string; commit: string | null; result?: Result };
  events?: string;
}

export async function outcomesOf(planned: Planned[], known?: { factory: Factory; history: BacklogHistory }) {
  const results = known ? await resultsOf(known.factory, [...known.history.latest.values()]) : [];
  const byRun = new Map(results.map((result) => [result.run, result]));
  return planned.map(({ issue: { id, number, title, status }, why }): IssueOutcome => {
    const result = byRun.get(known?.history.latest.get(number)?.id ?? "");
    return {
      id,
      title,
      status,
      why,
      result,
      folder: known && result && runFolder(known.factory.stateFolder, result.run),
    };
  });
}
