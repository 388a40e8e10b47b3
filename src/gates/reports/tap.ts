import { Parser, type Result } from "tap-parser";
import { addUp, type TestReport, type TestResult } from "./report.js";

function parseDocument(text: string, name: string): TestReport {
  const tests: TestResult[] = [];
  const listen = (parser: Parser, suites: string[]): void => {
    parser.on("child", (child: Parser) => listen(child, [...suites, child.name]));
    parser.on("assert", ({ ok, skip, todo, name: title, id, diag }: Result) => {
      const status = skip || todo ? "skipped" : ok ? "passed" : "failed";
      const message = status === "failed" && diag && { message: JSON.stringify(diag, null, 1) };
      tests.push({ runner: "tap", path: [...suites, title || `test ${id}`], status, ...message });
    });
  };
  const parser = new Parser();
  listen(parser, []);
  parser.end(text);
  const { planStart, planEnd, count, bailedOut, syntheticPlan } = parser;
  const finished = !bailedOut && !syntheticPlan && planStart !== -1 && count === planEnd - planStart + 1;
  return { tests, gaps: finished ? [] : [`the TAP in ${name} ends before its plan is met`] };
}

const holdsTap = (text: string): boolean => /^(?:(?:not )?ok\b|1\.\.\d)/m.test(text);

/** Reads one TAP document, or several in a row. */
export function parseTap(text: string, name: string): TestReport {
  const documents = text.replaceAll("\r\n", "\n").split(/^(?=TAP version \d)/m);
  const chosen = documents.filter((each) => holdsTap(each) || each.startsWith("TAP version"));
  return addUp((chosen.length > 0 ? chosen : [text]).map((each) => parseDocument(`${each}\n`, name)));
}
