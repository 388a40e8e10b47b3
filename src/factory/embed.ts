import { setMaxListeners } from "node:events";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Decider, EmbeddedFactory, FactoryOptions, RunHandle, Submission } from "../api/embedding.js";
import { homeApart } from "../config/folders.js";
import { JidokaError } from "../core/errors.js";
import type { Result } from "../core/result.js";
import { WAIVER_CLASSES } from "../core/waivers.js";
import { statusOf } from "../engine/ownership.js";
import { eventsAfter } from "../ledger/events.js";
import { findRun, getRun, type RunRow } from "../ledger/runs.js";
import type { Repository } from "../workspace/repository.js";
import { cancel, takeOver } from "./continue.js";
import { actorFor, answerApproval, findFinding, waive } from "./decide.js";
import type { Equipment } from "./equipment.js";
import { drive } from "./execute.js";
import { type Factory, openFactory } from "./factory.js";
import { visitCheckout } from "./repositories.js";
import { resultOf } from "./results.js";
import { submitRevision } from "./revise.js";
import { checkTask, plan, submit } from "./submit.js";

const POLL_MS = 50;

const badCall = (message: string) => new JidokaError("bad_usage", { message });

function required(reason: string): string {
  if (reason?.trim()) return reason;
  throw badCall("A reason is required: it goes in the ledger with your name.");
}

class Embedded implements EmbeddedFactory {
  readonly #closing = new AbortController();
  readonly #driving = new Map<string, Promise<Result>>();
  /** Calls that must end before the ledger is closed. */
  readonly #calls = new Set<Promise<unknown>>();
  #closed: Promise<void> | undefined;
  #apart: Promise<EmbeddedFactory> | undefined;

  constructor(
    private readonly factory: Factory,
    private readonly repository: Repository,
    /** Opens the home for rehearsals, which stay out of a shared database. */
    private readonly openApart: () => Promise<EmbeddedFactory>,
  ) {
    setMaxListeners(0, this.#closing.signal);
  }

  submit(submission: Submission | string): Promise<RunHandle> {
    const asked = typeof submission === "string" ? { task: submission } : submission;
    const { task = "", workflow = "change", base: baseRef = "HEAD", allow = [], rehearse } = asked;
    const { factory, repository } = this;
    return this.#call(async () => {
      checkTask(task);
      if (rehearse && factory.fleet) return (await (this.#apart ??= this.openApart())).submit(submission);
      const [base, actor] = await Promise.all([repository.resolve(baseRef), repository.identity()]);
      const planned = await plan(factory, repository, { workflow, rehearse });
      const order = { task, source: { kind: "program" }, options: { base, baseRef, actor, allow, rehearse } };
      return this.#start(await submit(factory, planned, order), planned.equipment);
    });
  }

  run(id: string): Promise<RunHandle> {
    return this.#call(async () => this.#handle((await findRun(this.factory.ledger, id)).id));
  }

  close(): Promise<void> {
    this.#closing.abort();
    return (this.#closed ??= (async () => {
      while (this.#calls.size > 0) await Promise.allSettled(this.#calls);
      await this.#apart?.then(
        (apart) => apart.close(),
        () => {},
      );
      await this.factory[Symbol.asyncDispose]();
    })());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #track<T>(call: Promise<T>): Promise<T> {
    const forget = () => this.#calls.delete(call);
    this.#calls.add(call);
    call.then(forget, forget);
    return call;
  }

  #call<T>(body: () => Promise<T>): Promise<T> {
    return this.#closing.signal.aborted ? Promise.reject(badCall("The factory is closed.")) : this.#track(body());
  }

  #start(run: RunRow, equipment?: Equipment): RunHandle {
    const driving = drive(this.factory, run, { signal: this.#closing.signal, equipment });
    this.#driving.set(run.id, this.#track(driving.finally(() => this.#driving.delete(run.id))));
    return this.#handle(run.id);
  }

  /** Whether this process or another is taking the run further. */
  #isMoving(run: RunRow): boolean {
    return this.#driving.has(run.id) || ["running", "queued"].includes(statusOf(run));
  }

  async *#events(id: string) {
    const { ledger } = this.factory;
    for (let after = 0; !this.#closing.signal.aborted;) {
      // Asked first, so that the page which follows holds the last events of a run that has stopped.
      const [moving, page] = await this.#call(async () => {
        const isMoving = this.#isMoving(await getRun(ledger, id));
        return [isMoving, await eventsAfter(ledger, after, id)] as const;
      });
      yield* page;
      after = page.at(-1)?.id ?? after;
      if (page.length === 0 && !moving) return;
      if (page.length === 0) await sleep(POLL_MS);
    }
  }

  async #result(id: string): Promise<Result> {
    for (; ; await sleep(POLL_MS)) {
      const driving = this.#driving.get(id);
      if (driving) return driving;
      const run = await getRun(this.factory.ledger, id);
      if (!this.#isMoving(run) || this.#closing.signal.aborted) return resultOf(this.factory, run);
    }
  }

  #handle(id: string): RunHandle {
    const { factory } = this;
    const withRun = <T>(body: (run: RunRow) => Promise<T>) =>
      this.#call(async () => body(await getRun(factory.ledger, id)));
    const goOn = async () => {
      // A run can be seen to wait just before its execution has ended.
      if (statusOf(await getRun(factory.ledger, id)) === "running") return;
      await this.#driving.get(id);
      const mine = await takeOver(factory, await getRun(factory.ledger, id));
      if (mine) this.#start(mine);
    };
    const decide = ({ actor }: Decider, record: (run: RunRow, actor: string) => Promise<unknown>) =>
      withRun(async (run) => {
        await record(run, actor ?? (await actorFor(factory, run)));
        await goOn();
      });
    return {
      id,
      events: () => this.#events(id),
      result: () => this.#call(() => this.#result(id)),
      resume: () => this.#call(goOn),
      approve: ({ reason = "", ...who } = {}) =>
        decide(who, (run, actor) => answerApproval(factory, run, { approved: true, actor, reason })),
      reject: ({ reason, ...who }) =>
        decide(who, (run, actor) => answerApproval(factory, run, { approved: false, actor, reason: required(reason) })),
      waive: (finding, { class: kind, reason, ...who }) =>
        decide(who, (run, actor) => {
          if (!WAIVER_CLASSES.includes(kind)) throw badCall(`A waiver's class is one of: ${WAIVER_CLASSES.join(", ")}`);
          const grounds = { class: kind, reason: required(reason), actor, scope: "work" as const };
          return waive(factory, run, [findFinding(run, finding)], grounds);
        }),
      cancel: ({ actor } = {}) =>
        withRun(async (run) => void (await cancel(factory, id, actor ?? (await actorFor(factory, run))))),
      revise: (message) =>
        withRun(async (old) => {
          const { run, plan: planned } = await submitRevision(factory, old, { message });
          return this.#start(run, planned.equipment);
        }),
    };
  }
}

export async function embed({ cwd = ".", env = process.env }: FactoryOptions): Promise<EmbeddedFactory> {
  const factory = await openFactory({ ...env });
  try {
    if (factory.fleet) factory.fleet.visited = resolve(cwd);
    const openApart = () => embed({ cwd, env: { ...env, ...homeApart(env) } });
    return new Embedded(factory, await visitCheckout(factory, resolve(cwd)), openApart);
  } catch (error) {
    await factory[Symbol.asyncDispose]();
    throw error;
  }
}
