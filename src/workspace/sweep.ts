import { lstatSync, type Stats } from "node:fs";
import { readText, remove, writeAtomically } from "../system/files.js";
import { machineTime } from "../system/machine-time.js";
import { stampOf } from "./mirror.js";
import { ancestorsOf, type RawPath, under } from "./raw-path.js";
import type { Repository } from "./repository.js";
import { restoreMode, straysIn } from "./strays.js";
import type { Listing } from "./trees.js";

/** What was last seen of one folder. Its change time moves whenever an entry does, and no program can set it. */
interface Seen {
  tree: string;
  /** The blob of its `.gitattributes`. */
  attributes?: string;
  /** Its inode and change time when it held nothing but that tree's entries. */
  stamp?: string;
}

/** Within one tick of the file system's clock, a further change would leave the same time. */
const isPast = ({ ctimeMs }: Stats, now: number) => now - ctimeMs > (ctimeMs % 1000 === 0 ? 2500 : 25);

/**
 * Removes from a checkout whatever a tree does not account for, reading only the folders that have changed since
 * `record` was written. Gives a text that is equal for trees with the same `.gitattributes` files.
 */
export async function sweep(
  repository: Repository,
  { root, record }: { root: string; record: string },
  tree: string,
  keep: ReadonlySet<RawPath>,
): Promise<string> {
  const { folders, submodules } = await repository.outline(tree);
  const recorded = readText(record);
  const last = new Map(JSON.parse(recorded || "[]") as [RawPath, Seen][]);
  const holders = new Set([...keep].map((path) => parentOf(path)).flatMap((path) => [path, ...ancestorsOf(path)]));
  const now = machineTime();

  // Parents come first, so nothing is ever looked at through a link that stands in a folder's place.
  const present = new Set<RawPath>();
  // Only these keep their stats, since a large tree has tens of thousands of folders.
  const changed = new Map<RawPath, Stats>();
  const unsettled: [RawPath, string][] = [];
  for (const [path, id] of folders) {
    const found = (path === "" || present.has(parentOf(path))) && look(root, path);
    if (found) present.add(path);
    const before = last.get(path);
    if (found && before?.tree === id && before.stamp === stampOf(found)) continue;
    if (found) changed.set(path, found);
    unsettled.push([path, id]);
  }
  const files = await repository.filesIn(unsettled);

  const listing: Listing = { files, folders: new Set(folders.keys()), submodules };
  const seen = new Map([...last].filter(([path]) => folders.has(path)));
  for (const [path, id] of unsettled) {
    const found = changed.get(path);
    const strays = found ? straysIn(root, listing, keep, path) : [];
    for (const stray of strays) remove(under(root, stray));
    const settles = found && path !== "" && strays.length === 0 && !holders.has(path) && isPast(found, now);
    const attributes = files.get(path ? `${path}/.gitattributes` : ".gitattributes")?.object;
    seen.set(path, { tree: id, attributes, stamp: settles ? stampOf(found) : undefined });
  }
  const text = JSON.stringify([...seen]);
  if (text !== recorded) writeAtomically(record, text);
  return [...folders.keys()]
    .flatMap((path) => (seen.get(path)?.attributes ? [path, seen.get(path)?.attributes] : []))
    .join();
}

const parentOf = (path: RawPath) => path.slice(0, Math.max(0, path.lastIndexOf("/")));

/** A real folder, which its owner can enter. */
function look(root: string, path: RawPath): Stats | undefined {
  const found = lstatSync(under(root, path), { throwIfNoEntry: false });
  if (!found?.isDirectory()) return undefined;
  return restoreMode(root, path, found) ? lstatSync(under(root, path)) : found;
}
