import type { Selectable } from "kysely";
import { JidokaError } from "../core/errors.js";
import type { RunEvent, RunEventBody } from "../core/events.js";
import type { Redactor } from "../core/redact.js";
import type { Stop } from "../core/result.js";
import { appendEvents, eventOf } from "./events.js";
import { CODE, type RunChanges, type RunRow, transition } from "./runs.js";
import { sideBySide } from "./shared.js";
import type { Ledger, Tables } from "./tables.js";

export type PhaseRow = Selectable<Tables["phases"]>;

const FLUSH_MS = 100;

export const phasesOf = (ledger: Ledger, run: string): Promise<PhaseRow[]> =>
  ledger.selectFrom("phases").selectAll().where("run", "=", run).orderBy("position").execute();

export async function putPhase(ledger: Ledger, row: PhaseRow): Promise<void> {
  const { status, summary, state, outcome, ended_at } = row;
  await ledger
    .insertInto("phases")
    .values(row)
    .onConflict((conflict) =>
      conflict.columns(["run", "key"]).doUpdateSet({ status, summary, state, outcome, ended_at }),
    )
    .execute();
}

/** The owner's only way to write about its run. Every write carries the owner's epoch. */
export class Journal {
  #pending: RunEvent[] = [];
  readonly #unstored = new Set<PhaseRow>();
  #attached: ((transaction: Ledger) => Promise<unknown>)[] = [];
  #moved: RunChanges = {};
  #flushing: NodeJS.Timeout | undefined;
  #closed = false;
  #latest: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly ledger: Ledger,
    private readonly run: RunRow,
    private readonly listener: (event: RunEvent) => void,
    private readonly redactor: Redactor,
  ) {}

  /** Listeners hear an event at once. It is stored with the next write, which comes soon at the latest. */
  emit(phase: string | null, body: RunEventBody): void {
    const event = eventOf(this.run.id, phase, this.redactor.value(body));
    this.#pending.push(event);
    this.listener(event);
    if (this.#closed) return;
    // A failed flush is not fatal: the next write that matters meets the same fault, and reports it.
    this.#flushing ??= setTimeout(() => void this.write(async () => {}).catch(() => {}), FLUSH_MS);
  }

  /** Stores a phase, as it then stands, with the next write. An event about it makes sure that one comes. */
  stage(row: PhaseRow, moved: Pick<RunChanges, "head" | "base"> = {}): void {
    this.#unstored.add(row);
    Object.assign(this.#moved, moved);
  }

  /** Adds to the next write what must be stored together with a staged phase. */
  attach(more: (transaction: Ledger) => Promise<unknown>): void {
    this.#attached.push(more);
  }

  /** Tells listeners of an event that is not worth storing. */
  tell(phase: string | null, body: RunEventBody): void {
    this.listener(eventOf(this.run.id, phase, body));
  }

  /** One durable transaction, after those that were asked for before it. It fails if the run has changed hands. */
  write<T>(body: (transaction: Ledger) => Promise<T>, changes: RunChanges = {}): Promise<T> {
    clearTimeout(this.#flushing);
    this.#flushing = undefined;
    const written = this.#latest.then(() => this.#write(body, changes));
    this.#latest = written.catch(() => {});
    return written;
  }

  async #write<T>(body: (transaction: Ledger) => Promise<T>, changes: RunChanges): Promise<T> {
    const events = this.#pending.splice(0);
    const attached = this.#attached.splice(0);
    const rows = [...this.#unstored];
    // A phase may end while this write waits, and its end must not be stored without what goes with it.
    const asTheyStand = rows.map((row) => ({ ...row }));
    const moved = this.#moved;
    this.#unstored.clear();
    this.#moved = {};
    try {
      return await sideBySide(this.ledger, async (transaction) => {
        const { numUpdatedRows } = await transaction
          .updateTable("runs")
          .set({ ...moved, ...changes, updated_at: Date.now() })
          .where("id", "=", this.run.id)
          .where("epoch", "=", this.run.epoch)
          .executeTakeFirstOrThrow();
        if (numUpdatedRows === 0n) {
          throw new JidokaError("not_owner", { message: `Run ${this.run.id} now belongs to another process.` });
        }
        await appendEvents(transaction, events);
        for (const row of asTheyStand) await putPhase(transaction, row);
        for (const more of attached) await more(transaction);
        return body(transaction);
      });
    } catch (error) {
      // A later phase must never be stored without those that began before it.
      for (const row of rows) this.#unstored.add(row);
      this.#moved = { ...moved, ...this.#moved };
      this.#pending.unshift(...events);
      this.#attached.unshift(...attached);
      throw error;
    }
  }

  /** Ends this execution and gives the run up. */
  async close(stop: Stop, actor = CODE): Promise<void> {
    const { status, reason, findings = [], missing = [], branch, wait, shown, error, limit } = stop;
    this.#closed = true;
    const changes = {
      findings: JSON.stringify(findings),
      branch: branch ?? null,
      wait: wait ? JSON.stringify(wait) : null,
      missing: JSON.stringify(missing),
      shown: shown ? JSON.stringify(shown) : null,
      wake_at: wait?.for === "time" ? wait.until : null,
      updated_at: stop.parkedAt,
      stopped_by: stop.cause ?? limit ?? null,
      error: error ? JSON.stringify(error) : null,
    };
    const event = await this.write((ledger) => transition(ledger, this.run, { to: status, actor, reason, changes }));
    if (event) this.listener(event);
  }
}
