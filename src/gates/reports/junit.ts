import { Parser } from "htmlparser2";
import { DEEPEST_TEST, gap, type TestReport, type TestResult } from "./report.js";

type Runner = "jvm" | "junit";

interface Element {
  name: string;
  attributes: Record<string, string | undefined>;
  /** Where its opening tag ends. */
  at: number;
  /** The names of the suites around what it holds. Absent where no test can stand. */
  suites: string[] | undefined;
  text: string[];
  /** Only a test keeps them. */
  children: Element[];
}

/** What JUnit and Gradle call the failure of a whole class. */
const CLASS_FAILURES = new Set(["initializationError", "classMethod", "executionError"]);
const FAULTS = ["failure", "error"];
const MOST_ATTRIBUTES = 1000;

const valueOf = ({ attributes }: Pick<Element, "attributes">, name: string) => attributes[name]?.trim() ?? "";

function resultOf(element: Element, suites: string[], runner: Runner): TestResult {
  const child = (name: string) => element.children.find((each) => each.name === name);
  const fault = FAULTS.map(child).find(Boolean);
  const className = valueOf(element, "classname");
  const file = valueOf(element, "file");
  const title = valueOf(element, "name").replace(/\(\)$/, "");
  const name = runner === "jvm" && (title === className || CLASS_FAILURES.has(title)) ? "" : title;
  const skipped = child("skipped") || /^(notrun|disabled|skipped)$/.test(valueOf(element, "status"));
  return {
    runner,
    ...(file && { file }),
    path: [...(runner === "jvm" ? [] : suites.slice(1)), className || (suites[0] ?? ""), name].filter(Boolean),
    status: fault ? "failed" : skipped ? "skipped" : "passed",
    ...(fault && { message: fault.text.join("").trim() || valueOf(fault, "message") }),
  };
}

/** Reads it as a stream, so that only the results take memory. Entities that a report defines stay as they are. */
export function parseJunit(xml: string, name: string, runner: Runner): TestReport {
  const tests: TestResult[] = [];
  const open: Element[] = [];
  const around = () => (open.length > 0 ? open.at(-1)?.suites : []);
  let [begun, damaged] = [false, !xml.trimEnd().endsWith(">")];
  let attributesSeen = 0;
  const parser: Parser = new Parser(
    {
      onattribute() {
        if (++attributesSeen > MOST_ATTRIBUTES) throw new Error(`a tag has more than ${MOST_ATTRIBUTES} attributes`);
      },
      onopentag(tag, attributes) {
        if (open.length > 2 * DEEPEST_TEST) throw new Error(`its tests are nested more than ${DEEPEST_TEST} deep`);
        const outer = tag === "testsuite" || tag === "testsuites" ? around() : undefined;
        const suites = outer && tag === "testsuite" ? [...outer, valueOf({ attributes }, "name")] : outer;
        const element = { name: tag, attributes, at: parser.endIndex, suites, text: [], children: [] };
        if (open.at(-1)?.name === "testcase") open.at(-1)?.children.push(element);
        open.push(element);
        [begun, attributesSeen] = [true, 0];
      },
      ontext(text) {
        if (FAULTS.includes(open.at(-1)?.name ?? "")) open.at(-1)?.text.push(text);
      },
      onclosetag(_, implied) {
        const element = open.pop();
        const suites = around();
        // Only a tag that closes itself may do without a closing tag.
        damaged ||= implied && element?.at !== parser.endIndex;
        if (element?.name === "testcase" && suites) tests.push(resultOf(element, suites, runner));
      },
    },
    { xmlMode: true },
  );
  parser.write(xml);
  return begun && !damaged && open.length === 0 ? { tests, gaps: [] } : gap(`${name} is cut short or is not XML`);
}
