import { randomUUID } from "node:crypto";
import {
  accessSync,
  chmodSync,
  constants,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { codeOf } from "../core/errors.js";

/** A file's text without its BOM, or undefined if there is no such file. */
export function readText(path: string): string | undefined {
  try {
    // Most files that are asked for are optional, and an exception costs more than a look.
    return statSync(path, { throwIfNoEntry: false }) && readFileSync(path, "utf8").replace(/^\uFEFF/, "");
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Replaces a file in one step, making its folder if needed. `flush` makes it survive a power cut. */
export function writeAtomically(
  path: string,
  content: string | Uint8Array,
  options: { mode?: number; flush?: boolean } = {},
): void {
  mkdirSync(dirname(path), { recursive: true });
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  try {
    writeFileSync(draft, content, options);
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

function unlockFolders(folder: string | Buffer): void {
  chmodSync(folder, 0o700);
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) unlockFolders(join(folder.toString(), entry.name));
  }
}

/** Removes a file or folder, also the read-only folders that Go's module cache is made of. Links are not followed. */
export function remove(path: string | Buffer): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch (error) {
    if (codeOf(error) !== "EACCES" && codeOf(error) !== "ENOTEMPTY") throw error;
    unlockFolders(path);
    rmSync(path, { recursive: true, force: true });
  }
}

/** Frees a path below `root` for a new file. What stands where a folder belongs is replaced, so no link is followed. */
export function makeWay(root: string, path: string): string {
  let folder = root;
  for (const name of dirname(path).split("/")) {
    folder = join(folder, name);
    const found = lstatSync(folder, { throwIfNoEntry: false });
    if (!found?.isDirectory()) {
      if (found) remove(folder);
      mkdirSync(folder, { mode: 0o700 });
    } else if ((found.mode & 0o700) !== 0o700) chmodSync(folder, 0o700);
  }
  remove(join(root, path));
  return join(root, path);
}

export function isInside(folder: string, path: string): boolean {
  const steps = relative(folder, path);
  return steps !== ".." && !steps.startsWith("../") && !isAbsolute(steps);
}

function isProgram(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Finds an executable by absolute path, or by name among the absolute entries of PATH. */
export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  const folders = (env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return (isAbsolute(name) ? [name] : folders.map((folder) => join(folder, name))).find(isProgram);
}
