const TICK_MS = 1000;

export interface AwakeTimer extends Disposable {
  /** Counts from zero again. */
  restart(): void;
}

/** Fires once after `ms` of time awake. It counts ticks, so a laptop's sleep or a clock jump counts for one at most. */
export function awakeTimer(ms: number, fire: () => void): AwakeTimer {
  const tick = Math.max(1, Math.min(TICK_MS, ms / 10));
  let waited = 0;
  const interval = setInterval(() => {
    waited += tick;
    if (waited < ms) return;
    clearInterval(interval);
    fire();
  }, tick);
  return { restart: () => void (waited = 0), [Symbol.dispose]: () => clearInterval(interval) };
}
