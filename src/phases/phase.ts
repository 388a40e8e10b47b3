import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { JidokaError } from "../core/errors.js";
import type { Lane, RunEventBody } from "../core/events.js";
import { digest } from "../core/hash.js";
import { type FailureKind, PhaseFailed, type Report } from "../core/report.js";
import { headline } from "../core/text.js";
import type { GateContext } from "../gates/context.js";
import { type PhaseRow, putPhase } from "../ledger/journal.js";
import type { Ledger } from "../ledger/tables.js";
import type { Snapshot } from "../workspace/trees.js";
import type { Execution } from "./execution.js";
import { type Effects, withEffects } from "./progress.js";
import { stopFor } from "./stops.js";

export interface PhaseSpec<T> {
  name: string;
  lane: Lane;
  role?: string;
  /** What the phase was asked. A recorded phase that was asked something else is never replayed. */
  input?: unknown;
  writes?: boolean;
  /** If it is interrupted it simply starts again, so it need not wait until its start is on the disk. */
  repeatable?: boolean;
  /** The phase's line in the log. A report that did not pass also makes the phase count as failed. */
  describe?(value: T): string | Pick<Report, "summary" | "passed">;
  /** Whether a person has since decided something that changes the result. Asked only of the journal's last phase. */
  outdated?(value: T): Promise<boolean>;
}

export type Outcome = { effects: Effects } & ({ value: unknown } | { failure: { kind: FailureKind; report: Report } });

/** A name that is safe in a path and in a ref. */
const slugOf = ({ position, name }: Pick<PhaseRow, "position" | "name">) =>
  `${String(position).padStart(3, "0")}-${name.replace(/[^\w-]+/g, "-").slice(0, 40)}`;

export const phaseFolder = (runFolder: string, row: Pick<PhaseRow, "position" | "name">): string =>
  join(runFolder, "phases", slugOf(row));

export const phaseRef = (row: PhaseRow): string => `refs/jidoka/runs/${row.run}/${slugOf(row)}`;

/** A phase while its body runs. */
export class Phase<State = unknown> {
  /** The candidate when the phase began. */
  readonly input: Snapshot;
  readonly folder: string;
  /** Where the files that it writes are saved. */
  readonly ref: string;
  /** What an earlier execution remembered of this phase. */
  state: Partial<State>;
  effects: Effects = {};

  constructor(
    readonly execution: Execution,
    readonly row: PhaseRow,
    /** It was begun by an earlier execution. */
    readonly resumed: boolean,
  ) {
    this.input = execution.progress.head;
    this.folder = phaseFolder(execution.folder, row);
    this.ref = phaseRef(row);
    this.state = JSON.parse(row.state) as Partial<State>;
  }

  emit(body: RunEventBody): void {
    this.execution.parts.journal.emit(this.row.key, body);
  }

  readonly notice = (text: string): void => this.emit({ type: "notice", text });

  /** Records the intent before the act. `also` runs in the same transaction. */
  async remember(changes: Partial<State>, also?: (transaction: Ledger) => Promise<unknown>): Promise<void> {
    this.state = { ...this.state, ...changes };
    this.row.state = JSON.stringify(this.execution.parts.redactor.value(this.state));
    const row = { ...this.row };
    await this.execution.parts.journal.write(async (transaction) => {
      await putPhase(transaction, row);
      await also?.(transaction);
    });
  }

  /** Takes hold when the phase ends, whether it succeeds or fails. */
  affect(effects: Effects): void {
    this.effects = withEffects(this.effects, effects);
  }

  get gateContext(): GateContext {
    const { parts } = this.execution;
    return { ...parts, base: parts.options.base, folder: this.folder, notice: this.notice };
  }
}

function deliver<T>(execution: Execution, outcome: Outcome): T {
  execution.apply(outcome.effects);
  if (!("failure" in outcome)) return outcome.value as T;
  execution.latestReport = outcome.failure.report;
  throw new PhaseFailed(outcome.failure.kind, outcome.failure.report);
}

async function end(phase: Phase, status: PhaseRow["status"], text: string, outcome: string | null): Promise<void> {
  const { journal, redactor, fleet } = phase.execution.parts;
  const shared = fleet && (await (await import("./sharing.js")).sharePhase(fleet, phase, outcome !== null));
  if (shared) journal.attach(shared);
  const summary = headline(redactor.text(text), 300);
  Object.assign(phase.row, { status, summary, outcome, ended_at: Date.now() });
  phase.emit({ type: "phase-ended", status, summary });
  const { head, base } = phase.effects;
  const moved = { ...(head && { head: head.commit }), ...(base && { base: base.commit }) };
  journal.stage(phase.row, moved);
  // A rehearsal costs nothing to repeat, so it does not wait for the disk.
  if (!phase.execution.parts.standIns || head) await journal.write(async () => {});
}

