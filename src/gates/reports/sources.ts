import { posix } from "node:path";
import { groupBy } from "../../core/groups.js";
import type { TestResult } from "./report.js";

const SCRIPT = /\.[cm]?[jt]sx?$/;
const stemOf = (path: string): string => posix.basename(path).replace(SCRIPT, "");

/** Files of one name are told apart by the folders that they share with the built one. */
function nearest(built: string, sources: string[]): string | undefined {
  const folders = new Set(posix.dirname(built).split("/"));
  const likeness = (source: string) =>
    posix
      .dirname(source)
      .split("/")
      .reduce((score, folder) => score + (folders.has(folder) ? 2 : -1), 0);
  return sources.toSorted((a, b) => likeness(b) - likeness(a))[0];
}

/** Names tests that ran from a build folder, as after `tsc`, for the files of the tree that they were built from. */
export function traceToSources(tests: TestResult[], files: string[]): TestResult[] {
  const inTree = new Set(files);
  const built = new Set(tests.flatMap(({ file }) => (file && SCRIPT.test(file) && !inTree.has(file) ? [file] : [])));
  if (built.size === 0) return tests;
  const byStem = groupBy(files, (file) => (SCRIPT.test(file) ? [stemOf(file)] : []));
  const sources = new Map([...built].map((file) => [file, nearest(file, byStem.get(stemOf(file)) ?? [])]));
  return tests.map((test) => {
    const source = sources.get(test.file ?? "");
    return source ? { ...test, file: source, builtFile: test.file } : test;
  });
}
