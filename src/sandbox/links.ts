import { lstatSync, readlinkSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";

const MOST_LINKS = 40;

export interface Resolved {
  real: string;
  /** Each symbolic link on the way, with its text. A sandbox needs them all for the path to work. */
  links: [path: string, target: string][];
}

/**
 * Like realpath, but tells the way. Undefined for a path that leads nowhere, or that may not be read.
 * `folders` remembers real folders from one call to the next.
 */
export function resolveLinks(path: string, from = "/", folders = new Set<string>()): Resolved | undefined {
  const links: Resolved["links"] = [];
  const steps = path.split("/").filter(Boolean);
  let real = isAbsolute(path) ? "/" : from;
  try {
    for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
      const next = step === "." || step === ".." ? join(real, step) : `${real === "/" ? "" : real}/${step}`;
      if (folders.has(next)) {
        real = next;
        continue;
      }
      const stats = lstatSync(next, { throwIfNoEntry: false });
      if (!stats || links.length > MOST_LINKS) return undefined;
      real = next;
      if (stats.isDirectory()) folders.add(next);
      if (!stats.isSymbolicLink()) continue;
      const target = readlinkSync(next);
      links.push([next, target]);
      steps.unshift(...target.split("/").filter(Boolean));
      real = isAbsolute(target) ? "/" : dirname(next);
    }
  } catch {
    return undefined;
  }
  return { real, links };
}

export const realOf = (path: string): string => resolveLinks(path, process.cwd())?.real ?? path;

/** `isInside` for paths that are already absolute and normal. It is asked thousands of times, so it only compares text. */
export const holds = (folder: string, path: string): boolean =>
  path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/" || folder === "/");
