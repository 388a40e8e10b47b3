import type { Finding } from "./findings.js";

export type RunStatus =
  "queued" | "running" | "waiting" | "interrupted" | "blocked" | "accepted" | "rejected" | "cancelled" | "rehearsed";

/** `null` is unknown, never 0. Where only some calls are priced, `usd` is their sum and `unpriced` counts the rest. */
export interface Cost {
  usd: number | null;
  tokens: number | null;
  agentCalls: number;
  unpriced: number;
  /** Part of `usd` is a list price that a subscription does not bill. */
  estimated: boolean;
}

/** What a parked run waits for. */
export type Wait =
  | { for: "approval"; phase: string; subject: string; shown: string }
  | { for: "waiver" }
  /** A quota reset, a back-off or a poll: no person is needed. */
  | { for: "time"; until: number; cause: string };

/** What a blocked run ran into, where that is no fault of its work and would stop the next run too. */
export type Limit = "budget" | "login" | "quota";

/** What a run met, where its status and limit do not say how far the trouble reaches. A `fault` is that run's alone. */
export type Cause = "day-budget" | "storage" | "fault";

/** The ledger keeps the more exact of a stop's limit and cause. */
export function stoppedBy(stored: Limit | Cause | null): { limit?: Limit; cause?: Cause } {
  if (stored === "day-budget") return { limit: "budget", cause: stored };
  if (stored === "storage" || stored === "fault") return { cause: stored };
  return stored ? { limit: stored } : {};
}

/** How one execution of a run ended. */
export interface Stop {
  status: Exclude<RunStatus, "queued" | "running">;
  reason: string;
  findings?: Finding[];
  missing?: string[];
  branch?: string;
  wait?: Wait;
  /** When a wait's end was worked out, in case the clock is set back before it is stored. */
  parkedAt?: number;
  /** What the workflow concluded with, for a person to read: an answer, a report or a plan. */
  shown?: string;
  limit?: Limit;
  cause?: Cause;
  /** Set when usage, config or the environment is at fault, and not the work. */
  error?: { code: string; message: string };
}

export interface Result {
  run: string;
  work: string;
  workflow: string;
  title: string;
  status: RunStatus;
  reason: string;
  base: string;
  branch: string | null;
  commit: string | null;
  findings: Finding[];
  /** Proof that could not be had for the candidate. */
  missing: string[];
  cost: Cost;
  sandbox: string;
  wait: Wait | null;
  shown?: string;
  createdAt: string;
  updatedAt: string;
  error?: Stop["error"];
  limit?: Limit;
  cause?: Cause;
}

const EXIT_CODES: Record<RunStatus, number> = {
  accepted: 0,
  rehearsed: 0,
  queued: 0,
  running: 0,
  rejected: 1,
  cancelled: 1,
  blocked: 3,
  waiting: 3,
  interrupted: 75,
};

export const EXIT_BAD_INPUT = 2;

export type Tone = "good" | "bad" | "attention";

/** The one place where a status becomes an exit code and a banner, so that they cannot disagree. */
export function settle({ status, error }: Pick<Result, "status" | "error">): {
  exitCode: number;
  banner: string;
  tone: Tone;
} {
  const exitCode = error ? EXIT_BAD_INPUT : EXIT_CODES[status];
  const tone = exitCode === 0 ? "good" : exitCode <= EXIT_BAD_INPUT ? "bad" : "attention";
  return { exitCode, banner: status.toUpperCase(), tone };
}

/** Statuses that `resume` can take further without a new decision from a person. */
export const UNFINISHED: readonly RunStatus[] = ["queued", "running", "waiting", "interrupted", "blocked"];

export const needsPerson = ({ status, wait }: Pick<Result, "status" | "wait">): boolean =>
  status === "blocked" || (status === "waiting" && wait?.for !== "time");

export function describeCost({ usd, tokens, agentCalls, unpriced, estimated }: Cost): string {
  if (agentCalls === 0) return "no agent calls";
  const rest = unpriced > 0 ? ` + ${unpriced} unpriced` : "";
  const money = usd === null ? "cost unknown" : `${estimated ? "about " : ""}$${usd.toFixed(2)}${rest}`;
  const calls = `${agentCalls} agent call${agentCalls === 1 ? "" : "s"}`;
  const grouped = String(tokens).replace(/\B(?=(\d{3})+$)/g, ",");
  return [calls, ...(tokens === null ? [] : [`${grouped} tokens`]), money].join(", ");
}
