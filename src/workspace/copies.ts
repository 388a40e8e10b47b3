import { cpSync, readdirSync, statSync } from "node:fs";
import { join, normalize } from "node:path";
import { remove } from "../system/files.js";
import { staysInside } from "./checkout.js";
import { toRaw } from "./raw-path.js";
import type { Listing } from "./trees.js";

const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory();

/** The paths that `copy` names in a checkout, less what the tree holds: a workspace has the tree's version of that. */
export function pathsToCopy(root: string, copy: string[], listing: Listing): string[] {
  const untracked = (path: string): string[] => {
    if (listing.files.has(toRaw(path)) || listing.submodules.has(toRaw(path))) return [];
    if (!listing.folders.has(toRaw(path))) return [path];
    return isFolder(join(root, path))
      ? readdirSync(join(root, path)).flatMap((name) => untracked(join(path, name)))
      : [];
  };
  return copy.flatMap((path) => untracked(normalize(path).replace(/\/$/, "")));
}

export function copyPaths(root: string, paths: string[], workspace: string): void {
  for (const path of paths.filter((each) => staysInside(workspace, toRaw(each)))) {
    remove(join(workspace, path));
    cpSync(join(root, path), join(workspace, path), { recursive: true, dereference: true });
  }
}

/** Changes whenever a file that `copy` names does. */
export function stampsOfCopies(root: string, copy: string[]): unknown[] {
  return copy.map((path) => {
    const at = join(root, path);
    return isFolder(at)
      ? stampsOfCopies(at, readdirSync(at))
      : [path, statSync(at, { throwIfNoEntry: false })?.ctimeMs];
  });
}
