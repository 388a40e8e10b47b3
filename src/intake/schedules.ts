import { Cron } from "croner";

export interface Timing {
  cron: string;
  /** An IANA name. The machine's own by default. */
  timezone?: string;
}

/** The first tick after a time, if there is one. Throws on a pattern or zone that it cannot read. */
export const tickAfter = ({ cron, timezone }: Timing, time: number): number | undefined =>
  new Cron(cron, { timezone }).nextRun(new Date(time))?.getTime();

/** The tick to run now. All that were missed since `handledUntil` count as one, named by the first of them. */
export function dueTick(timing: Timing, handledUntil: number, now: number): number | undefined {
  const tick = tickAfter(timing, handledUntil);
  return tick !== undefined && tick > handledUntil && tick <= now ? tick : undefined;
}
