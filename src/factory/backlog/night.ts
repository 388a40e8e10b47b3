import { setTimeout as sleep } from "node:timers/promises";
import { explain, JidokaError } from "../../core/errors.js";
import type { RunEvent } from "../../core/events.js";
import type { Result } from "../../core/result.js";
import { type IssueFolder, malformed } from "../../intake/backlog/folder.js";
import type { Issue, Problem } from "../../intake/backlog/issue.js";
import { planBacklog, type Planned } from "../../intake/backlog/plan.js";
import { afterResult, type StopReason, stopReason } from "../../intake/backlog/stop.js";
import { getRun } from "../../ledger/runs.js";
import { isDiskFull } from "../../phases/stops.js";
import type { Repository } from "../../workspace/repository.js";
import type { Factory } from "../factory.js";
import { writeAttempts } from "./attempts.js";
import { Clerk } from "./clerk.js";
import { Crew } from "./crew.js";
import { gather, gatheredSoFar } from "./gather.js";
import { BacklogHistory } from "./history.js";
import { MergeStopped } from "./merges.js";
import { type NightOutcome, outcomesOf } from "./outcome.js";
import { NightRecord } from "./record.js";
import type { NightOptions } from "./settings.js";
import { BaseRed, Shift } from "./shift.js";

/** How soon an edit to an issue file is noticed while agents work. */
const LOOK_MS = 1000;
/** Each new start takes an edit to the issue, but without a sandbox an agent could be making those. */
const MOST_STARTS = 5;

class Night {
  readonly #history: BacklogHistory;
  readonly #clerk: Clerk;
  readonly #crew: Crew;
  readonly #active = new Map<number, Promise<void>>();
  readonly #justEnded = new Set<number>();
  readonly #starts = new Map<number, number>();
  readonly #obstacles = new Map<number, string>();
  readonly #met = new Set<StopReason>();
  readonly #extras: Pick<NightOutcome, "detail" | "findings" | "into"> = {};
  #planned: Planned[] = [];
  #problems: Problem[] = [];
  #shift: Shift | undefined;
  /** Nothing more is started. */
  #closed = false;

  constructor(
    private readonly factory: Factory,
    private readonly repository: Repository,
    private readonly folder: IssueFolder,
    private readonly record: NightRecord,
    private readonly options: NightOptions,
  ) {
    this.#history = new BacklogHistory(factory.ledger, repository, folder.path);
    this.#clerk = new Clerk(factory, folder, this.#history, record);
    this.#crew = new Crew(factory, { ...options, onEvent: this.#hear });
  }

