import type { Result } from "../../core/result.js";
import type { Planned } from "./plan.js";

/** Every reason for which a backlog stops, with its exit code and its words. */
export const STOPS = {
  all_done: [0, "Every issue is done."],
  dry_run: [0, "This was a dry run, and nothing was changed."],
  iteration_limit: [0, "It has taken as many issues as --max-iterations allows."],
  retries_exhausted: [1, "Work was still failing when its attempts were spent."],
  malformed_input: [2, "An issue file has to be corrected."],
  no_ready_issue: [3, "No issue is ready."],
  only_blocked_or_hitl: [3, "What is left is blocked, or is for a person."],
  budget: [3, "A budget is spent."],
  deadline: [3, "The time given with --until has come."],
  base_red: [3, "The base does not pass its checks, so no agent was started."],
  drafted: [3, "The drafts wait for a person to accept them."],
  interrupted: [75, "It was interrupted. Run it again to go on."],
  persistence_failed: [75, "Its state could not be saved. Mend that, and run it again to go on."],
} as const;

export type StopReason = keyof typeof STOPS;

const GRAVEST_FIRST: StopReason[] = [
  "persistence_failed",
  "interrupted",
  "base_red",
  "budget",
  "deadline",
  "malformed_input",
  "retries_exhausted",
  "iteration_limit",
];

/** What one run's stop means for the night. It `closes` the night only if the next run would meet the same. */
export function afterResult({ status, wait, limit, cause }: Result): { reason?: StopReason; closes?: boolean } {
  if (status === "rejected") return { reason: "retries_exhausted" };
  if (status === "interrupted" && cause === "storage") return { reason: "persistence_failed", closes: true };
  if (status === "interrupted") return { reason: "interrupted", closes: cause !== "fault" };
  if (wait?.for === "time") return { reason: "deadline", closes: true };
  if (limit === "budget") return { reason: "budget", closes: cause === "day-budget" };
  return limit ? { reason: "only_blocked_or_hitl", closes: true } : {};
}

/** The one reason to give, from those that the night met and from what is left. */
export function stopReason(met: ReadonlySet<StopReason>, planned: Planned[]): StopReason {
  const gravest = GRAVEST_FIRST.find((reason) => met.has(reason));
  if (gravest) return gravest;
  const left = planned.filter(({ state }) => state !== "done" && state !== "archived");
  if (planned.length === 0 || left.some(({ unready }) => unready)) return "no_ready_issue";
  return left.length > 0 || met.has("only_blocked_or_hitl") ? "only_blocked_or_hitl" : "all_done";
}
