/** A path's bytes, one to a character, so that names that are not UTF-8 survive the trip through a string. */
export type RawPath = string;

export const toRaw = (path: string): RawPath => Buffer.from(path).toString("latin1");
export const bytesOf = (path: RawPath): Buffer => Buffer.from(path, "latin1");
export const fromRaw = (path: RawPath): string => bytesOf(path).toString();

/** For `node:fs`: a raw path below an ordinary folder. */
export const under = (folder: string, path: RawPath): Buffer => bytesOf(`${toRaw(folder)}/${path}`);

export const nulSeparated = (fields: RawPath[]): Buffer => bytesOf(fields.map((field) => `${field}\0`).join(""));

/** The folders above a path, nearest first. */
export function* ancestorsOf(path: string): Generator<string> {
  for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1)) yield path.slice(0, end);
}

/** Whether a path is one of `roots`, or below one. */
export const isWithin = (roots: ReadonlySet<string>, path: string): boolean =>
  roots.size > 0 && (roots.has(path) || [...ancestorsOf(path)].some((folder) => roots.has(folder)));
