import { parseRecord } from "../../core/json.js";
import { type TestReport, type TestResult, TEST_STATUSES } from "./report.js";

/** Reads what the reporters for JavaScript and pytest write: a line for the runner, one for each test, and an end. */
export function parseJsonLines(text: string, relative: (path: string) => string): TestReport {
  const [head, ...records] = text
    .split("\n")
    .filter(Boolean)
    .map((line) => parseRecord(line) ?? {});
  const runner = typeof head?.runner === "string" ? head.runner : "a runner";
  const tests: TestResult[] = [];
  let [finished, damaged] = [false, false];
  for (const record of records) {
    const { file, path, message } = record;
    const status = TEST_STATUSES.find((each) => each === record.status);
    if (record.finished === true) finished = true;
    else if (!status || !Array.isArray(path)) damaged = true;
    else {
      tests.push({
        runner,
        ...(typeof file === "string" && { file: relative(file) }),
        path: path.map((part) => (typeof part === "string" ? part : JSON.stringify(part))),
        status,
        ...(status === "failed" && typeof message === "string" && { message }),
      });
    }
  }
  const place = typeof head?.place === "string" ? relative(head.place) : ".";
  return { tests, gaps: finished && !damaged ? [] : [`${runner} did not finish in ${place}`] };
}
