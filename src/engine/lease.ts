import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import type { Ledger } from "../ledger/tables.js";
import type { Fence } from "../system/fence.js";
import { machineTime } from "../system/machine-time.js";
import { buryTheDead, DATABASE_NOW, type MemberRow } from "./members.js";
import { ownerOn } from "./ownership.js";

const BEATS = 10;
/** Each beat also looks for the dead, and one on this machine need not be waited for however long a lease is. */
const LONGEST_BEAT_MS = 3000;
/** It stops this far into its lease, so that it has stopped before anyone else may start. */
const TRUSTED_SHARE = 0.8;
const GOODBYE_MS = 2000;

export type Announcement = Pick<MemberRow, "home" | "name" | "version" | "offers" | "capacity" | "draining" | "warm">;

/** The time by both of the machine's clocks: one can be set back, and the other stands still in a suspend. */
const readClocks = () => ({ steady: performance.now(), wall: machineTime() });

/** This process's place among those that share a ledger, kept by a heartbeat. */
export class Lease implements AsyncDisposable {
  readonly id: string;
  /** How far the database's clock is ahead of this machine's. */
  skew = 0;
  #term = new AbortController();
  #renewed = readClocks();
  #lapsing: NodeJS.Timeout | undefined;
  #beating: Promise<unknown> = Promise.resolve();
  readonly #leaving = new AbortController();

  private constructor(
    private readonly ledger: Ledger,
    readonly length: number,
    private said: Announcement,
  ) {
    this.id = ownerOn(ledger);
  }

  static async take(ledger: Ledger, length: number, said: Announcement): Promise<Lease> {
    const lease = new Lease(ledger, length, said);
    await lease.announce({});
    await buryTheDead(ledger);
    void lease.#keepUp();
    return lease;
  }

  /** Fires once the lease may have run out, and stays so: what began under it must stop. A renewal starts a new one. */
  get term(): AbortSignal {
    this.check();
    setMaxListeners(0, this.#term.signal);
    return this.#term.signal;
  }

  /** Ends the term if its time has passed. After a freeze, the timer that does so may not be the first thing to run. */
  check(): void {
    if (this.#left() <= 0) this.#term.abort();
  }

  #left(): number {
    const { steady, wall } = readClocks();
    return this.length * TRUSTED_SHARE - Math.max(steady - this.#renewed.steady, wall - this.#renewed.wall);
  }

  /** The right to cause outside effects during this term, unless one of the signals ends it sooner. */
  fence(...sooner: AbortSignal[]): Fence {
    const signal = AbortSignal.any([this.term, ...sooner]);
    return { signal, left: () => (this.check(), signal.aborted ? 0 : this.#left()) };
  }

  announce(changes: Partial<Announcement>): Promise<void> {
    this.said = { ...this.said, ...changes };
    const beat = this.#beating.then(() => this.#renew());
    this.#beating = beat.catch(() => {});
    return beat;
  }

  async #renew(): Promise<void> {
    if (this.#leaving.signal.aborted) return;
    const asked = readClocks();
    const fields = { ...this.said, lease: this.length, expires_at: sql<number>`${DATABASE_NOW} + ${this.length}` };
    const { expires_at } = await this.ledger
      .insertInto("members")
      .values({ id: this.id, joined_at: DATABASE_NOW, ...fields })
      .onConflict((conflict) => conflict.column("id").doUpdateSet(fields))
      .returning("expires_at")
      .executeTakeFirstOrThrow();
    // The least correction that the round trip allows, so that a slow answer moves nothing.
    const stamped = expires_at - this.length;
    this.skew = Math.min(Math.max(this.skew, stamped - readClocks().wall), stamped - asked.wall);
    this.check();
    if (this.#term.signal.aborted) this.#term = new AbortController();
    this.#renewed = asked;
    clearTimeout(this.#lapsing);
    const left = this.length * TRUSTED_SHARE - (performance.now() - asked.steady);
    this.#lapsing = setTimeout(() => this.#term.abort(), left).unref();
  }

  async #keepUp(): Promise<void> {
    const { signal } = this.#leaving;
    let burying: Promise<unknown> | undefined;
    const beat = Math.min(this.length / BEATS, LONGEST_BEAT_MS);
    while (await sleep(beat, true, { signal, ref: false }).catch(() => false)) {
      // A fault needs no word here: if it lasts, the term ends.
      await this.announce({}).catch(() => {});
      // It may wait for a lock, and the heartbeat may not.
      burying ??= buryTheDead(this.ledger)
        .catch(() => {})
        .finally(() => (burying = undefined));
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#leaving.abort();
    clearTimeout(this.#lapsing);
    const left = this.#beating.then(() => this.ledger.deleteFrom("members").where("id", "=", this.id).execute());
    await Promise.race([left.catch(() => {}), sleep(GOODBYE_MS, undefined, { ref: false })]);
  }
}
