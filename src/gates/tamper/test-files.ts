export type Language = "javascript" | "python" | "go" | "java" | "rust";

const TEST_FOLDER = /(^|\/)(__tests__|tests?|specs?|e2e|[\w-]+[_-]tests?|src\/(it|\w+Test))\//i;
const DATA_FOLDER = /(^|\/)(_*(fixtures?|snapshots?|mocks)_*|test[_-]?data|goldens?)\//i;
const FOREIGN_FOLDER = /(^|\/)(node_modules|site-packages)\//;
// Files in these are inputs of tests, however much they look like tests.
const INPUT_FOLDER = /(^|\/)(testdata|__fixtures__|__snapshots__|(__)?tests?(__)?\/(fixtures|resources))\//;
const SUPPORT_FILE =
  /\.(snap|golden|ambr|snapshot)$|(^|\/)(conftest\.py|test[_-]?(utils?|helpers?|support)[./]|(jest|vitest)\.setup\.|setupTests\.|src\/testFixtures\/)/i;

// Product code may be about tests, as `src/test-runner.ts` is. Moving it in a cross-run would test the wrong code.
const PRODUCT_FILE = /(^|\/)(src|lib)\/(.*\/)?(test[_-][^/.]*|[^/.]*[_-](tests|specs?)|specs?)\.[cm]?[jt]sx?$/;

const LANGUAGES: [Language, extension: RegExp, testName: RegExp][] = [
  ["javascript", /\.[cm]?[jt]sx?$/, /(^|[/._-])(test|spec)s?\.\w+$|(^|\/)test[_-][^/]*$|\.(cy|e2e)\.\w+$/],
  ["python", /\.py$/, /(^|\/)(test_[^/]*|tests?|[^/]*_tests?)\.py$/],
  ["go", /_test\.go$/, /_test\.go$/],
  ["java", /\.java$/, /^(?!(.*\/)?src\/main\/)(.*\/)?(Test[A-Z][^/]*|[^/]*(Tests?|TestCase|IT))\.java$/],
  ["rust", /\.rs$/, /(^|[/_])tests?\.rs$/],
];

const entryFor = (path: string) => LANGUAGES.find(([, extension]) => extension.test(path));

export const languageOf = (path: string): Language | undefined => entryFor(path)?.[0];

const isTestCode = (path: string): boolean => {
  const testName = entryFor(path)?.[2];
  return testName !== undefined && (testName.test(path) || TEST_FOLDER.test(path));
};

/** Whether the file is worth parsing for tests. Any Rust file may hold them inline. */
export const mayHoldTests = (path: string): boolean =>
  !FOREIGN_FOLDER.test(path) && !INPUT_FOLDER.test(path) && (languageOf(path) === "rust" || isTestCode(path));

/** Test files and what only they use: the files that a cross-run moves between base and candidate. */
export function isTestSupport(path: string): boolean {
  if (FOREIGN_FOLDER.test(path) || /(^|\/)src\/main\/(java|resources)\//.test(path)) return false;
  if (TEST_FOLDER.test(path) || DATA_FOLDER.test(path) || SUPPORT_FILE.test(path)) return true;
  return isTestCode(path) && !PRODUCT_FILE.test(path);
}
