import { repeat, rest } from "../system/rest.js";
import type { Factory } from "./factory.js";

const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 5 * 60_000;

/** Something that a server does beside the queue, until the signal fires. It may finish earlier, or throw. */
export type Duty = (factory: Factory, signal: AbortSignal, complain?: (error: unknown) => void) => Promise<void>;

/** A duty that takes one step now, and another after each pause. */
export const every =
  (ms: number, step: Duty): Duty =>
  (factory, signal) =>
    repeat(ms, signal, () => step(factory, signal));

/** Starts a duty again whenever it throws, ever more slowly. It never throws itself. */
export async function keepUp(duty: Duty, factory: Factory, signal: AbortSignal, complain: (error: unknown) => void) {
  for (let pause = FIRST_RETRY_MS; !signal.aborted; pause = Math.min(2 * pause, LONGEST_RETRY_MS)) {
    const began = Date.now();
    try {
      return await duty(factory, signal, complain);
    } catch (error) {
      if (!signal.aborted) complain(error);
    }
    if (Date.now() - began > LONGEST_RETRY_MS) pause = FIRST_RETRY_MS;
    await rest(pause, signal);
  }
}
