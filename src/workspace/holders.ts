import { lstatSync, mkdtempSync, readdirSync, renameSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { readText, remove, writeAtomically } from "../system/files.js";
import { ancestorsOf, type RawPath, under } from "./raw-path.js";
import type { Slot } from "./slots.js";

// A holder is a folder of the tree with dependencies below it: the top, or one such as packages/api. An overlay heeds
// marks on the folders in a holder, which hide what lies beneath or bar the folder itself. The kernel sets one when a
// folder is removed and made again, and outside an overlay any command can. Node can neither read nor clear them.

const recordOf = (slot: Slot) => join(slot.folder, "holders.json");

/** Differs for a folder that has been made again. */
function identityOf(root: string, path: RawPath): string {
  const { ino, birthtimeMs, ctimeMs } = lstatSync(under(root, path));
  return `${path}:${ino}:${birthtimeMs || ctimeMs}`;
}

function renew(root: string, path: RawPath): void {
  const fresh = mkdtempSync(join(root, ".renewed-"));
  for (const name of readdirSync(under(root, path), "latin1")) {
    renameSync(under(root, `${path}/${name}`), under(fresh, name));
  }
  rmdirSync(under(root, path));
  renameSync(fresh, under(root, path));
}

export const forgetHolders = (slot: Slot): void => remove(recordOf(slot));

/** Makes each folder that may be marked afresh, with the same entries. True if there was any: a new slot has none. */
export function renewHolders(slot: Slot, roots: RawPath[], isNew: boolean): boolean {
  const root = slot.checkout.path;
  const holders = new Set(roots.flatMap((path) => [...ancestorsOf(path)]));
  const last = readText(recordOf(slot)) || "[]";
  const known = new Set(JSON.parse(last) as string[]);
  const clean: string[] = [];
  let renewed = false;
  const visit = (prefix: RawPath) => {
    for (const entry of readdirSync(under(root, prefix), { withFileTypes: true, encoding: "latin1" })) {
      if (!entry.isDirectory()) continue;
      const path = prefix + entry.name;
      // One that held nothing before could be renamed, which marks it too.
      const identity = () => `${identityOf(root, path)}:${holders.has(path)}`;
      if (!isNew && !known.has(identity())) {
        renew(root, path);
        renewed = true;
      }
      clean.push(identity());
      if (holders.has(path)) visit(`${path}/`);
    }
  };
  visit("");
  const record = JSON.stringify(clean.sort());
  if (record !== last) writeAtomically(recordOf(slot), record);
  return renewed;
}
