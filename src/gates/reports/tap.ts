import { Parser, type Result } from "tap-parser";
import { indentOf, withPlainLineEnds } from "../../core/text.js";
import { addUp, DEEPEST_TEST, type TestReport, type TestResult } from "./report.js";

/**
 * Replaces each YAML block with its number in `blocks`. A block is only ever shown, and parsing one that a test wrote
 * can take any time and memory.
 */
function withoutBlocks(text: string, blocks: string[]): string {
  const kept: string[] = [];
  let open: { indent: string; lines: string[] } | undefined;
  let pointIndent = Infinity;
  for (const line of text.split("\n")) {
    const [indent, words] = [indentOf(line), line.trim()];
    if (open && words === "..." && indent === open.indent.length) {
      kept.push(
        `${open.indent}---`,
        `${open.indent}block: ${blocks.push(open.lines.join("\n")) - 1}`,
        `${open.indent}...`,
      );
      open = undefined;
    } else if (open && (!words || line.startsWith(open.indent))) open.lines.push(line.slice(open.indent.length));
    else if (words === "---") open = indent > pointIndent ? { indent: line.slice(0, indent), lines: [] } : undefined;
    else {
      open = undefined;
      // The parser recurses once for every four spaces.
      if (indent <= 4 * DEEPEST_TEST) kept.push(line);
    }
    if (words && !words.startsWith("#")) pointIndent = /^(not )?ok\b/.test(words) ? indent : Infinity;
  }
  return kept.join("\n");
}

function parseDocument(text: string, name: string): TestReport {
  const blocks: string[] = [];
  const tests: TestResult[] = [];
  const listen = (parser: Parser, suites: string[]): void => {
    parser.on("child", (child: Parser) => listen(child, [...suites, child.name]));
    parser.on("assert", ({ ok, skip, todo, name: title, id, diag }: Result) => {
      const status = skip || todo ? "skipped" : ok ? "passed" : "failed";
      const message = status === "failed" && diag && { message: blocks[Number(diag.block)] };
      tests.push({ runner: "tap", path: [...suites, title || `test ${id}`], status, ...message });
    });
  };
  const parser = new Parser();
  listen(parser, []);
  parser.end(withoutBlocks(text, blocks));
  const { planStart, planEnd, count, bailedOut, syntheticPlan } = parser;
  const finished = !bailedOut && !syntheticPlan && planStart !== -1 && count === planEnd - planStart + 1;
  return { tests, gaps: finished ? [] : [`the TAP in ${name} ends before its plan is met`] };
}

const holdsTap = (text: string): boolean => /^(?:(?:not )?ok\b|1\.\.\d)/m.test(text);

/** Reads one TAP document, or several in a row. */
export function parseTap(text: string, name: string): TestReport {
  // The parser reads nothing past a line with one of these in it, such as a progress bar.
  const plain = withPlainLineEnds(text).replace(/[\u2028\u2029]/g, " ");
  const documents = plain.split(/^(?=TAP version \d)/m);
  const chosen = documents.filter((each) => holdsTap(each) || each.startsWith("TAP version"));
  return addUp((chosen.length > 0 ? chosen : [plain]).map((each) => parseDocument(`${each}\n`, name)));
}
