import type { Git } from "./git.js";
import { fromRaw, type RawPath } from "./raw-path.js";

const FOLDER = "040000";
const GITLINK = "160000";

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
}

/** A tree without its files. */
export interface Outline {
  /** Each folder's own tree, parents first. The top is "". */
  folders: Map<RawPath, string>;
  submodules: Map<RawPath, string>;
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

async function walk(git: Git, flags: string, tree: string, visit: (path: RawPath, entry: Entry) => void) {
  for (const line of await git.fields(["ls-tree", flags, "--full-tree", tree], "latin1")) {
    const tab = line.indexOf("\t");
    visit(line.slice(tab + 1), { mode: line.slice(0, 6), object: line.slice(line.indexOf(" ", 7) + 1, tab) });
  }
}

export async function listTree(git: Git, tree: string): Promise<Listing> {
  const listing: Listing = { files: new Map(), folders: new Set(), submodules: new Map() };
  await walk(git, "-rtz", tree, (path, entry) => {
    if (entry.mode === FOLDER) listing.folders.add(path);
    else if (entry.mode === GITLINK) listing.submodules.set(path, entry.object);
    else listing.files.set(path, entry);
  });
  return listing;
}

export async function outlineOf(git: Git, tree: string): Promise<Outline> {
  const outline: Outline = { folders: new Map([["", tree]]), submodules: new Map() };
  await walk(git, "-rdz", tree, (path, { mode, object }) =>
    outline[mode === FOLDER ? "folders" : "submodules"].set(path, object),
  );
  return outline;
}

/** The files directly in some folders, each given with its own tree. */
export async function filesIn(git: Git, folders: [RawPath, string][]): Promise<Listing["files"]> {
  const files: Listing["files"] = new Map();
  const trees = await readObjects(
    git,
    "tree",
    folders.map(([, tree]) => `${tree}^{tree}`),
  );
  for (const [index, [folder, tree]] of folders.entries()) {
    const bytes = trees[index];
    if (!bytes) throw new Error(`The repository has lost the tree ${tree}.`);
    // Each entry is "MODE NAME", a NUL, and the object's id in binary.
    for (let at = 0; at < bytes.length;) {
      const [space, end] = [bytes.indexOf(" ", at), bytes.indexOf(0, at)];
      const [mode, name] = [
        bytes.toString("latin1", at, space).padStart(6, "0"),
        bytes.toString("latin1", space + 1, end),
      ];
      at = end + 1 + tree.length / 2;
      if (mode === FOLDER || mode === GITLINK) continue;
      files.set(folder ? `${folder}/${name}` : name, { mode, object: bytes.toString("hex", end + 1, at) });
    }
  }
  return files;
}

/** The contents of many blobs, named by id or as `commit:path`, in one call. Null where there is none, or past `limit` bytes. */
export const readBlobs = (git: Git, names: string[], limit?: number): Promise<(Buffer | null)[]> =>
  readObjects(git, "blob", names, limit);

async function readObjects(
  git: Git,
  wanted: "blob" | "tree",
  names: string[],
  limit?: number,
): Promise<(Buffer | null)[]> {
  if (names.length === 0) return [];
  const output = await git.objects(names, limit);
  let at = 0;
  return names.map(() => {
    const end = output.indexOf("\n", at);
    if (end < 0) return null;
    const [, type, size] = /^[0-9a-f]+ (\w+) (\d+)$/.exec(output.toString("latin1", at, end)) ?? [];
    at = end + 1;
    if (size === undefined) return null;
    const content = output.subarray(at, at + Number(size));
    at += content.length + 1;
    return type === wanted && content.length === Number(size) ? content : null;
  });
}

async function sizesOf(git: Git, objects: string[]): Promise<number[]> {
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
