import { execFile } from "node:child_process";
import { chmodSync, lstatSync, mkdirSync, readdirSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { remove } from "../system/files.js";

/** The inode and change time of every path in a copy. No program can set those, so equal stamps mean equal files. */
export type Stamps = Map<string, string>;

export const stampOf = ({ ino, ctimeMs }: Stats): string => `${ino}:${ctimeMs}`;
const stat = (path: string) => lstatSync(path, { throwIfNoEntry: false });
// GNU's cp shares blocks where the file system can; macOS's has to be asked.
const COPY_FLAGS = process.platform === "darwin" ? "-ac" : "-a";
const copy = (from: string, to: string) => promisify(execFile)("cp", [COPY_FLAGS, from, to]);

/**
 * Makes `roots` under `target` equal to those under `source`, copying only what differs from the last time.
 * Hard links would be quicker, but would let one run corrupt the next. Updates `stamps`; true if any changed.
 */
export async function mirror(source: string, target: string, roots: string[], stamps: Stamps): Promise<boolean> {
  const missing: string[] = [];
  const folders: string[] = [];

  const compare = (path: string) => {
    const here = join(target, path);
    const found = stat(here);
    if (found && stamps.get(path) === stampOf(found)) {
      if (found.isDirectory()) for (const name of readdirSync(here)) compare(`${path}/${name}`);
      return;
    }
    const original = lstatSync(join(source, path));
    if (!found?.isDirectory() || !original.isDirectory() || !stamps.has(path) || !(original.mode & 0o200)) {
      missing.push(path);
      return;
    }
    chmodSync(here, original.mode);
    folders.push(path);
    const names = new Set(readdirSync(join(source, path)));
    for (const name of readdirSync(here)) if (!names.has(name)) remove(join(here, name));
    for (const name of names) compare(`${path}/${name}`);
  };

  const stamp = (path: string, deep: boolean) => {
    const found = lstatSync(join(target, path));
    stamps.set(path, stampOf(found));
    if (deep && found.isDirectory()) for (const name of readdirSync(join(target, path))) stamp(`${path}/${name}`, deep);
  };

  for (const root of roots) compare(root);
  // Past a point, one copy of everything is quicker than a process for each path.
  const stale = missing.length > 200 ? roots : missing;
  for (const path of stale) {
    remove(join(target, path));
    mkdirSync(dirname(join(target, path)), { recursive: true });
    await copy(join(source, path), join(target, path));
    stamp(path, true);
  }
  for (const path of folders) stamp(path, false);
  return stale.length + folders.length > 0;
}
