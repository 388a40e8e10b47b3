import { join } from "node:path";
import { groupBy } from "../../core/groups.js";
import type { TestResult } from "./report.js";

const unique = (values: string[]): string[] => [...new Set(values)];
const lines = (values: string[]): string => unique(values).reduce((text, value) => `${text}${value}\n`, "");
/** Matches no test of any runner. */
const NOTHING = "JidokaRunsNoTest";

/** JUnit XML and TAP say nothing of how to run one test. */
export const canSelect = (test: TestResult): boolean => test.runner !== "junit" && test.runner !== "tap";

/** A display name is not a method's name, and older Surefires cannot pick a nested class; then the whole class runs. */
function jvmPattern({ path: [className = "", name = ""] }: TestResult, separator: string): string {
  const [outer = ""] = /^[\w.]*/.exec(className) ?? [];
  return outer === className && /^\w+$/.test(name) ? `${className}${separator}${name}` : `${outer}*`;
}

/** The files under `only/` that limit every runner to at least these tests. */
export function selectionOf(tests: TestResult[], workspace: string): Record<string, string> {
  const of = (runner: string) => tests.filter((test) => test.runner === runner);
  const byFile = groupBy(tests, ({ file = "", builtFile = file }) => [join(workspace, builtFile)]);
  const jvm = (separator: string) => [NOTHING, ...unique(of("jvm").map((test) => jvmPattern(test, separator)))];
  const crates = of("cargo");
  return {
    "tests.json": JSON.stringify(
      Object.fromEntries([...byFile].map(([file, own]) => [file, own.map(({ path }) => path)])),
    ),
    go: `^(${unique([NOTHING, ...of("go").map(({ path }) => path[0] ?? "")]).join("|")})$`,
    cargo: lines(crates.map(({ path }) => path.slice(1).join("::"))),
    "cargo-targets": lines(crates.map(({ path }) => path[0] ?? "")),
    gradle: lines(jvm(".")),
    maven: [
      `-Dtest=${jvm("#").join(",")} -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false`,
      `-Dit.test=${jvm("#").join(",")} -Dfailsafe.failIfNoSpecifiedTests=false -Dmaven.test.failure.ignore=true`,
    ].join(" "),
  };
}
