import { chmodSync, lstatSync, readdirSync } from "node:fs";
import { ancestorsOf, type RawPath, under } from "./raw-path.js";
import type { Listing } from "./trees.js";

export const NOTHING: Listing = { files: new Map(), folders: new Set(), submodules: new Map(), attributes: "" };

const FOLDER_MODE = 0o755;

/**
 * Everything in a folder that a tree does not account for, topmost first. Unlike `git clean`, this sees what git
 * never lists: `.git` entries, pipes and empty folders. It also gives folders their usual mode back.
 */
export function straysIn(root: string, listing: Listing, keep: ReadonlySet<RawPath>): RawPath[] {
  const holders = new Set([...keep].flatMap((path) => [...ancestorsOf(path)]));
  const strays: RawPath[] = [];
  const visit = (prefix: RawPath) => {
    const folder = under(root, prefix);
    if ((lstatSync(folder).mode & 0o7777) !== FOLDER_MODE) chmodSync(folder, FOLDER_MODE);
    for (const entry of readdirSync(folder, { withFileTypes: true, encoding: "latin1" })) {
      const path = prefix + entry.name;
      if (keep.has(path)) continue;
      if (!entry.isDirectory()) {
        if (!listing.files.has(path)) strays.push(path);
      } else if (listing.folders.has(path) || holders.has(path)) visit(`${path}/`);
      else if (!listing.submodules.has(path)) strays.push(path);
    }
  };
  visit("");
  return strays;
}
