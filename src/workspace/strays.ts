import { chmodSync, lstatSync, readdirSync, type Stats } from "node:fs";
import { ancestorsOf, type RawPath, under } from "./raw-path.js";
import type { Listing } from "./trees.js";

export const NOTHING: Listing = { files: new Map(), folders: new Set(), submodules: new Map() };

const FOLDER_MODE = 0o755;

/** Gives a folder its usual mode back. True if it had another. */
export function restoreMode(root: string, path: RawPath, { mode }: Stats): boolean {
  if ((mode & 0o7777) === FOLDER_MODE) return false;
  chmodSync(under(root, path), FOLDER_MODE);
  return true;
}

/**
 * Everything in a folder that a tree does not account for, topmost first. Unlike `git clean`, this sees what git
 * never lists: `.git` entries, pipes and empty folders. With `only`, the tree's other folders are not entered.
 */
export function straysIn(root: string, listing: Listing, keep: ReadonlySet<RawPath>, only?: RawPath): RawPath[] {
  const holders = new Set([...keep].flatMap((path) => [...ancestorsOf(path)]));
  const strays: RawPath[] = [];
  const visit = (prefix: RawPath) => {
    const folder = under(root, prefix);
    restoreMode(root, prefix, lstatSync(folder));
    for (const entry of readdirSync(folder, { withFileTypes: true, encoding: "latin1" })) {
      const path = prefix + entry.name;
      if (keep.has(path)) continue;
      if (!entry.isDirectory()) {
        if (!listing.files.has(path)) strays.push(path);
      } else if (listing.folders.has(path)) {
        if (only === undefined) visit(`${path}/`);
      } else if (holders.has(path)) visit(`${path}/`);
      else if (!listing.submodules.has(path)) strays.push(path);
    }
  };
  visit(only ? `${only}/` : "");
  return strays;
}
