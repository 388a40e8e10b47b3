import type { RunEvent } from "../../core/events.js";
import type { Result } from "../../core/result.js";
import type { Adapters } from "../../phases/execution.js";

/** What `--resume` takes over from the night that it continues. */
export interface NightSettings {
  parallel?: number;
  maxRetries?: number;
  base?: string;
  into?: string;
  adapters?: Adapters;
}

export interface NightOptions extends NightSettings {
  maxIterations?: number;
  /** No work starts after this time. */
  deadline?: number;
  resume?: boolean;
  signal: AbortSignal;
  /** Hears the events of every run, with the id of its issue. */
  onEvent(event: RunEvent, label: string): void;
  onResult(result: Result, label: string): void;
  /** Tells whoever is watching. */
  say(text: string): void;
}
