import type { RunEvent } from "../core/events.js";
import type { Result } from "../core/result.js";
import type { WaiverClass } from "../core/waivers.js";

export interface FactoryOptions {
  /** A folder in the repository. The working folder by default. */
  cwd?: string;
  /** Where `JIDOKA_HOME`, `PATH` and the providers' keys are read. The process's own by default. */
  env?: Record<string, string | undefined>;
}

export interface Submission {
  task: string;
  /** `change` by default. */
  workflow?: string;
  /** The commit to start from. The current one by default. */
  base?: string;
  /** Globs of protected paths that are waived in advance. */
  allow?: string[];
  rehearse?: boolean;
}

export interface Decider {
  /** The name that goes in the ledger. The repository's git identity by default. */
  actor?: string;
}

/** One run. A decision is recorded, and the run then goes on in this process. */
export interface RunHandle {
  readonly id: string;
  /** Every event from the run's start. It ends once the run has stopped or waits for a person. */
  events(): AsyncIterable<RunEvent>;
  /** Settles once the run has stopped or waits for a person. */
  result(): Promise<Result>;
  approve(options?: Decider & { reason?: string }): Promise<void>;
  reject(options: Decider & { reason: string }): Promise<void>;
  waive(finding: string, options: Decider & { class: WaiverClass; reason: string }): Promise<void>;
  /** Starts a new run from this one's files and conversation. */
  revise(message: string): Promise<RunHandle>;
  resume(): Promise<void>;
  cancel(options?: Decider): Promise<void>;
}

/** The factory inside another program. It shares its ledger with the command line. */
export interface EmbeddedFactory extends AsyncDisposable {
  /** Records a run and starts it in this process. */
  submit(submission: Submission | string): Promise<RunHandle>;
  /** A run that exists, by a unique prefix of its id. */
  run(id: string): Promise<RunHandle>;
  /** Interrupts what is running, leaving it resumable. */
  close(): Promise<void>;
}
