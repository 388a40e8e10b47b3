import { setTimeout as sleep } from "node:timers/promises";
import { conclude } from "../api/conclude.js";
import type { Workflow } from "../api/workflow.js";
import { explain } from "../core/errors.js";
import type { RunEvent } from "../core/events.js";
import { needsPerson, type Result, type Stop } from "../core/result.js";
import type { Script } from "../core/script.js";
import { withStatusComment } from "../delivery/status-of-run.js";
import { claim } from "../engine/ownership.js";
import { Journal, phasesOf } from "../ledger/journal.js";
import { CODE, getRun, moveRun, type RunRow } from "../ledger/runs.js";
import { getDocument } from "../ledger/store.js";
import { type Ask, Execution, type NewWork, runFolder, type RunOptions } from "../phases/execution.js";
import { stopFor } from "../phases/stops.js";
import { behind } from "../system/fence.js";
import { Workspaces } from "../workspace/workspaces.js";
import { awakeSoon, holdsOf } from "./attending.js";
import { sweepIfDue } from "./background.js";
import { withTaskGates, workflowOfIssue } from "./backlog/issue-run.js";
import { followClockBack, isFromTheFuture } from "./clock.js";
import { equip, type Equipment } from "./equipment.js";
import type { Factory } from "./factory.js";
import { repositoryOf } from "./repositories.js";
import { resultOf } from "./results.js";
import type { Definition } from "./submit.js";
import { loadWorkflow } from "./workflows.js";

const WATCH_MS = 250;
const SHARED_WATCH_MS = 1000;

export interface Attendance {
  /** Interrupts the run, leaving it resumable. */
  signal?: AbortSignal;
  onEvent?: (event: RunEvent) => void;
  ask?: Ask;
  /** From the plan that the run was made of, to save finding it all again. */
  equipment?: Equipment;
  /** For a rehearsal: what its stand-ins say, and a workflow in place of the stored one. */
  script?: Script;
  workflow?: Workflow;
}

export const definitionOf = async ({ ledger }: Pick<Factory, "ledger">, run: RunRow): Promise<Definition> =>
  JSON.parse(await getDocument(ledger, run.definition)) as Definition;

export const optionsOf = (run: RunRow): RunOptions => JSON.parse(run.options) as RunOptions;

async function pass(
  factory: Factory,
  run: RunRow,
  journal: Journal,
  attendance: Attendance & { signal: AbortSignal },
): Promise<Stop> {
  const { ledger, stateFolder, redactor, fleet } = factory;
  const { signal, ask } = attendance;
  const { config: stored, workflow } = await definitionOf(factory, run);
  const gated = withTaskGates(stored, optionsOf(run));
  const repository = attendance.equipment?.repository ?? (await repositoryOf(factory, run));
  const staged = optionsOf(run).rehearse
    ? (await import("./rehearsal/stage.js")).stage(repository, runFolder(stateFolder, run.id), attendance.script)
    : undefined;
  const equipment: Equipment =
    staged ?? attendance.equipment ?? (await equip(factory, repository, gated, run.checkout));
  const config = equipment.moved?.(gated) ?? gated;
  const workspaces = new Workspaces({
    ...equipment,
    stateFolder,
    config,
    redactor,
    signal,
    run: run.id,
    base: optionsOf(run).base,
  });
  const about = { run, title: run.title, task: await getDocument(ledger, run.task), options: optionsOf(run), config };
  const parts = { ...about, ...equipment, stateFolder, ledger, fleet, journal, workspaces, redactor, signal, ask };
  const openWork = async (work: NewWork) =>
    (await import("./delivery/deployments.js")).openWork(factory, repository, gated, work);
  const phases = await phasesOf(ledger, run.id);
  if (fleet) await (await import("./fleet/moving.js")).settleIn(fleet, run, journal, phases, equipment);
  const execution = new Execution({ ...parts, ...staged, openWork }, phases);

  const interrupt = () => void execution.halt(stopFor(signal.reason, signal));
  signal.addEventListener("abort", interrupt);
  if (signal.aborted) interrupt();
  try {
    return await withStatusComment(execution, async () => {
      const steps = await workflowOfIssue(execution, attendance.workflow ?? (await loadWorkflow(workflow)));
      const stop = await Promise.race([conclude(execution, steps), execution.halted]);
      void execution.halt(stop);
      const { inspection, head } = execution.progress;
      return { ...stop, missing: inspection?.tree === head.tree ? inspection.missing : [] };
    });
  } finally {
    // Phases that run beside the one that stopped finish first, so that what they cost is not lost.
    await Promise.allSettled(execution.running);
    signal.removeEventListener("abort", interrupt);
  }
}

