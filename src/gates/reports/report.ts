export const TEST_STATUSES = ["passed", "failed", "skipped"] as const;

export const REPORT_BYTES = 128 << 20;
export const DEEPEST_TEST = 64;

/** One execution of one test, as its runner reported it. An expected failure counts as skipped. */
export interface TestResult {
  /** `node:test`, `vitest`, `jest`, `mocha`, `pytest`, `go`, `cargo`, `jvm`, `junit` or `tap`. */
  runner: string;
  /** Relative to the repository. Go and Cargo give the package's folder instead. */
  file?: string;
  /** The file that the runner loaded, if it was built from `file`. */
  builtFile?: string | undefined;
  /** Suites from the outside in, then the name. Empty for a whole file, such as one that could not be loaded. */
  path: string[];
  status: (typeof TEST_STATUSES)[number];
  message?: string;
}

/** All that the runners of one check reported. */
export interface TestReport {
  tests: TestResult[];
  /** Each runner that started and did not finish, and each report that could not be read. */
  gaps: string[];
}

/** The same in every run. Tests that share a name share it, and are counted. */
export const identityOf = ({ file, path }: TestResult): string => `${file ?? ""}\0${path.join("\0")}`;

/** The name that a person would use. */
export function labelOf({ runner, file, path }: TestResult): string {
  if (path.length === 0) return file ?? "(unnamed)";
  if (runner === "go") return path.join("/");
  if (runner === "cargo") return path.slice(1).join("::");
  if (runner === "jvm") return [path[0]?.split(".").at(-1), ...path.slice(1)].join(".");
  return path.join(runner === "pytest" ? "." : " > ");
}

export const addUp = (reports: TestReport[]): TestReport => ({
  tests: reports.flatMap((report) => report.tests),
  gaps: reports.flatMap((report) => report.gaps),
});

export const gap = (text: string): TestReport => ({ tests: [], gaps: [text] });

/** The identities of the file, suites and tests that enclose a test. */
export const parentsOf = (test: TestResult): string[] =>
  test.path.map((_, length) => identityOf({ ...test, path: test.path.slice(0, length) }));
