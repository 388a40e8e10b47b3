import { posix } from "node:path";
import { groupBy } from "../../core/groups.js";
import type { TestResult } from "./report.js";

const SCRIPT = /\.[cm]?[jt]sx?$/;
const stemOf = (path: string): string => posix.basename(path).replace(SCRIPT, "");

const foldersOf = (path: string): string[] => [...new Set(posix.dirname(path).split("/"))];

/** Returns a function that tells files of one name apart by the folders that they share with the built one. */
function nearestAmong(paths: string[]): (built: string) => string | undefined {
  const sources = paths.map((path, place) => ({ place, folders: foldersOf(path) }));
  const holders = groupBy(sources, ({ folders }) => folders);
  return (built) => {
    const own = foldersOf(built);
    const rarestFirst = own.map((folder) => holders.get(folder) ?? []).sort((a, b) => a.length - b.length);
    let best = { likeness: -Infinity, place: Infinity };
    for (const [tried, candidates] of [...rarestFirst, sources].entries()) {
      // Whatever has not been met yet shares at most the folders that are left.
      if (best.likeness > 2 * (own.length - tried)) break;
      for (const { place, folders } of candidates) {
        const likeness = folders.reduce((score, folder) => score + (own.includes(folder) ? 2 : -1), 0);
        if (likeness > best.likeness || (likeness === best.likeness && place < best.place)) best = { likeness, place };
      }
    }
    return paths[best.place];
  };
}

/** Names tests that ran from a build folder, as after `tsc`, for the files of the tree that they were built from. */
export function traceToSources(tests: TestResult[], files: string[]): TestResult[] {
  const inTree = new Set(files);
  const built = new Set(tests.flatMap(({ file }) => (file && SCRIPT.test(file) && !inTree.has(file) ? [file] : [])));
  if (built.size === 0) return tests;
  const byStem = groupBy(files, (file) => (SCRIPT.test(file) ? [stemOf(file)] : []));
  const sources = new Map<string, string | undefined>();
  for (const [stem, namesakes] of groupBy(built, (file) => [stemOf(file)])) {
    const nearest = nearestAmong(byStem.get(stem) ?? []);
    for (const file of namesakes) sources.set(file, nearest(file));
  }
  return tests.map((test) => {
    const source = sources.get(test.file ?? "");
    return source ? { ...test, file: source, builtFile: test.file } : test;
  });
}