/** One execution of a run that this process owns. It ends when the run stops or parks, and gives the run up. */
export async function execute(factory: Factory, run: RunRow, attendance: Attendance = {}): Promise<Result> {
  const { ledger, redactor, fleet } = factory;
  const [cancelling, ousted] = [new AbortController(), new AbortController()];
  // An interruption lets an effect that is on its way finish, and only the loss of the run does not.
  const fence = fleet?.lease.fence(ousted.signal);
  const signal = AbortSignal.any([cancelling.signal, attendance.signal ?? [], fence?.signal ?? []].flat());
  const cancelledBy = async () => (await getRun(ledger, run.id)).cancelled_by;
  const look = async () => {
    const { cancelled_by, epoch } = await getRun(ledger, run.id);
    if (epoch !== run.epoch) ousted.abort();
    if (cancelled_by || epoch !== run.epoch) cancelling.abort();
  };
  const watch = setInterval(() => void look().catch(() => {}), fleet ? SHARED_WATCH_MS : WATCH_MS);
  if (run.cancelled_by) cancelling.abort();

  const journal = new Journal(ledger, run, attendance.onEvent ?? (() => {}), redactor);
  let stop = await behind(fence, () => pass(factory, run, journal, { ...attendance, signal }))
    .catch((error: unknown) => stopFor(error, signal))
    .finally(() => clearInterval(watch));
  try {
    const canceller = stop.status === "accepted" ? null : await cancelledBy();
    if (canceller) stop = { status: "cancelled", reason: `${canceller} cancelled it.` };
    await journal.close(redactor.value(stop), canceller ?? undefined);
  } catch (error) {
    // The ledger cannot be written. The run reads as interrupted once this process is gone.
    const { reason } = stopFor(error, new AbortController().signal);
    return {
      ...(await resultOf(factory, await getRun(ledger, run.id))),
      status: "interrupted",
      reason,
      cause: "storage",
    };
  }
  const result = await resultOf(factory, await getRun(ledger, run.id));
  if (optionsOf(run).rehearse) return result;
  // A notification or a clean-up that fails changes nothing about the run.
  const tell = (error: unknown) => journal.tell(null, { type: "notice", text: explain(error) });
  if (needsPerson(result)) await (await import("./notify.js")).notify(factory, result).catch(tell);
  await sweepIfDue(factory).catch(tell);
  return result;
}

/** Executes a run that this process owns, sleeping through waits that need no person. */
export async function drive(factory: Factory, owned: RunRow, attendance: Attendance = {}): Promise<Result> {
  using _awake = awakeSoon(factory);
  const held = await holdsOf(factory, owned);
  const turn = async (run: RunRow) => {
    const reason = await held(run);
    if (reason === undefined) return execute(factory, run, attendance);
    const event = await moveRun(factory.ledger, run, { to: "queued", actor: CODE, reason });
    if (event) attendance.onEvent?.(event);
    return resultOf(factory, await getRun(factory.ledger, run.id));
  };
  let result = await turn(owned);
  const timed = () => result.wait?.for === "time";
  // Another process, such as a server, may take the run meanwhile; this one then only watches.
  while (timed() || result.status === "running" || result.status === "queued") {
    if (attendance.signal?.aborted) return { ...result, status: "interrupted" };
    const run = await getRun(factory.ledger, owned.id);
    if (isFromTheFuture(run)) await followClockBack(factory);
    const due = run.status === "queued" || (run.wake_at !== null && run.wake_at <= Date.now());
    const mine = due && !(await held(run)) && (await claim(factory.ledger, run));
    result = mine ? await turn(mine) : await resultOf(factory, run);
    if (!mine) await sleep(WATCH_MS);
  }
  return result;
}
