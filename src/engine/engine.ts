import type { RunRow } from "../ledger/runs.js";

/** They count every run with a live owner, in whatever process. */
export interface Limits {
  paused: boolean;
  total: number;
  perRepository: number;
  /** How many more changes may be under way before too many await review. It holds back only runs that have not begun. */
  reviewRoom: number;
  /** How often an interrupted run is picked up again without finishing a phase. */
  recoveries: number;
  /** Whether any runner can do a run. */
  possible?: (run: Entry) => boolean;
}

export type Hold = "paused" | "total" | "repository" | "review" | "time" | "runner";

/** A run that the queue will execute, and what keeps it from starting. Nothing does if `hold` is null. */
export interface Standing {
  run: string;
  hold: Hold | null;
  until?: number;
  /** What a runner must offer, if none does. */
  needs?: string | null;
}

export const ENTRY = [
  "id",
  "repository",
  "workflow",
  "status",
  "reason",
  "head",
  "owner",
  "epoch",
  "served",
  "needs",
  "wake_at",
  "created_at",
  "updated_at",
] as const;

export type Entry = Pick<RunRow, (typeof ENTRY)[number]>;

export interface Policy {
  limits(): Promise<Limits>;
  /** Whether to take on a run that was never handed to the queue. */
  adopts(run: Entry): boolean;
  /** Of the runs that were queued for one repository, only so many need be looked at. By default, all. */
  depth?: number;
}

export interface Worker extends Policy {
  /** One execution of a run that this process now owns. It gives the run up before it settles. */
  execute(run: RunRow): Promise<void>;
  /** A fault that did not stop the engine. */
  complain(error: unknown): void;
  /** No execution starts after it fires. */
  signal: AbortSignal;
}

/** Decides when and where runs execute. What an execution does is none of its business. */
export interface Engine {
  /** Queues an execution, now or at a time. False if the run is owned, or has moved since it was read. */
  queue(run: RunRow, at?: number): Promise<boolean>;
  /** Executes queued and woken runs, and those whose owner died, each repository's oldest first. Settles when the last has ended. */
  work(worker: Worker): Promise<void>;
  /** Oldest first. */
  standings(policy: Policy): Promise<Standing[]>;
}
