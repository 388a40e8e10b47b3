import { parseRecord } from "../../core/json.js";
import { DEEPEST_TEST, type TestReport, type TestResult, TEST_STATUSES } from "./report.js";

/** Parsed JSON can take thirty times the memory of its text. */
const LONGEST_LINE = 8 << 20;

const recordOf = (line: string) => (line.length <= LONGEST_LINE && parseRecord(line)) || {};

/** Reads what the reporters for JavaScript and pytest write: a line for the runner, one for each test, and an end. */
export function parseJsonLines(text: string, relative: (path: string) => string): TestReport {
  const [first = "", ...lines] = text.split("\n").filter(Boolean);
  const head = recordOf(first);
  const runner = typeof head.runner === "string" ? head.runner : "a runner";
  const tests: TestResult[] = [];
  let [finished, damaged] = [false, false];
  for (const line of lines) {
    const record = recordOf(line);
    const { file, path, message } = record;
    const status = TEST_STATUSES.find((each) => each === record.status);
    if (record.finished === true) finished = true;
    else if (!status || !Array.isArray(path)) damaged = true;
    else {
      tests.push({
        runner,
        ...(typeof file === "string" && { file: relative(file) }),
        path: path.slice(0, DEEPEST_TEST + 1).map((part) => (typeof part === "string" ? part : JSON.stringify(part))),
        status,
        ...(status === "failed" && typeof message === "string" && { message }),
      });
    }
  }
  const place = typeof head.place === "string" ? relative(head.place) : ".";
  return { tests, gaps: finished && !damaged ? [] : [`${runner} did not finish in ${place}`] };
}
