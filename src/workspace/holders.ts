import { lstatSync, mkdtempSync, readdirSync, renameSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { readText, remove, writeAtomically } from "../system/files.js";
import { staysInside } from "./checkout.js";
import { ancestorsOf, type RawPath, under } from "./raw-path.js";
import type { Slot } from "./slots.js";

// A holder is a folder of the tree with dependencies below it, such as packages/api. When a command removes one in an
// overlay and makes it again, the kernel marks it to hide what lies beneath. Node can neither read nor clear that mark.

const recordOf = (slot: Slot) => join(slot.folder, "holders.json");

/** Differs for a folder that has been made again. Undefined if there is no folder. */
function identityOf(root: string, path: RawPath): string | undefined {
  const found = staysInside(root, path) ? lstatSync(under(root, path), { throwIfNoEntry: false }) : undefined;
  return found?.isDirectory() ? `${path}:${found.ino}:${found.birthtimeMs || found.ctimeMs}` : undefined;
}

function renew(root: string, path: RawPath): void {
  const fresh = mkdtempSync(join(root, ".renewed-"));
  for (const name of readdirSync(under(root, path), "latin1")) {
    renameSync(under(root, `${path}/${name}`), under(fresh, name));
  }
  rmdirSync(under(root, path));
  renameSync(fresh, under(root, path));
}

/** Without an overlay in between, a command can mark any folder. */
export const forgetHolders = (slot: Slot): void => remove(recordOf(slot));

/** Replaces each holder of `roots` that may be marked with a new folder of the same entries. True if any was. */
export function renewHolders(slot: Slot, roots: RawPath[]): boolean {
  const root = slot.checkout.path;
  const holders = [...new Set(roots.flatMap((path) => [...ancestorsOf(path)]))];
  const last = readText(recordOf(slot)) || "[]";
  const known = new Set(JSON.parse(last) as string[]);
  const suspects = holders.filter((path) => {
    const identity = identityOf(root, path);
    return identity !== undefined && !known.has(identity);
  });
  for (const path of suspects) renew(root, path);
  const record = JSON.stringify(holders.flatMap((path) => identityOf(root, path) ?? []));
  if (record !== last) writeAtomically(recordOf(slot), record);
  return suspects.length > 0;
}
