import type { Cost } from "./api.js";

// Making a formatter costs far more than using one.
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const DATES = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const count = (many: number, noun: string, nouns = `${noun}s`) =>
  `${many.toLocaleString("en")} ${many === 1 ? noun : nouns}`;
export const compact = (value: number) => value.toLocaleString("en", { notation: "compact" });
export const percent = (share: number) => `${Math.round(share * 100)}%`;
export const dollars = (usd: number) => (usd > 0 && usd < 0.005 ? "<$0.01" : DOLLARS.format(usd));
export const capital = (words: string) => words.charAt(0).toUpperCase() + words.slice(1).replaceAll("_", " ");
export const dateOf = (time: string | number) => DATES.format(new Date(time));

/** A git identity without its address. */
export const nameOf = (actor: string) => actor.replace(/ <[^<>]*>$/, "");

/** Unknown is never written as zero. */
export function money({ usd, agentCalls, unpriced, estimated }: Cost): string {
  if (agentCalls === 0) return "no calls";
  if (usd === null) return "cost unknown";
  return `${estimated ? "about " : ""}${dollars(usd)}${unpriced > 0 ? ` + ${unpriced} unpriced` : ""}`;
}

/** A cost as a headline figure, with what it leaves out beneath it. */
export const costFigure = (cost: Cost): [string, string, string?] => [
  "Cost",
  money({ ...cost, unpriced: 0 }),
  cost.usd !== null && cost.unpriced > 0 ? `+ ${count(cost.unpriced, "call")} unpriced` : undefined,
];

export function duration(ms: number): string {
  const seconds = Math.max(0, ms) / 1000;
  if (seconds < 10) return `${seconds.toFixed(1)}s`;
  if (seconds < 60) return `${Math.floor(seconds)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${Math.floor(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h ${Math.floor((seconds % 3600) / 60)}m`;
}

export function relative(time: string | number, now: number): string {
  const minutes = (new Date(time).getTime() - now) / 60_000;
  const size = Math.abs(minutes);
  if (size < 1) return "just now";
  const span =
    size < 60 ? `${Math.floor(size)}m` : size < 1440 ? `${Math.floor(size / 60)}h` : `${Math.floor(size / 1440)}d`;
  return minutes < 0 ? `${span} ago` : `in ${span}`;
}

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}
