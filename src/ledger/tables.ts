import type { Generated, Kysely } from "kysely";
import type { Lane, PhaseStatus } from "../core/events.js";
import type { Cause, Limit, RunStatus } from "../core/result.js";
import type { SharedTables } from "./shared-tables.js";

/** Times are epoch milliseconds. Columns typed `Json` hold JSON text. */
type Json = string;

export interface Tables extends SharedTables {
  schema_version: { version: number };
  repositories: { id: string; path: string; created_at: number };
  works: {
    id: string;
    repository: string;
    title: string;
    /** The hash of the task's text in `documents`. */
    task: string;
    source: Json;
    /** Set by an intake, so that the same request never becomes two works. */
    intake_key: string | null;
    created_at: number;
  };
  runs: {
    seq: Generated<number>;
    id: string;
    work: string;
    repository: string;
    /** The checkout that it was started from. */
    checkout: string;
    /** The work's title and task as they were when this run began. */
    title: string;
    task: string;
    workflow: string;
    /** The hash of its config, prompts and workflow in `documents`. */
    definition: string;
    options: Json;
    sandbox: string;
    status: RunStatus;
    reason: string;
    base: string;
    head: string | null;
    branch: string | null;
    findings: Json;
    wait: Json | null;
    /** What the workflow concluded with, for a person to read. */
    missing: Json | null;
    shown: Json | null;
    error: Json | null;
    wake_at: number | null;
    owner: string | null;
    epoch: number;
    cancelled_by: string | null;
    stopped_by: Limit | Cause | null;
    /** 1 while it is in the hands of the queue, with nobody watching it. */
    served: Generated<number>;
    /** What a runner must offer to be given it, as a list of words. */
    needs: Json | null;
    /** The mark of the tickets that stand for it in DBOS's queues. Whatever changes when it is due clears this. */
    ticket: string | null;
    /** Where it last executed, on a shared ledger. */
    home: string | null;
    created_at: number;
    updated_at: number;
  };
  /** The journal. */
  phases: {
    run: string;
    key: string;
    position: number;
    name: string;
    lane: Lane;
    role: string | null;
    input_hash: string;
    status: PhaseStatus;
    summary: string;
    commit_in: string;
    /** What an unfinished phase needs to go on. */
    state: Json;
    outcome: Json | null;
    started_at: number;
    ended_at: number | null;
  };
  events: { id: Generated<number>; run: string; phase: string | null; type: string; body: Json; time: number };
  calls: {
    id: string;
    run: string;
    work: string;
    repository: string;
    phase: string;
    role: string;
    provider: string;
    model: string | null;
    ending: string | null;
    tokens: number | null;
    usd: number | null;
    estimated: number;
    account: string;
    /** 0 on a subscription. */
    billed: number;
    /** The run's, when the call began. */
    epoch: number;
    reserved_usd: number;
    reserved_tokens: number;
    context_tokens: number | null;
    context_window: number | null;
    started_at: number;
    ended_at: number | null;
  };
  pauses: { account: string; cause: string; provider: string; message: string; ends_at: number };
  quota_windows: {
    account: string;
    name: string;
    provider: string;
    used: number;
    resets_at: number | null;
    seen_at: number;
  };
  /** A person's authority. */
  decisions: {
    id: Generated<number>;
    kind: "approval" | "rejection" | "waiver" | "note" | "budget";
    repository: string;
    /** Null for a decision that holds in the whole project. */
    work: string | null;
    run: string | null;
    subject: string;
    actor: string;
    reason: string;
    detail: Json;
    time: number;
  };
  /** An issue or pull request that a run is about. */
  threads: {
    repository: string;
    number: number;
    run: string | null;
    /** What its status comment is to say, and the approval that this asks for. */
    status: string | null;
    subject: string | null;
    /** When the comment came to say that, by the forge's clock. Null until it does. */
    shown_at: number | null;
    /** What a poll last saw of it. */
    seen: string | null;
  };
  /** Webhooks that have been answered, and not yet acted on. */
  inbox: { id: string; event: string; forge: string; received_at: number };
  deployments: {
    id: string;
    repository: string;
    environment: string;
    /** Names the environment while this deployment has it, and is unique. */
    holds: string | null;
    run: string;
    revision: string;
    /** The healthy commit before it. */
    previous: string | null;
    settings: Json;
    status: "running" | "healthy" | "failed" | "superseded";
    evidence: string;
    started_at: number;
  };
  projects: { id: string; name: string };
  project_repositories: { project: string; repository: string };
  /** Who may sign in. `password` is a salt and a hash. */
  people: { name: string; role: "owner" | "viewer"; password: string | null; created_at: number };
  /** Secrets that stand for a person, by hash. `role` is the most that one allows. */
  credentials: {
    id: string;
    hash: string;
    kind: "session" | "token" | "link" | "invitation";
    person: string;
    role: "owner" | "viewer";
    label: string;
    created_at: number;
    expires_at: number | null;
  };
  sign_in_attempts: { name: string; address: string; time: number };
  /** The merge queues: one row for a change and a branch. */
  landings: {
    seq: Generated<number>;
    repository: string;
    target: string;
    run: string;
    /** The accepted commit. */
    revision: string;
    state: "waiting" | "checking" | "landed" | "held";
    reason: string;
    /** The run that last checked it on the target. */
    trial: string | null;
    landed_as: string | null;
    actor: string;
    queued_at: number;
    updated_at: number;
  };
  documents: { hash: string; content: string };
  /** Small shared values, such as a base's cached check results. */
  facts: { key: string; value: Json; updated_at: number };
}

export type Ledger = Kysely<Tables>;
