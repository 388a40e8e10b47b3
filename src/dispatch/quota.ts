import type { AgentEnding } from "../core/agent-events.js";

const DAY = 86_400_000;
const MOST_JITTER_MS = 30_000;
const MOST_BACK_OFFS = 5;
/** Resets that one phase may wait for. A limit that names a new reset every time must not hold a run for ever. */
const MOST_RESETS = 20;
/** Longer than a weekly window. */
const LONGEST_WAIT_MS = 8 * DAY;
/** How long a server leaves an account alone after its login failed. */
const LOGIN_HOLD_MS = 3_600_000;

/** An account is not called before `until`. */
export interface Pause {
  cause: "quota" | "overloaded" | "reserve" | "login";
  until: number;
  /** The CLI's own words. */
  message: string;
}

export interface QuotaWindow {
  name: string;
  /** From 0 to 1. */
  used: number;
  resetsAt: number | null;
}

/** A call that the provider turned away, which says nothing about the work. */
export type Setback = Extract<AgentEnding, { kind: "quota" | "overloaded" | "auth" }>;

export const SETBACKS: readonly string[] = ["quota", "overloaded", "auth"] satisfies Setback["kind"][];

export const isSetback = (ending: AgentEnding): ending is Setback => SETBACKS.includes(ending.kind);

/** One phase's setbacks with one provider. */
export interface Tally {
  backOffs: number;
  resets: number;
}

export const NO_SETBACKS: Tally = { backOffs: 0, resets: 0 };

export interface Circumstances {
  now: number;
  /** From 0 to 1. */
  chance: number;
  /** The first back-off. Each later one is twice the last. */
  backOff: number;
  /** A person has been told of this failed login already, and nobody is watching this run. */
  reported: boolean;
}

/** The account's pause, and whether the run should stop for a person and not wait it out. */
export function afterSetback(
  setback: Setback,
  earlier: Tally,
  { now, chance, backOff, reported }: Circumstances,
): { pause: Pause; tally: Tally; stop: boolean } {
  const decide = (cause: Pause["cause"], wait: number, tally: Tally, stop: boolean) => {
    const until = Math.ceil(now + wait + chance * Math.min(wait / 10, MOST_JITTER_MS));
    return { pause: { cause, until, message: setback.message }, tally: stop ? NO_SETBACKS : tally, stop };
  };
  const toReset = setback.kind === "quota" && setback.resetsAt !== null ? setback.resetsAt - now : 0;
  if (toReset > 0) {
    const resets = earlier.resets + 1;
    const wait = Math.max(toReset, earlier.resets > 0 ? backOff : 0);
    return decide("quota", wait, { ...earlier, resets }, resets > MOST_RESETS);
  }
  const tally = { ...earlier, backOffs: earlier.backOffs + 1 };
  const spent = tally.backOffs > MOST_BACK_OFFS;
  if (setback.kind === "auth") return decide("login", LOGIN_HOLD_MS, tally, spent || !reported);
  return decide(setback.kind, spent ? backOff : backOff * 2 ** earlier.backOffs, tally, spent);
}

/** The pause that keeps `reserve` of every window for the user's own day. A window with no known end cannot be waited for. */
export function reservePause(windows: QuotaWindow[], reserve: number | undefined, now: number): Pause | undefined {
  if (!reserve) return undefined;
  const percent = (share: number) => `${Math.round(share * 100)}%`;
  return latest(
    windows.map(({ name, used, resetsAt }) => {
      if (used + reserve < 1 || resetsAt === null) return undefined;
      const message = `${percent(used)} of the ${name} window is used, and ${percent(reserve)} is reserved for you.`;
      return { cause: "reserve", until: resetsAt, message };
    }),
    now,
  );
}

/** Of the pauses still in force, the one that ends last. */
export const latest = (pauses: (Pause | undefined)[], now: number): Pause | undefined =>
  pauses.flatMap((pause) => (pause && pause.until > now ? pause : [])).sort((a, b) => b.until - a.until)[0];

export interface Candidate {
  provider: string;
  pause: Pause | undefined;
}

export type Choice = { provider: string } & ({ next: "call" } | { next: "wait" | "stop"; pause: Pause });

/** Who is called now, or waited for. The other provider is a choice only when the first one's wait is long. */
export function chooseProvider(
  first: Candidate,
  other: Candidate | undefined,
  fallbackAfter: number,
  now: number,
): Choice {
  const freeAt = ({ pause }: Candidate) => pause?.until ?? now;
  // A failed login is for a person to see, and another account must not quietly pay for it.
  const long = first.pause?.cause !== "login" && freeAt(first) - now > fallbackAfter;
  const { provider, pause } = long && other && freeAt(other) < freeAt(first) ? other : first;
  if (!pause) return { provider, next: "call" };
  return { provider, pause, next: pause.until - now > LONGEST_WAIT_MS ? "stop" : "wait" };
}

const STATES: Record<Pause["cause"], string> = {
  quota: "is out of quota",
  overloaded: "is overloaded",
  reserve: "is down to its reserve",
  login: "needs you",
};

export const describePause = (provider: string, { cause, message }: Pause): string =>
  `${provider} ${STATES[cause]}: ${message}`;
