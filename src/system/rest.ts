import { setTimeout as sleep } from "node:timers/promises";

/** Sleeps, unless the signal fires first. */
export const rest = (ms: number, signal: AbortSignal): Promise<void> =>
  sleep(ms, undefined, { signal }).catch(() => {});

/** Takes one step now, and another after each pause, until the signal fires or a step throws. */
export async function repeat(ms: number, signal: AbortSignal, step: () => Promise<unknown>): Promise<void> {
  for (; !signal.aborted; await rest(ms, signal)) await step();
}
