import { DEEPEST_TEST, type TestReport, type TestResult } from "./report.js";

const STATUSES = { PASS: "passed", FAIL: "failed", SKIP: "skipped" } as const;

/** Reads the package's folder, and then the verbose output of its test binary. */
export function parseGo(text: string, relative: (path: string) => string): TestReport {
  // `go test -json` frames lines with this control character.
  const [folder = "", ...lines] = text.replaceAll("\x16", "").split("\n");
  const file = relative(folder);
  const running = new Map<string, string[]>();
  const tests: TestResult[] = [];
  let logged: string[] = [];
  let finished = false;
  const failures: [TestResult, string[]][] = [];

  for (const line of lines) {
    const [, event, started = ""] = /=== (RUN|CONT|NAME|PAUSE) +(\S*)$/.exec(line) ?? [];
    const [, verdict, ended = ""] = /--- (PASS|FAIL|SKIP): (\S+) \(/.exec(line) ?? [];
    if (event) {
      logged = running.get(started) ?? [];
      if (event === "RUN") running.set(started, logged);
    } else if (verdict && running.has(ended)) {
      logged = running.get(ended) ?? [];
      running.delete(ended);
      const status = STATUSES[verdict as keyof typeof STATUSES];
      const test = { runner: "go", file, path: ended.split("/", DEEPEST_TEST + 1), status };
      tests.push(test);
      // A panic is printed after the verdict.
      if (status === "failed") failures.push([test, logged]);
    } else if (line === "PASS" || line === "FAIL") {
      finished = true;
      logged = [];
    } else logged.push(line.trim());
  }
  for (const [test, log] of failures) test.message = log.join("\n").trim();
  return { tests, gaps: finished ? [] : [`go did not finish in ${file}`] };
}
