import { closeSync, constants, fstatSync, openSync, readdirSync, readSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { REPORT_BYTES } from "./report.js";

/** Reads the reports of one check: regular files only, reached through no link, and REPORT_BYTES in all. */
export function boundedReader(): (folder: string, path: string) => string {
  let room = REPORT_BYTES;
  return (folder, path) => {
    const full = join(realpathSync(folder), path);
    if (realpathSync(full) !== full) throw new Error("it is reached through a link");
    const file = openSync(full, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const stats = fstatSync(file);
      if (!stats.isFile()) throw new Error("it is not a regular file");
      if (stats.size > room) throw new Error(`a check's reports may hold ${REPORT_BYTES >> 20} MB in all`);
      room -= stats.size;
      const bytes = Buffer.alloc(stats.size);
      return new TextDecoder().decode(bytes.subarray(0, readSync(file, bytes)));
    } finally {
      closeSync(file);
    }
  };
}

const NEVER_ENTERED = new Set([".git", "node_modules", ".venv"]);

/** Everything below `start` that is not a folder, relative to `root`. A link is listed and not followed. */
export function filesBelow(root: string, start: string): string[] {
  try {
    return readdirSync(join(root, start), { withFileTypes: true }).flatMap((entry) => {
      const path = join(start, entry.name);
      if (!entry.isDirectory()) return [path];
      return NEVER_ENTERED.has(entry.name) ? [] : filesBelow(root, path);
    });
  } catch {
    // A folder that is missing or locked holds no report, and the comparison with the base names what was lost.
    return [];
  }
}
