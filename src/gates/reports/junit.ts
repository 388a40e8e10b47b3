import { XMLParser, XMLValidator } from "fast-xml-parser";
import { gap, type TestReport, type TestResult } from "./report.js";

interface Element {
  [name: string]: Element[] | string | undefined;
}

const parser = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: "@",
  alwaysCreateTextNode: true,
  parseTagValue: false,
  htmlEntities: true,
  isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
  stopNodes: ["*.system-out", "*.system-err", "*.properties"],
});

/** What JUnit and Gradle call the failure of a whole class. */
const CLASS_FAILURES = new Set(["initializationError", "classMethod", "executionError"]);

const children = (element: Element, name: string): Element[] => {
  const value = element[name];
  return Array.isArray(value) ? value : [];
};

const textOf = (element: Element, name: string): string => {
  const value = element[name];
  return typeof value === "string" ? value : "";
};

function resultOf(element: Element, suites: string[], runner: string): TestResult {
  const [fault] = [...children(element, "failure"), ...children(element, "error")];
  const className = textOf(element, "@classname");
  const file = textOf(element, "@file");
  const title = textOf(element, "@name").replace(/\(\)$/, "");
  const name = runner === "jvm" && (title === className || CLASS_FAILURES.has(title)) ? "" : title;
  const skipped = element.skipped !== undefined || /^(notrun|disabled|skipped)$/.test(textOf(element, "@status"));
  return {
    runner,
    ...(file && { file }),
    path: [...(runner === "jvm" ? [] : suites.slice(1)), className || (suites[0] ?? ""), name].filter(Boolean),
    status: fault ? "failed" : skipped ? "skipped" : "passed",
    ...(fault && { message: textOf(fault, "#text") || textOf(fault, "@message") }),
  };
}

const testsIn = (element: Element, suites: string[], runner: string): TestResult[] => [
  ...children(element, "testcase").map((each) => resultOf(each, suites, runner)),
  ...children(element, "testsuites").flatMap((each) => testsIn(each, suites, runner)),
  ...children(element, "testsuite").flatMap((each) => testsIn(each, [...suites, textOf(each, "@name")], runner)),
];

export function parseJunit(xml: string, name: string, runner: "jvm" | "junit"): TestReport {
  if (XMLValidator.validate(xml) !== true) return gap(`${name} is cut short or is not XML`);
  return { tests: testsIn(parser.parse(xml), [], runner), gaps: [] };
}
