import type { Syntax } from "../syntax.js";

export type Stop = "skip" | "disable" | "expect-failure" | "expect-throw" | "only" | "return";

/** Something that keeps a test from checking what it says. */
export interface Mark {
  stop: Stop;
  /** False if it depends on a condition. */
  always: boolean;
  at: Syntax;
}

/** A test as its file declares it. */
export interface Declared {
  suites: string[];
  name: string;
  dynamic: boolean;
  at: Syntax;
  body: Syntax | undefined;
  marks: Mark[];
  /** Expressions that hold its cases. */
  tables: Syntax[];
  /** Cases that are written one by one, as attributes or annotations. */
  rows: Syntax[];
  /** Code that runs first and may skip it. */
  setup: Syntax[];
}

/** What a suite hands down to its tests. */
export type Scope = Pick<Declared, "suites" | "dynamic" | "marks" | "tables" | "setup">;

export const FILE_SCOPE: Scope = { suites: [], dynamic: false, marks: [], tables: [], setup: [] };

/** No mark if its condition never holds. Undefined stands for a condition that only a run can tell. */
export const markIf = (holds: boolean | undefined, stop: Stop, at: Syntax): Mark[] =>
  holds === false ? [] : [{ stop, always: holds === true, at }];

/** More than this on one test says nothing new, and would make nested suites cost quadratic time. */
const MAX_INHERITED = 50;

const joined = <T>(outer: T[], inner: T[] | undefined): T[] =>
  inner?.length ? [...outer, ...inner].slice(-MAX_INHERITED) : outer;

export const within = (scope: Scope, inner: Partial<Scope>): Scope => ({
  suites: joined(scope.suites, inner.suites),
  dynamic: scope.dynamic || inner.dynamic === true || (inner.tables ?? []).length > 0,
  marks: joined(scope.marks, inner.marks),
  tables: joined(scope.tables, inner.tables),
  setup: joined(scope.setup, inner.setup),
});

export const declare = (scope: Scope, name: string, at: Syntax, body?: Syntax, rows: Syntax[] = []): Declared => ({
  ...scope,
  dynamic: scope.dynamic || rows.length > 0,
  name,
  at,
  body,
  rows,
});
