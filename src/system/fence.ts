import { AsyncLocalStorage } from "node:async_hooks";

/** A right to cause effects outside, which may pass to another machine while this one is frozen or cut off. */
export interface Fence {
  /** Fires when the right is gone. Whatever is on its way is then aborted. */
  signal: AbortSignal;
  /** For how many more milliseconds it is certain to hold. It reads the clocks, since after a freeze timers come late. */
  left(): number;
}

const fences = new AsyncLocalStorage<Fence>();

/** Everything that the body sends, pushes or starts must pass the fence. On one machine there is none. */
export const behind = <T>(fence: Fence | undefined, body: () => T): T => (fence ? fences.run(fence, body) : body());

export const currentFence = (): Fence | undefined => fences.getStore();

export const fencedOut = (): Error => new Error("This process's lease on the database has run out.");

/** Call it with nothing awaited between it and the effect. */
export function pass(fence: Fence | undefined): void {
  if (fence && fence.left() <= 0) throw fencedOut();
}
