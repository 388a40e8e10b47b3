import { codeOf, explain, JidokaError, messageOf } from "../core/errors.js";
import type { Stop } from "../core/result.js";
import { GitError } from "../workspace/git.js";

/** Thrown in a phase's body to end the execution and leave the phase unfinished, so that a resume goes on with it. */
export class Halt extends Error {
  constructor(readonly stop: Stop) {
    super(stop.reason);
  }
}

export const isDiskFull = (error: unknown): boolean =>
  ["ENOSPC", "EDQUOT"].includes(codeOf(error) ?? "") ||
  /No space left on device|disk is full|Disk quota exceeded|Out of diskspace/i.test(messageOf(error));

/** What a fault of the machinery, and not of the work, means for the run. Every one of these can be resumed. */
export function stopFor(error: unknown, signal: AbortSignal): Stop {
  if (signal.aborted) return { status: "interrupted", reason: "It was interrupted." };
  if (error instanceof Halt) return error.stop;
  if (isDiskFull(error))
    return { status: "interrupted", reason: "The disk is full. Free some space, then resume.", cause: "storage" };
  // Ctrl-C reaches git too, whose death may be heard of first.
  const killed = error instanceof GitError && error.exitCode === null;
  if (killed || !(error instanceof JidokaError) || error.code === "database_unavailable") {
    const cause = /SQLITE_|^database_unavailable$/.test(codeOf(error) ?? "") ? "storage" : "fault";
    return { status: "interrupted", reason: `It met a fault: ${messageOf(error)}`, cause };
  }
  return { status: "blocked", reason: explain(error), error: { code: error.code, message: explain(error) } };
}
