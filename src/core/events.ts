import type { AgentEvent } from "./agent-events.js";
import type { RunStatus } from "./result.js";

export type Lane = "agent" | "code" | "person";

/** A phase has failed until it earns success: only `succeeded` and `failed` are ever replayed. */
export type PhaseStatus = "running" | "succeeded" | "failed" | "waiting" | "interrupted";

export type RunEventBody =
  | { type: "status"; actor: string; from: RunStatus | null; to: RunStatus; reason: string }
  | { type: "phase-started"; name: string; lane: Lane; role: string | null }
  | { type: "phase-ended"; status: PhaseStatus; summary: string }
  | { type: "agent"; event: AgentEvent }
  /** A step of a state machine. */
  | { type: "move"; actor: string; from: string; to: string; reason: string }
  | { type: "decision"; actor: string; kind: string; subject: string; reason: string }
  | { type: "notice"; text: string };

/** The terminal, `--json` and the ledger are views of this one stream. */
export type RunEvent = RunEventBody & { run: string; phase: string | null; time: number };
