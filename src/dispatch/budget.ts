import type { Limits } from "../config/config.js";
import { JidokaError } from "../core/errors.js";

const UNITS = ["usd", "tokens", "calls"] as const;
const SPANS = ["Run", "Work", "Day"] as const;

type Unit = (typeof UNITS)[number];
export type Span = (typeof SPANS)[number];

/** `billed` is the part of `usd` that no subscription covers. */
export type Amounts = Record<Unit | "billed", number>;

/** What a person allowed one run, in place of every limit in that unit. */
export type Grant = Partial<Record<Unit, number>>;

export interface Budget {
  unit: Unit;
  span: Span;
  most: number;
  /** What is counted against it. */
  counts: keyof Amounts;
}

/** They hold where the config is silent. The dollar ones count only money that is billed. */
const DEFAULTS: Partial<Limits> = { usdPerRun: 20, usdPerDay: 100, callsPerRun: 300, callsPerDay: 2000 };

export function budgetsOf(limits: Partial<Limits>, grant: Grant): Budget[] {
  return UNITS.flatMap((unit): Budget[] => {
    const granted = grant[unit];
    if (granted !== undefined) return [{ unit, span: "Run", most: granted, counts: unit }];
    return SPANS.flatMap((span) => {
      const key = `${unit}Per${span}` as const;
      const most = limits[key] ?? DEFAULTS[key];
      const counts = unit === "usd" && limits[key] === undefined ? "billed" : unit;
      return most === undefined ? [] : { unit, span, most, counts };
    });
  });
}

/** What is gone, and what calls under way may yet use of their reservations. */
export type Spending = Record<Span, { spent: Amounts; held: Amounts }>;

export const overspent = (budgets: Budget[], spending: Spending, wanted?: Amounts): Budget | undefined =>
  // A call that bills nothing is not held up by a bill.
  budgets.find(
    ({ span, counts, most }) => spending[span].spent[counts] >= most && (counts !== "billed" || wanted?.billed !== 0),
  );

/** The dollars that one more call may use. Undefined if no limit binds it. */
export function dollarsLeft(budgets: Budget[], spending: Spending, billed: boolean): number | undefined {
  const binding = budgets.filter(({ unit, counts }) => unit === "usd" && (billed || counts !== "billed"));
  const left = binding.map(({ span, counts, most }) => most - spending[span].spent[counts]);
  return left.length > 0 ? Math.min(...left) : undefined;
}

/** Near a limit, calls go one at a time, so that together they pass it by no more than one call does. */
export const crowded = (budgets: Budget[], spending: Spending, wanted: Amounts): boolean =>
  budgets.some(({ span, counts, most }) => {
    const { spent, held } = spending[span];
    return wanted[counts] > 0 && held[counts] > 0 && spent[counts] + held[counts] + wanted[counts] > most;
  });

const show = (unit: Unit, amount: number) =>
  unit === "usd" ? `$${amount.toFixed(2)}` : `${Math.round(amount)} ${unit === "calls" ? "agent calls" : unit}`;

const SUBJECTS: Record<Span, string> = { Run: "This run has", Work: "This work has", Day: "The last 24 hours have" };

/** Why a run stopped, and how to go on. */
export function describeSpent({ unit, span, most, counts }: Budget, spending: Spending, run: string): string {
  const more = Math.ceil(spending.Run.spent[unit] + Math.max(span === "Day" ? most / 5 : most, 1));
  const used = `${SUBJECTS[span]} used ${show(unit, spending[span].spent[counts])} of ${show(unit, most)}`;
  return `The budget is spent. ${used} (limits.${unit}Per${span}). The work so far is saved. Go on with: jidoka resume ${run} --budget ${more}${unit === "usd" ? "" : unit}`;
}

const AMOUNT = /^\$?(\d+(?:\.\d+)?) ?([km])? ?(usd|tokens?|calls?)?$/i;

/** Reads `40`, `$40`, `5Mtokens` and `20calls`. */
export function readGrant(typed: string): Grant {
  const [, digits, scale = "", word = "usd"] = AMOUNT.exec(typed.trim().toLowerCase()) ?? [];
  const amount = Number(digits) * ({ k: 1e3, m: 1e6 }[scale] ?? 1);
  const unit = UNITS.find((each) => each.startsWith(word));
  const doubtful = unit === "usd" ? scale !== "" : typed.includes("$");
  if (unit && amount > 0 && !doubtful) return { [unit]: amount };
  throw new JidokaError("bad_usage", {
    message: `--budget cannot read "${typed}".`,
    next: "Give the run's new total in dollars, tokens or calls: 40, 5Mtokens or 20calls.",
  });
}