async function perform<T, S>(phase: Phase<S>, spec: PhaseSpec<T>, body: (phase: Phase<S>) => Promise<T>) {
  const { execution } = phase;
  const record = async (result: object, { passed, summary }: Pick<Report, "summary" | "passed">) => {
    // A live phase hands on what a replayed one would: its outcome as read back from JSON.
    const outcome = JSON.stringify(execution.parts.redactor.value({ ...result, effects: phase.effects }));
    await end(phase, passed ? "succeeded" : "failed", summary, outcome);
    return JSON.parse(outcome) as Outcome;
  };
  phase.emit({ type: "phase-started", name: spec.name, lane: spec.lane, role: spec.role ?? null });
  if (spec.repeatable || execution.parts.standIns) execution.parts.journal.stage(phase.row);
  else await phase.remember({});
  // The ledger answers at once, so a long row of quick phases would leave no turn for signals and other runs.
  await nextTurn();
  using _logs = execution.parts.fleet && (await import("./sharing-files.js")).followLogs(phase);
  try {
    const value = await execution.within({ inside: spec.name }, () => body(phase));
    const described = spec.describe?.(value) ?? "";
    return await record({ value }, typeof described === "string" ? { passed: true, summary: described } : described);
  } catch (error) {
    if (!(error instanceof PhaseFailed) || execution.parts.signal.aborted) throw error;
    return await record({ failure: { kind: error.kind, report: error.report } }, error.report);
  }
}

const misuse = (message: string, next: string) => new JidokaError("bad_workflow", { message, next });

async function live<T, S>(phase: Phase<S>, spec: PhaseSpec<T>, body: (phase: Phase<S>) => Promise<T>) {
  const { execution, row } = phase;
  try {
    execution.parts.signal.throwIfAborted();
    if (spec.writes && execution.writer) {
      throw misuse(
        `"${execution.writer}" and "${row.key}" both write files, side by side.`,
        "Run one after the other.",
      );
    }
    if (spec.writes) execution.writer = row.key;
    return await perform(phase, spec, body);
  } catch (error) {
    const stop = stopFor(error, execution.parts.signal);
    void execution.halt(stop);
    const status = stop.status === "waiting" || stop.status === "interrupted" ? stop.status : "failed";
    // Only the write of its outcome failed, or the answer to it was lost. The next write stores it.
    if (row.outcome !== null) return undefined;
    // With a full disk this fails too, and the phase is still rightly unfinished.
    await end(phase, status, stop.reason, null).catch(() => {});
    return undefined;
  } finally {
    if (execution.writer === row.key) execution.writer = undefined;
  }
}

/** Runs one phase, or answers it from the journal. Throws `PhaseFailed`; never settles if the execution halts. */
export async function runPhase<T, State = unknown>(
  execution: Execution,
  spec: PhaseSpec<NoInfer<T>>,
  body: (phase: Phase<State>) => Promise<T>,
): Promise<T> {
  const { name, lane, role = null } = spec;
  const { recorded, parts, scope } = execution;
  if (scope.inside) {
    const error = misuse(`The phase "${name}" was started inside the phase "${scope.inside}".`, "Move it out.");
    void execution.halt(stopFor(error, parts.signal));
    throw error;
  }
  if (execution.stop) return execution.halt(execution.stop);
  const key = execution.keyFor(name);
  const input_hash = digest([lane, role, spec.input]);
  const earlier = recorded.get(key);
  if (earlier && earlier.input_hash !== input_hash) {
    const reason = `The phase "${key}" is now asked something other than what was recorded, so the run cannot be replayed. Workflows must read the time, chance and files inside phases. Start afresh with: jidoka retry ${parts.run.work}`;
    return execution.halt({ status: "blocked", reason });
  }
  if (earlier?.outcome) {
    const outcome = JSON.parse(earlier.outcome) as Outcome;
    const reconsider = earlier.position === recorded.size && "value" in outcome && spec.outdated;
    if (!reconsider || !(await reconsider(outcome.value as T))) return deliver(execution, outcome);
  }

  const row: PhaseRow = {
    run: parts.run.id,
    key,
    position: recorded.size + 1,
    name,
    lane,
    role,
    input_hash,
    state: "{}",
    commit_in: execution.progress.head.commit,
    started_at: Date.now(),
    ...earlier,
    status: "running",
    summary: "",
    outcome: null,
    ended_at: null,
  };
  recorded.set(key, row);
  const running = live(new Phase<State>(execution, row, earlier !== undefined), spec, body);
  execution.running.add(running);
  const outcome = await running;
  execution.running.delete(running);
  return outcome ? deliver(execution, outcome) : execution.halt(await execution.halted);
}
