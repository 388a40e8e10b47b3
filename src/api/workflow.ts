import type { Blockage } from "../core/blockage.js";
import type { CodeOptions, CodeTools } from "../core/code-tools.js";
import type { Envelope, EnvelopeSchema } from "../core/envelopes.js";
import type { Finding } from "../core/findings.js";
import type { Report, Round, Tried } from "../core/report.js";
import type { Gate } from "../gates/claims.js";
import type { DeliverySteps } from "./delivery.js";

export interface AgentOptions<E extends Envelope> {
  /** A role from the roster or the config. */
  role: string;
  /** What to do in this step, beside the role's own prompt and the task. */
  prompt?: string;
  /** Text, an earlier envelope or report, a list of those, or any JSON. */
  input?: unknown;
  /** The envelope's schema. `envelopes.base` by default. */
  output?: EnvelopeSchema<E>;
  /** Each must find nothing, or the phase fails. */
  gates?: readonly Gate<NoInfer<E>>[];
  /** Hands gate findings back in the same conversation, up to `limits.corrections` times, before the phase fails. */
  correctGates?: boolean;
  /** Goes on in this role's latest conversation, and not in a fresh one. */
  continued?: boolean;
  /** Keeps none of the role's `writes` for this step. In `scratch` it can build and test, and its edits are thrown away. */
  workspace?: "read-only" | "scratch";
  /** The only hand-off files that it is given, and the only ones that it may write. By default: all, and its own. */
  artifacts?: { read?: readonly string[]; write?: readonly string[] };
  /** The status `nothing_to_do` is an answer, and no failure. By default it is so when `input` holds a failed report. */
  mayDoNothing?: boolean;
}

export interface Conclusion {
  accepted: boolean;
  reason: string;
  /** It is not accepted because it needs a person, and not because it failed. */
  blocked?: boolean;
  /** What is still open. By default, the findings of the latest report. */
  findings?: Finding[];
  /** What the person should read: text, or an envelope with its artefacts. `run` and `show` print it. */
  show?: unknown;
}

/** What a workflow sees. Each phase is recorded, and on a resume is answered from that record. */
export interface Run extends DeliverySteps {
  readonly id: string;
  readonly title: string;
  readonly task: string;
  /** The commit that the run starts from. */
  readonly base: string;
  /** The hash of the files as the phases so far have left them. */
  readonly tree: string;
  /** Agents, checks and commands are stand-ins. A code phase should leave the outside world alone. */
  readonly rehearsing: boolean;
  readonly limits: { attempts: number };
  /** The names of the repository's checks. */
  readonly checks: readonly string[];

  /** An agent phase. It fails unless the agent succeeds, the writes stay in bounds and every gate passes. */
  agent<E extends Envelope = Envelope>(name: string, options: AgentOptions<E>): Promise<E>;
  /** A code phase. It fails if the function throws. Its result must be JSON. */
  code<T>(name: string, body: (tools: CodeTools) => T | Promise<T>, options?: CodeOptions): Promise<T>;
  /** A person's phase. It asks at the terminal, or parks the run. It fails, with their reason, if they reject. */
  approve(name: string, options?: { show?: unknown }): Promise<{ actor: string; reason: string }>;
  /** Blocks the run until a person approves, or waives every finding. It fails if they reject. A resume alone does nothing. */
  block(name: string, options: Blockage): Promise<{ actor: string; reason: string; waived: boolean }>;
  /** Makes a report of the workflow's own findings, without those that a person has waived. */
  decide(name: string, findings: Finding[]): Promise<Report>;
  /** The failures that the base already has. Builders are told of them from here on. */
  checkBase(): Promise<Finding[]>;
  /** The guards, then the checks on a clean copy of the files. */
  check(options?: { only?: string[] }): Promise<Report>;
  /** Judges and sceptics. The run is blocked once `review.rounds` rounds have failed. */
  review(): Promise<Report>;
  /** Makes the files so far a commit of their own in the eventual branch, and returns its id. */
  commit(message?: string): Promise<string>;

  /** Repeats a round, handing it the last one's report, until it passes, is spent, or fails as it has before. */
  loop(name: string, round: Round, options?: { max?: number }): Promise<Report>;
  /** Gives a failed phase's report, where the phase would otherwise end the run. */
  try<T>(body: () => Promise<T>): Promise<Tried<T>>;
  /** Runs branches side by side. At most one may be changing files at a time. */
  parallel<B extends Record<string, () => Promise<unknown>>>(
    branches: B,
  ): Promise<{ [Name in keyof B]: Awaited<ReturnType<B[Name]>> }>;
  /** Runs another workflow on the same files, and gives its conclusion. */
  call(name: string, workflow: Workflow): Promise<Conclusion>;
  /** Records a state machine's move in the ledger. */
  move(move: { actor: string; from: string; to: string; reason?: string }): Promise<void>;
  /** The workflow's conclusion, to return. A change is accepted only if the gates agree. */
  finish(conclusion: Conclusion): Conclusion;
}

export type Workflow = (run: Run) => Promise<Conclusion | undefined>;

export const defineWorkflow = (workflow: Workflow): Workflow => workflow;
