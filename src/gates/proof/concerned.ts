import { posix } from "node:path";
import { groupBy } from "../../core/groups.js";
import type { Git } from "../../workspace/git.js";
import { ancestorsOf } from "../../workspace/raw-path.js";
import { type Change, readChanges } from "../../workspace/trees.js";
import type { TestResult } from "../reports/report.js";
import { canSelect } from "../reports/selection.js";
import type { TestChange } from "../tamper/read-tests.js";
import { isTestSupport, languageOf } from "../tamper/test-files.js";
import { ownersAmong, unitOf, unitOfFile } from "./link.js";

const HELPER_BYTES = 2 << 20;
const ASSERTION = /\b(?:assert\w*|expect|fail|raise|throw|panic|t\.(?:Fatal|Error|Fail)\w*)\b/g;
const NOT_CODE = /^(?:[ \t]*(?:\/\/|#(?!\[)|import\b|use\b)|.*\brequire\(["']).*/gm;
const MENTION_BYTES = 8 << 20;
/** Past this many changed fixtures, each stands for the tests of its folder. */
const MOST_SEARCHED = 200;

/** How other files would name this one: code without its extension, and data with it. */
const wordFor = (path: string): string => posix.basename(path, languageOf(path) ? posix.extname(path) : "");

/** For each word, the tests and helpers of a tree that hold it. */
async function mentionsIn(git: Git, tree: string, paths: string[]): Promise<Map<string, string[][]>> {
  if (paths.length === 0 || paths.length > MOST_SEARCHED) return new Map();
  const words = paths.flatMap((path) => ["-e", wordFor(path)]);
  const plain = ["--no-color", "--no-line-number", "--no-column", "--full-name"];
  const found = await git.maybe(["grep", "-oIFz", ...plain, ...words, tree], { limit: MENTION_BYTES });
  const pairs = [...new Set(found?.split("\n"))].map((line) => line.slice(tree.length + 1).split("\0"));
  return groupBy(pairs, ([file = "", word = ""]) => (isTestSupport(file) || file.endsWith(".rs") ? [word] : []));
}

/** The tests in the nearest folder above each file that has any. A report that names no files gives all. */
function testsAround(paths: string[], tests: TestResult[]): TestResult[] {
  if (paths.length === 0) return [];
  // Go and Cargo name a folder in a file's place.
  const below = groupBy(tests, ({ file }) => (file ? ancestorsOf(`${file}/`) : []));
  const nearest = (path: string) => [...ancestorsOf(path)].map((folder) => below.get(folder)).find(Boolean) ?? tests;
  return [...new Set(paths.map(nearest))].flat();
}

const filesOf = (tests: TestChange[]) => new Set(tests.flatMap(({ before, after }) => [before?.path, after?.path]));

export interface Sides {
  git: Git;
  trees: { before: string; after: string };
  changes: Change[];
  tests: TestChange[];
}

/** The base's tests that the change could have bent: those in changed files, and the users of changed helpers and data. */
export async function concernedTests({ git, trees, changes, tests }: Sides, ran: TestResult[]): Promise<TestResult[]> {
  const support = changes.filter(({ path }) => isTestSupport(path));
  const owners = ownersAmong(tests, "before");
  const concerned = new Set(ran.filter((test) => owners(test).length > 0));
  if (support.some(({ before }) => before)) for (const test of ran) if (!canSelect(test)) concerned.add(test);

  const byUnit = groupBy(ran, (test) => [unitOf(test)]);
  const declaring = filesOf(tests);
  const add = (found: TestResult[] = []) => found.forEach((test) => concerned.add(test));
  const isWholeUnit = (path: string) => !/\.(go|rs)$/.test(path);
  for (const { path } of support) if (isWholeUnit(path)) add(byUnit.get(unitOfFile(path)));

  const helpers = support.filter(({ path }) => !declaring.has(path) && !byUnit.has(path));
  const edited = helpers.filter(({ before }) => before).map(({ path }) => path);
  const created = helpers.filter(({ path, before }) => !before && languageOf(path)).map(({ path }) => path);
  const [old, now] = await Promise.all([mentionsIn(git, trees.before, edited), mentionsIn(git, trees.after, created)]);
  // New code that nothing names is loaded by the runner itself, as conftest.py and TestMain are.
  const selfLoading = created.filter((path) => !now.has(wordFor(path)) || path.includes("__mocks__/"));
  const everyUser: string[] = [];
  for (const path of [...edited, ...selfLoading]) {
    const snapshotOf = path
      .replace("__snapshots__/", "")
      .replace(/\.(snap|snapshot)$/, "")
      .replace(/\.ambr$/, ".py");
    const users = byUnit.has(snapshotOf) ? [snapshotOf] : (old.get(wordFor(path)) ?? []).map(([file = ""]) => file);
    const units = users.filter((file) => file !== path).map((file) => byUnit.get(unitOfFile(file)));
    units.forEach((each) => add(each));
    if (units.length === 0 || units.includes(undefined)) everyUser.push(path);
  }
  add(testsAround(everyUser, ran));
  return [...concerned];
}

/** The changed helper files that hold fewer assertions than they did, unless other helpers gained as many. */
export async function helpersThatCheckLess({ git, changes, tests }: Sides): Promise<string[]> {
  const declaring = filesOf(tests);
  const helpers = changes.filter(({ path }) => isTestSupport(path) && languageOf(path) && !declaring.has(path));
  const count = (text: Buffer | null) => text?.toString().replace(NOT_CODE, "").match(ASSERTION)?.length ?? 0;
  const { files } = await readChanges(git, helpers, HELPER_BYTES);
  const gains = files.map(({ path, before, after }) => ({ path, gain: count(after) - count(before) }));
  const total = gains.reduce((sum, { gain }) => sum + gain, 0);
  return total < 0 ? gains.filter(({ gain }) => gain < 0).map(({ path }) => path) : [];
}
