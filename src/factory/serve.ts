import { setMaxListeners } from "node:events";
import { explain, JidokaError } from "../core/errors.js";
import type { RunEvent } from "../core/events.js";
import type { Entry, Worker } from "../engine/engine.js";
import { CODE, getRun, moveRun, type RunRow } from "../ledger/runs.js";
import { stopFor } from "../phases/stops.js";
import { rest } from "../system/rest.js";
import { ON_DEMAND_LOCK, sweepIfDue } from "./background.js";
import { issueWithdrawn } from "./backlog-holds.js";
import { followClockBack } from "./clock.js";
import { type Duty, every, keepUp } from "./duty.js";
import { execute } from "./execute.js";
import type { Factory } from "./factory.js";
import { stayAwake } from "./keep-awake.js";
import { ledgerLock } from "./locks.js";
import { notifyMissed } from "./notify.js";
import { engineOf, limitsOf, ownLimits, serveSettings, workRemains, isLeftToServers } from "./queue.js";
import { awaitRoom } from "./room.js";
import { schedulesOf, startSchedules } from "./schedules.js";
import { LOCK_WAIT_MS, type Standing, takeStanding } from "./standing.js";

/** What every server does beside the queue. */
export const CHORES: Record<string, Duty> = {
  "keep awake": stayAwake,
  clock: every(1000, followClockBack),
  notifications: every(60_000, notifyMissed),
  "clean-up": every(60_000, async (factory) => sweepIfDue(factory)),
};

/** What a server that a person or a service manager started does as well. Add a trigger or a delivery step here. */
const DUTIES: Record<string, Duty> = {
  schedules: every(1000, startSchedules),
  GitHub: async (...given) => (await import("./delivery/duties.js")).watchForges(...given),
  deployments: every(30_000, async (factory) => (await import("./delivery/duties.js")).reconcileDeployments(factory)),
};

/** Each is asked before every execution whether the run's source has withdrawn it, and gives the reason if so. */
const WITHDRAWALS: ((factory: Factory, run: RunRow) => Promise<string | undefined>)[] = [issueWithdrawn];

/** A run that nobody has touched for this long has been given up, and is not worth paying for unasked. */
const FORGOTTEN_MS = 7 * 86_400_000;
const BY_SIGNAL = stopFor(undefined, AbortSignal.abort()).reason;

export interface Service {
  /** Drains: nothing more starts, and what has not ended after `serve.drain` goes back to the queue. */
  signal: AbortSignal;
  /** Takes only the runs that were handed to the queue, and ends when none of them is left. */
  untilIdle?: boolean;
  /** More duties by name, from layers above this one. */
  duties?: Record<string, Duty>;
  onEvent?: (event: RunEvent) => void;
  say(text: string): void;
}

function adopts({ workflow, status, reason, updated_at }: Entry, since: number): boolean {
  if (isLeftToServers(status)) return true;
  // Whoever presses Ctrl-C wants the run to stop, and not to move to the server.
  const stoppedByHand = reason === BY_SIGNAL && updated_at > since;
  return workflow !== "check" && !stoppedByHand && updated_at > Date.now() - FORGOTTEN_MS;
}

async function attend(factory: Factory, run: RunRow, signal: AbortSignal, service: Service): Promise<void> {
  const { ledger } = factory;
  const { onEvent } = service;
  for (const withdrawal of WITHDRAWALS) {
    const reason = await withdrawal(factory, run);
    if (reason === undefined) continue;
    const move = { to: "cancelled" as const, actor: CODE, reason, changes: { cancelled_by: CODE } };
    const event = await moveRun(ledger, run, move);
    return event && onEvent?.(event);
  }
  const current = await awaitRoom(factory, run, service.signal, service.say);
  const { status, reason } = await execute(factory, current, { signal, onEvent });
  if (status !== "interrupted") return;
  const left = await getRun(ledger, run.id);
  if (left.epoch === run.epoch) throw new Error(reason);
  // A drain is no fault of the run's, so it costs no recovery.
  if (signal.aborted && left.status === "interrupted") await engineOf(factory).queue(left);
}

/** On a shared ledger only runners execute, and a server tells them its limits. */
export async function shift(
  factory: Factory,
  service: Service,
  signal: AbortSignal,
  duties: Record<string, Duty>,
  standing?: Standing,
) {
  let [settings, lastComplaint] = [serveSettings(factory), ""];
  const complain = (about: string) => (error: unknown) => {
    const text = factory.redactor.text(`${about}: ${explain(error)}`);
    if (text !== lastComplaint) service.say((lastComplaint = text));
  };
  const current = () => {
    try {
      settings = serveSettings(factory);
    } catch (error) {
      complain("The last good settings stay in force")(error);
    }
    return settings;
  };
  const interruption = new AbortController();
  setMaxListeners(0, signal, interruption.signal);
  signal.addEventListener("abort", () => setTimeout(() => interruption.abort(), settings.drain).unref());
  const since = Date.now();
  const worker: Worker = {
    signal,
    limits: () => limitsOf(factory, current()),
    complain: complain("queue"),
    adopts: (run) => !service.untilIdle && adopts(run, since),
    execute: (run) => attend(factory, run, interruption.signal, service),
  };
  const tellLimits = every(1000, async () => {
    await (await import("./fleet/limits.js")).publishLimits(factory, await ownLimits(factory, current()));
    await (await import("./fleet/garbage.js")).publishKeep(factory);
  });
  await Promise.all([
    factory.fleet && standing
      ? keepUp(standing.whileHeld(tellLimits), factory, signal, complain("limits"))
      : engineOf(factory).work(worker),
    ...Object.entries(duties).map(([name, duty]) => keepUp(duty, factory, signal, complain(name))),
  ]);
}

async function serveUntilIdle(factory: Factory, service: Service): Promise<void> {
  const remains = () => workRemains(factory, { all: false });
  // Asked again with the lock given up: a run may have been handed over by someone who still saw it held.
  while (!service.signal.aborted && (await remains())) {
    await using held = await ledgerLock(factory, ON_DEMAND_LOCK, AbortSignal.timeout(LOCK_WAIT_MS));
    if (!held) return;
    const idle = new AbortController();
    const watch: Duty = async (_, signal) => {
      while (!signal.aborted && (await remains())) await rest(1000, signal);
      idle.abort();
    };
    await shift(factory, service, AbortSignal.any([service.signal, idle.signal]), { ...CHORES, watch });
  }
  // Nothing may run here for days, and until then nothing else would clean up.
  if (!service.signal.aborted) await (await import("./gc.js")).collectGarbage(factory, { auto: true });
}

/** Runs the queue of every repository in this home. A failing duty is reported and started again, and stops nothing. */
export async function serve(factory: Factory, service: Service): Promise<void> {
  if (service.untilIdle && factory.fleet) {
    throw new JidokaError("bad_usage", {
      message: "On a shared database, runners execute the queue.",
      next: "Run: jidoka runner",
    });
  }
  if (service.untilIdle) return serveUntilIdle(factory, service);
  schedulesOf(factory);
  // The folder that a server is started in says nothing of any run.
  if (factory.fleet) factory.fleet.visited = undefined;
  await using standing = await takeStanding(factory, service.signal, service.say);
  service.say(`Serving ${factory.stateFolder}`);
  const duties = Object.entries(DUTIES).map(([name, duty]) => [name, standing.whileHeld(duty)] as const);
  await shift(
    factory,
    service,
    service.signal,
    { ...CHORES, ...Object.fromEntries(duties), ...service.duties },
    standing,
  );
}
