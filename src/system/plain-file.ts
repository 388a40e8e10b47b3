import { closeSync, constants, fstatSync, lstatSync, openSync, realpathSync } from "node:fs";

/** Opens, for reading, a plain file that is reached through no link, even while an agent moves things about. */
export function openPlain(path: string): number | undefined {
  let file: number | undefined;
  try {
    if (realpathSync(path) !== path) return undefined;
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const opened = fstatSync(file);
    if (opened.isFile() && realpathSync(path) === path && lstatSync(path).ino === opened.ino) return file;
  } catch {
    // It has gone, or is locked: either way there is nothing to read.
  }
  if (file !== undefined) closeSync(file);
  return undefined;
}
