import { existsSync } from "node:fs";
import { getRun, type RunRow } from "../ledger/runs.js";
import { freeBytes } from "../system/disk.js";
import { rest } from "../system/rest.js";
import type { Factory } from "./factory.js";

const LEAST_MEGABYTES = 16;
const LOOK_MS = 250;

/**
 * Holds a run back while its home's disk or its repository's is full. It would only be interrupted, and within seconds
 * every run in the queue would have spent its recoveries. Gives the run as it then is, since it may have been cancelled.
 */
export async function awaitRoom(factory: Factory, run: RunRow, signal: AbortSignal, say: (text: string) => void) {
  const folders = [factory.stateFolder, run.checkout];
  const isFull = (folder: string) => existsSync(folder) && freeBytes(folder) < LEAST_MEGABYTES << 20;
  const full = folders.find(isFull);
  if (!full) return run;
  say(`${run.id} waits, as the disk is full: under ${LEAST_MEGABYTES} MB is free for ${full}.`);
  for (; ; await rest(LOOK_MS, signal)) {
    const { cancelled_by } = await getRun(factory.ledger, run.id);
    if (cancelled_by !== null || signal.aborted || !folders.some(isFull)) return { ...run, cancelled_by };
  }
}
