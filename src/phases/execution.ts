import { AsyncLocalStorage } from "node:async_hooks";
import { join } from "node:path";
import type { Config } from "../config/config.js";
import type { Thread } from "../core/delivery.js";
import type { Redactor } from "../core/redact.js";
import type { Report } from "../core/report.js";
import type { Stop } from "../core/result.js";
import type { Provider } from "../dispatch/types.js";
import type { Fleet } from "../fleet/fleet.js";
import type { Journal, PhaseRow } from "../ledger/journal.js";
import type { RunRow } from "../ledger/runs.js";
import type { Ledger } from "../ledger/tables.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { Repository } from "../workspace/repository.js";
import type { Snapshot } from "../workspace/trees.js";
import type { Workspaces } from "../workspace/workspaces.js";
import { type Effects, type Progress, startingFrom, withEffects } from "./progress.js";
import type { StandIns } from "./stand-ins.js";

/** A user's programs, by path, in place of a backlog's stages. */
export interface Adapters {
  implementer?: string;
  checker?: string;
  reviewer?: string;
  sandboxed?: boolean;
}

/** How a run was asked for, beside its task and workflow. */
export interface RunOptions {
  base: Snapshot;
  /** The base as the person named it, which a retry reads afresh. */
  baseRef?: string;
  /** The branch that this stood for in their checkout, since a runner's clone has none. */
  baseBranch?: string | null;
  /** Who asked. */
  actor: string;
  /** The git identity of their checkout, for the commits that another machine makes. */
  author?: string;
  /** Globs of protected paths that are waived in advance. */
  allow: string[];
  /** Where it starts, if not from the base with nothing done. */
  start?: Effects;
  /** A person's words on an earlier run that this one continues. */
  revision?: string;
  /** Where on the forge it was asked for. */
  thread?: Thread;
  /** The branch of an accepted run that this one continues. It is moved on if that is safe. */
  branch?: string;
  rehearse?: boolean;
  /** Shell commands that the task asks to pass, beside the repository's checks. */
  commands?: string[];
  /** Globs that are protected beside the config's. */
  protect?: string[];
  /** The backlog issue that it builds. If that is closed while the run is stopped, the run does not go on. */
  issue?: { folder: string; number: number };
  adapters?: Adapters;
  /** It judges a commit that exists, and makes none. */
  judgeOnly?: boolean;
}

/** A person's answer at a terminal. Undefined leaves the run parked. */
export type Ask = (question: {
  phase: string;
  shown: string;
  /** Fires when the run is interrupted or cancelled. */
  signal: AbortSignal;
}) => Promise<{ approved: boolean; actor: string; reason: string } | undefined>;

/** Work that a run has found for another to do. One key is one work. */
export interface NewWork {
  key: string;
  task: string;
  base: string;
}

export interface ExecutionParts {
  run: RunRow;
  title: string;
  task: string;
  options: RunOptions;
  config: Config;
  stateFolder: string;
  ledger: Ledger;
  fleet?: Fleet;
  journal: Journal;
  repository: Repository;
  workspaces: Workspaces;
  sandbox: Sandbox;
  redactor: Redactor;
  signal: AbortSignal;
  provider(name: string): Promise<Provider>;
  /** Queues a run, and gives its id. */
  openWork(work: NewWork): Promise<string>;
  ask?: Ask;
  /** Set in a rehearsal. */
  standIns?: StandIns;
}

/** Where in the workflow a call is made. */
export interface Scope {
  path: string;
  attempt: number;
  /** The phase whose body is running, if any. */
  inside?: string;
}

/** One for all executions: Node keeps every storage that was ever used, and visits each for every promise. */
const scopes = new AsyncLocalStorage<{ owner: symbol; scope: Scope }>();

export const runFolder = (stateFolder: string, run: string): string => join(stateFolder, "runs", run);

/** One pass through a workflow by the run's owner: finished phases are replayed, and the rest run. */
export class Execution {
  progress: Progress;
  /** The latest verdict that the workflow was given. */
  latestReport: Report | undefined;
  /** By role and phase name, the tree on which that step last passed its gates. */
  readonly gated = new Map<string, string>();
  /** The words of the latest agent that was sent findings and saw nothing to repair, until its loop has heard them. */
  dispute: string | undefined;
  readonly folder: string;
  readonly recorded: Map<string, PhaseRow>;
  /** The key of the phase that is changing files. */
  writer: string | undefined;
  /** Settles when something has ended this execution. */
  readonly halted: Promise<Stop>;
  stop: Stop | undefined;
  readonly running = new Set<Promise<unknown>>();
  readonly #identity = Symbol();
  readonly #occurrences = new Map<string, number>();
  #announce: (stop: Stop) => void = () => {};

  constructor(
    readonly parts: ExecutionParts,
    phases: PhaseRow[],
  ) {
    this.progress = startingFrom(parts.options.base);
    this.apply(parts.options.start ?? {});
    this.folder = runFolder(parts.stateFolder, parts.run.id);
    this.recorded = new Map(phases.map((row) => [row.key, row]));
    this.halted = new Promise((resolve) => (this.#announce = resolve));
  }

  /** Takes on what a phase has left. From a phase that moved the base on, every gate compares with the new one. */
  apply(effects: Effects): void {
    this.progress = withEffects(this.progress, effects);
    if (effects.base) this.parts.options = { ...this.parts.options, base: effects.base };
  }

  get scope(): Scope {
    const current = scopes.getStore();
    return current?.owner === this.#identity ? current.scope : { path: "", attempt: 1 };
  }

  within<T>(scope: Partial<Scope>, body: () => T): T {
    return scopes.run({ owner: this.#identity, scope: { ...this.scope, ...scope } }, body);
  }

  /** How many times, with this one, a name has been used. */
  count(name: string): number {
    const occurrence = (this.#occurrences.get(name) ?? 0) + 1;
    this.#occurrences.set(name, occurrence);
    return occurrence;
  }

  /** The place of the next step with this name: the same in every execution, however parallel steps interleave. */
  keyFor(name: string): string {
    const path = this.scope.path + name;
    const occurrence = this.count(`key ${path}`);
    return occurrence === 1 ? path : `${path}#${occurrence}`;
  }

  /** Ends the execution. The promise never settles, so the workflow cannot catch this and go on. */
  halt(stop: Stop): Promise<never> {
    this.stop ??= stop;
    this.#announce(this.stop);
    return new Promise(() => {});
  }
}
