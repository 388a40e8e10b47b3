import { type RunStatus, UNFINISHED } from "../../core/result.js";
import type { Issue, Status } from "./issue.js";

/** What the ledger knows of an issue's latest run. */
export interface Past {
  run: string;
  status: RunStatus;
  reason: string;
  /** The issue's `asked` when the run began. */
  asked: string;
  /** The issue has an accepted change, so a `done` in its file is about that, and no word against a later run. */
  amends?: boolean;
  /** It can go on with no new word from a person. */
  resumable: boolean;
  /** It waits for time or for a process, and for no person. */
  paused: boolean;
  /** A `ready` in the file is no request to build again: it is older than the run, or git put it back. */
  outranksReady: boolean;
}

/** Who wrote `blocked` into an issue that had been free to go: jidoka when its run stopped, or a person. */
export type Mark = "stopped" | "held";

export interface Standing {
  state: "done" | "archived" | "start" | "adopt" | "left";
  why?: string;
  /** It waits for something other than a person's turn or its blockers. */
  unready?: boolean;
  /** What its STATUS line should say. */
  write?: Status;
  /** Its unfinished run is no longer wanted. */
  cancel?: boolean;
}

function afterRun({ run, status, reason, resumable, paused }: Past): Standing {
  if (status === "accepted") return { state: "done", write: "done" };
  if (resumable) return { state: "adopt" };
  const why = `run ${run} is ${status}: ${reason}`;
  return { state: "left", why, write: paused ? "in_progress" : "blocked" };
}

/** Where an issue stands, apart from its blockers. The ledger says what jidoka did, and the file what a person wants. */
export function standingOf(issue: Issue, past: Past | undefined, mark: Mark | undefined): Standing {
  const { status } = issue;
  const cancel = past !== undefined && UNFINISHED.includes(past.status);
  if (status === "archived") return { state: status, cancel };
  if (status === "done") return { state: status, cancel: cancel && !past.amends };
  if (issue.type === "hitl") return { state: "left", why: "it is hitl, for a person", cancel };
  if (status === "in_review" || (status === "in_progress" && !past)) {
    return { state: "left", why: `someone has it ${status}; set it to ready to hand it over`, unready: true, cancel };
  }

  const current = past?.asked === issue.asked;
  if (status === "blocked") {
    if (past && mark === "stopped") return afterRun(past);
    if (mark === "held" || current || cancel || issue.blockers.length === 0) {
      return { state: "left", why: issue.unsettled ?? "its STATUS is blocked", cancel };
    }
  } else if (past && status === "in_progress") {
    if (current || past.status === "cancelled") return afterRun(past);
  } else if (past && current) {
    if (past.resumable || past.outranksReady) return afterRun(past);
  }

  const write = status === "in_progress" ? "ready" : undefined;
  if (issue.unsettled) return { state: "left", why: issue.unsettled, unready: status !== "blocked", write, cancel };
  return { state: "start", write, cancel };
}