  readonly #hear = (event: RunEvent, label: string): void => {
    this.options.onEvent(event, label);
    if (event.type === "agent" || event.type === "notice") return;
    const retry = event.type === "phase-started" && /^attempt ([2-9])\/(build|implementer)$/.exec(event.phase ?? "");
    // For whoever looks during the night. They are written again, and for certain, when the run stops.
    if (retry) this.#writeFailedAttempts(event.run, Number(retry[1]) - 1).catch(() => {});
    const { type, ...details } = event;
    this.record.log(type === "status" ? "run-status" : type, { issue: label, ...details, time: undefined });
  };

  async #writeFailedAttempts(run: string, count: number): Promise<void> {
    await writeAttempts(this.factory, await getRun(this.factory.ledger, run), count);
  }

  #close(reason: StopReason, detail?: string): void {
    this.#closed = true;
    this.#met.add(reason);
    this.#extras.detail ??= detail;
  }

  #fail(error: unknown): void {
    if (this.options.signal.aborted) return this.#close("interrupted");
    if (error instanceof BaseRed) this.#extras.findings = error.findings;
    this.#close(error instanceof BaseRed ? "base_red" : "persistence_failed", explain(error));
  }

  /** The fault is in the input or the config, and not in the machine. */
  #isRefusal(error: unknown): boolean {
    return error instanceof JidokaError && !isDiskFull(error) && !this.options.signal.aborted;
  }

  #heed(result: Result): void {
    const { reason, closes } = afterResult(result);
    if (reason && closes) this.#close(reason, result.reason);
    else if (reason) this.#met.add(reason);
  }

  async #openShift(): Promise<Shift> {
    const { factory, repository, options } = this;
    const folders = { issues: this.folder.path, night: this.record.folder };
    const parts = { factory, repository, options, folders, history: this.#history, crew: this.#crew };
    return (this.#shift ??= await Shift.open(parts));
  }

  /** Reads the files and the ledger afresh, brings them into step, and gives the issues that could be taken now. */
  async #survey(): Promise<Planned[]> {
    // An issue that ends during the survey is still active for it, since the ledger was read before.
    const [active, ended] = [new Set(this.#active.keys()), new Set(this.#justEnded)];
    await this.#history.refresh();
    const backlog = this.folder.read();
    await this.#clerk.noteEdits(backlog.issues);
    const pasts = await this.#history.pasts(backlog.issues, ended);
    const obstacle = ({ number }: Issue) => this.#obstacles.get(number);
    this.#planned = planBacklog(backlog, { pasts, marks: this.#history.marks, obstacle });
    this.#problems = backlog.problems;
    for (const each of this.#planned) {
      const { issue, state, cancel } = each;
      if (!active.has(issue.number)) each.issue = await this.#clerk.settle(each);
      else if (cancel && state !== "start" && !each.waiting) await this.#clerk.settle({ issue, state, cancel });
    }
    for (const number of ended) this.#justEnded.delete(number);
    await this.#crew.dismissSleepers();
    const inState = (wanted: string) =>
      this.#planned.filter(({ state, issue }) => state === wanted && !active.has(issue.number));
    return [...inState("adopt"), ...inState("start")];
  }

  async #carryOut(shift: Shift, { issue, state }: Planned): Promise<Result | undefined> {
    const earlier = this.#history.latest.get(issue.number);
    if (state === "adopt" && earlier) {
      await this.#clerk.setStatus(issue, "in_progress");
      return this.#crew.adopt(earlier.id, issue.id);
    }
    const base = await shift.baseFor(issue, new Map(this.#planned.map((each) => [each.issue.number, each.issue])));
    // Merging the blockers may have taken long enough for a person to change their mind, or for time to run out.
    const now = this.#planned.find((each) => each.issue.number === issue.number);
    if (now?.state !== "start" || this.#isOver()) return undefined;
    const run = await shift.submit(now.issue, base);
    await this.#clerk.setStatus(now.issue, "in_progress");
    return this.#crew.drive(run, issue.id, shift.plan.equipment);
  }

  async #take(shift: Shift, planned: Planned): Promise<void> {
    const { id, number } = planned.issue;
    const starts = (this.#starts.get(number) ?? 0) + 1;
    this.#starts.set(number, starts);
    if (starts >= MOST_STARTS) this.#obstacles.set(number, `it was taken up ${starts} times in one night`);
    this.record.log(planned.state === "adopt" ? "adopted" : "selected", { issue: id });
    try {
      const result = await this.#carryOut(shift, planned);
      if (!result) return;
      const run = await getRun(this.factory.ledger, result.run);
      this.#history.noteDriven(run);
      this.#justEnded.add(number);
      this.#heed(result);
      this.options.onResult(result, id);
      if (result.status === "interrupted") await writeAttempts(this.factory, run);
    } catch (error) {
      if (error instanceof MergeStopped) {
        this.#heed(error.result);
        this.#obstacles.set(number, `its blockers do not go together: ${error.message}`);
      } else if (this.#isRefusal(error)) {
        this.#obstacles.set(number, explain(error));
      } else this.#fail(error);
    }
  }

  #isOver(): boolean {
    const { signal, deadline = Infinity } = this.options;
    if (signal.aborted) this.#close("interrupted");
    else if (!this.#closed && Date.now() >= deadline) this.#close("deadline");
    return this.#closed;
  }

  /** Starts what it may. Says whether the plan was too old to act on. */
  async #startSome(ready: Planned[]): Promise<boolean> {
    const { parallel = 1, maxIterations = Infinity } = this.options;
    for (const planned of ready) {
      const { number } = planned.issue;
      if (this.#active.size >= parallel || this.#isOver()) break;
      if (!this.#starts.has(number) && this.#starts.size >= maxIterations) this.#met.add("iteration_limit");
      else if (!this.#shift) return this.#openShift().then(() => true);
      else
        this.#active.set(
          number,
          this.#take(this.#shift, planned).finally(() => this.#active.delete(number)),
        );
    }
    return false;
  }

  async #workThrough(): Promise<void> {
    for (;;) {
      const wasIdle = this.#active.size === 0;
      const ready = await this.#survey().catch((error: unknown) => (this.#fail(error), []));
      if (await this.#startSome(ready)) continue;
      if (this.#active.size === 0 && wasIdle) return;
      if (this.#active.size === 0 || (this.#justEnded.size > 0 && !this.#closed)) continue;
      const looking = new AbortController();
      await Promise.race([...this.#active.values(), sleep(LOOK_MS, undefined, looking)]).finally(() => looking.abort());
    }
  }

  async #gather(branch: string): Promise<void> {
    const into: NightOutcome["into"] = (this.#extras.into = { branch, commit: null });
    const halted = (["interrupted", "persistence_failed", "base_red"] as const).some((reason) => this.#met.has(reason));
    if (halted || !this.#planned.some(({ state }) => state === "done")) return;
    try {
      into.commit = (await gather(await this.#openShift(), this.#planned, branch)) ?? null;
    } catch (error) {
      if (this.#isRefusal(error)) return this.#close("malformed_input", explain(error));
      if (!(error instanceof MergeStopped)) return this.#fail(error);
      into.result = error.result;
      this.#met.add("only_blocked_or_hitl");
      this.#heed(error.result);
    }
  }

  async run(): Promise<NightOutcome> {
    const { factory, record, options } = this;
    record.log(options.resume ? "resume" : "start", { backlog: this.folder.path, ...record.settings });
    await this.#workThrough().catch((error: unknown) => {
      if (this.#isRefusal(error)) throw error;
      this.#fail(error);
    });
    if (options.into) await this.#gather(options.into);
    if (this.#problems.length > 0) this.#close("malformed_input", explain(malformed(this.#problems)));
    const stop = stopReason(this.#met, this.#planned);
    record.log("stop", { reason: stop, ...this.#extras });
    const issues = await outcomesOf(this.#planned, { factory, history: this.#history });
    return { stop, ...this.#extras, issues, events: record.eventsFile };
  }
}

/** Works through a backlog until nothing more can be started, and says why it stopped. */
export async function workBacklog(
  factory: Factory,
  repository: Repository,
  folder: IssueFolder,
  given: NightOptions,
): Promise<NightOutcome> {
  folder.readSound();
  const { parallel, maxRetries, base, into, adapters } = given;
  using record = new NightRecord(factory, folder.path, { parallel, maxRetries, base, into, adapters }, given.resume);
  const options = { ...given, ...record.settings };
  if (options.into !== undefined) await gatheredSoFar(repository, options.into);
  return await new Night(factory, repository, folder, record, options).run();
}
