import { stripVTControlCharacters } from "node:util";
import { parseCargo } from "./cargo.js";
import { parseGo } from "./go.js";
import { parseJsonLines } from "./json-lines.js";
import { DEEPEST_TEST, REPORT_BYTES, type TestReport } from "./report.js";

/** Each line or tag becomes objects, so it is their number that decides how much memory a report takes. */
const MOST_PIECES = 1_000_000;

const OWN_FORMATS = { go: parseGo, cargo: parseCargo, lines: parseJsonLines };

/** `standard` is JUnit XML or TAP, and `jvm` is the XML of Maven and Gradle. */
export type Format = keyof typeof OWN_FORMATS | "standard" | "jvm" | "tap";

function countOf(text: string, sign: string): number {
  let count = 0;
  for (let at = text.indexOf(sign); at !== -1; at = text.indexOf(sign, at + 1)) count++;
  return count;
}

/** Parses the reports of one check, which share its limits. Throws on one that passes them, or that is damaged. */
export function reportParser(relative: (path: string) => string) {
  let [pieces, characters] = [0, 0];

  async function parse(format: Format, text: string, name: string): Promise<TestReport> {
    const xml = format === "jvm" || (format === "standard" && (name.endsWith(".xml") || /^\s*</.test(text)));
    pieces += countOf(text, xml ? "<" : "\n");
    if (pieces > MOST_PIECES) throw new Error("a check's reports may hold a million lines or XML tags in all");
    if (xml) return (await import("./junit.js")).parseJunit(text, name, format === "jvm" ? "jvm" : "junit");
    if (format === "standard" || format === "tap") return (await import("./tap.js")).parseTap(text, name);
    return OWN_FORMATS[format as keyof typeof OWN_FORMATS](stripVTControlCharacters(text), relative);
  }

  return async (format: Format, text: string, name: string): Promise<TestReport> => {
    const report = await parse(format, text, name);
    // A suite's name is written once and belongs to each of its tests, so a small report can stand for a vast one.
    for (const { file = "", path, message = "" } of report.tests) {
      if (path.length > DEEPEST_TEST) throw new Error(`its tests are nested more than ${DEEPEST_TEST} deep`);
      characters += path.reduce((sum, part) => sum + part.length, file.length + message.length);
    }
    if (characters > REPORT_BYTES) throw new Error(`its tests' names and messages pass ${REPORT_BYTES >> 20} MB`);
    return report;
  };
}
