import { setTimeout as sleep } from "node:timers/promises";
import type { RunEvent } from "../../core/events.js";
import type { Result } from "../../core/result.js";
import { claim } from "../../engine/ownership.js";
import { getRun, type RunRow } from "../../ledger/runs.js";
import type { Equipment } from "../equipment.js";
import { drive } from "../execute.js";
import type { Factory } from "../factory.js";
import { repositoryOf } from "../repositories.js";
import { resultOf } from "../results.js";
import { canGoOn } from "./history.js";

const WATCH_MS = 250;

export interface Watch {
  signal: AbortSignal;
  /** No run is woken from a wait after this time. */
  deadline?: number;
  onEvent(event: RunEvent, label: string): void;
}

/** Takes the runs of one night to their stops. */
export class Crew {
  readonly #sleepers = new Map<string, AbortController>();

  constructor(
    private readonly factory: Factory,
    private readonly watch: Watch,
  ) {}

  /** Drives a run that this process owns. Gives a run that still waits if the deadline comes first. */
  async drive(run: RunRow, label: string, equipment?: Equipment): Promise<Result> {
    const waking = new AbortController();
    const signal = AbortSignal.any([this.watch.signal, waking.signal]);
    const onEvent = (event: RunEvent) => this.watch.onEvent(event, label);
    this.#sleepers.set(run.id, waking);
    try {
      const result = await drive(this.factory, run, { signal, onEvent, equipment });
      const now = await this.#collect(await getRun(this.factory.ledger, run.id));
      return waking.signal.aborted ? await resultOf(this.factory, now) : result;
    } finally {
      this.#sleepers.delete(run.id);
    }
  }

  /** Goes on with a run from an earlier process, or watches it if a live one has it. */
  async adopt(id: string, label: string): Promise<Result> {
    for (;;) {
      const run = await getRun(this.factory.ledger, id);
      if (!canGoOn(run) || this.watch.signal.aborted || this.#tooLate(run))
        return resultOf(this.factory, await this.#collect(run));
      const mine = (run.wake_at ?? 0) <= Date.now() && (await claim(this.factory.ledger, run));
      if (mine) return this.drive(mine, label);
      await sleep(WATCH_MS);
    }
  }

  /** A runner may have taken it on after a wait, and then has its commits. */
  async #collect(run: RunRow): Promise<RunRow> {
    if (this.factory.fleet && run.served === 1) await repositoryOf(this.factory, run);
    return run;
  }

  #tooLate({ status, wake_at }: RunRow): boolean {
    return status === "waiting" && Math.max(Date.now(), wake_at ?? 0) >= (this.watch.deadline ?? Infinity);
  }

  /** Leaves parked every run whose wait outlasts the deadline. */
  async dismissSleepers(): Promise<void> {
    if (this.watch.deadline === undefined) return;
    for (const [id, waking] of this.#sleepers) {
      if (this.#tooLate(await getRun(this.factory.ledger, id))) waking.abort();
    }
  }
}
