import stripJsonComments from "strip-json-comments";

/** Lenient views of JSON that another program wrote: a field of the wrong type reads as absent. */
export type Json = Record<string, unknown>;

const isRecord = (value: unknown): value is Json =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const record = (value: unknown): Json => (isRecord(value) ? value : {});

export const records = (value: unknown): Json[] => (Array.isArray(value) ? value.filter(isRecord) : []);

export const string = (value: unknown): string => (typeof value === "string" ? value : "");

export const number = (value: unknown): number | null =>
  typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : null;

export const sum = (values: unknown[]): number => values.reduce<number>((all, each) => all + (number(each) ?? 0), 0);

export const pick = <T>(from: Record<string, T | undefined>, names: string[]): Record<string, T> =>
  Object.fromEntries(names.flatMap((name) => (from[name] === undefined ? [] : [[name, from[name]]])));

export const valueAt = (value: unknown, path: PropertyKey[]): unknown =>
  path.reduce((inner, key) => Object(inner)[key], value);

export function parseRecord(text: string): Json | undefined {
  if (!/^\s*\{/.test(text)) return undefined;
  try {
    return record(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** A settings file as people save it: it may be blank, or have comments and trailing commas. */
export const parseSettings = (text: string): Json | undefined =>
  parseRecord(stripJsonComments(text.trim() || "{}", { trailingCommas: true }));
