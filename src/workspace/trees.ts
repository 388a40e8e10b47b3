import type { Git } from "./git.js";
import { fromRaw, type RawPath } from "./raw-path.js";

export const GITLINK = "160000";

/** One saved state of the files. */
export interface Snapshot {
  commit: string;
  tree: string;
}

export interface Entry {
  mode: string;
  object: string;
}

/** One path that differs between two trees. A rename is a removal and an addition. */
export interface Change {
  path: string;
  raw: RawPath;
  before: Entry | null;
  after: Entry | null;
}

export interface Listing {
  files: Map<RawPath, Entry>;
  folders: Set<RawPath>;
  submodules: Map<RawPath, string>;
  /** Equal for trees with the same `.gitattributes` files. */
  attributes: string;
}

export async function changesBetween(git: Git, from: string, to: string): Promise<Change[]> {
  if (from === to) return [];
  const fields = await git.fields(
    ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to],
    "latin1",
  );
  const entry = (mode = "", object = "") => (mode === "000000" ? null : { mode, object });
  return Array.from({ length: fields.length / 2 }, (_, index) => {
    const [modeBefore, modeAfter, before, after] = (fields[index * 2] ?? "").slice(1).split(" ");
    const raw = fields[index * 2 + 1] ?? "";
    return { path: fromRaw(raw), raw, before: entry(modeBefore, before), after: entry(modeAfter, after) };
  });
}

export async function listTree(git: Git, tree: string): Promise<Listing> {
  const listing: Listing = { files: new Map(), folders: new Set(), submodules: new Map(), attributes: "" };
  for (const line of await git.fields(["ls-tree", "-rtz", "--full-tree", tree], "latin1")) {
    const tab = line.indexOf("\t");
    const [mode, object, path] = [line.slice(0, 6), line.slice(line.indexOf(" ", 7) + 1, tab), line.slice(tab + 1)];
    if (mode === "040000") listing.folders.add(path);
    else if (mode === GITLINK) listing.submodules.set(path, object);
    else listing.files.set(path, { mode, object });
    if (path.endsWith(".gitattributes")) listing.attributes += `${line}\n`;
  }
  return listing;
}

/** The contents of many blobs, named by id or as `commit:path`, in one call. Null where there is none, or past `limit` bytes. */
export async function readBlobs(git: Git, names: string[], limit?: number): Promise<(Buffer | null)[]> {
  if (names.length === 0) return [];
  // A name with a line break would put every later answer out of step.
  const input = names.map((name) => `${name.replace(/[\r\n\0]/g, "?")}\n`).join("");
  const output = await git.bytes(["cat-file", "--batch"], { input, limit });
  let at = 0;
  return names.map(() => {
    const end = output.indexOf("\n", at);
    if (end < 0) return null;
    const [, type, size] = /^[0-9a-f]+ (\w+) (\d+)$/.exec(output.toString("latin1", at, end)) ?? [];
    at = end + 1;
    if (size === undefined) return null;
    const content = output.subarray(at, at + Number(size));
    at += content.length + 1;
    return type === "blob" && content.length === Number(size) ? content : null;
  });
}

export async function sizesOf(git: Git, objects: string[]): Promise<number[]> {
  if (objects.length === 0) return [];
  const input = objects.map((object) => `${object}\n`).join("");
  return (await git.text(["cat-file", "--batch-check=%(objectsize)"], { input })).split("\n").map(Number);
}

export interface FileVersions {
  path: string;
  before: Buffer | null;
  after: Buffer | null;
}

/** Both versions of each changed file. Those with a version larger than `limit` bytes are named in `tooLarge`. */
export async function readChanges(git: Git, changes: Change[], limit: number) {
  const blobsOf = ({ before, after }: Change) =>
    [before, after].flatMap((entry) => (entry && entry.mode !== GITLINK ? [entry.object] : []));
  const all = changes.flatMap(blobsOf);
  const contents = new Map<string | undefined, Buffer | null>();
  const read = async (objects: string[], most?: number) =>
    (await readBlobs(git, objects, most)).forEach((content, index) => contents.set(objects[index], content));
  // A usual change is within the limit as a whole, and then this is the only call.
  await read(all, limit);
  const sizes = all.every((object) => contents.get(object)) ? [] : await sizesOf(git, all);
  const large = new Set(all.filter((object, index) => (sizes[index] ?? contents.get(object)?.length ?? 0) > limit));
  const isLarge = (change: Change) => blobsOf(change).some((object) => large.has(object));
  const readable = changes.filter((change) => !isLarge(change));
  await read(readable.flatMap(blobsOf).filter((object) => !contents.get(object)));
  const files = readable.map(({ path, before, after }): FileVersions => ({
    path,
    before: contents.get(before?.object) ?? null,
    after: contents.get(after?.object) ?? null,
  }));
  return { files, tooLarge: changes.filter(isLarge) };
}
