import { stripVTControlCharacters } from "node:util";

/** One error of a compiler, type checker or linter. */
export interface Diagnostic {
  path: string;
  line?: number;
  message: string;
}

const PATH = String.raw`(?<path>[^\s:()"']+(?: [^\s:()"']+){0,3}\.\w+)`;
const ONE_LINE = [
  // tsc; then gcc, mypy, Ruff, flake8, go vet, javac and `tsc --pretty`; then Maven; then Prettier and Black.
  String.raw`${PATH}\((?<line>\d+),\d+\): (?<message>.+)`,
  String.raw`${PATH}:(?<line>\d+)(?::\d+)?(?::| -) (?<message>.+)`,
  String.raw`\[ERROR\] ${PATH}:\[(?<line>\d+),\d+\] (?<message>.+)`,
  String.raw`(?<message>\[warn\]|would reformat|Would reformat:) ${PATH}$`,
].map((pattern) => new RegExp(`^${pattern}`));
const FILE_HEADING = new RegExp(`^${PATH}$`);
// ESLint lists errors under the file's name. rustc, Clippy and Ruff point at the place below the message.
const UNDER_HEADING = /^\s+(?<line>\d+):\d+\s+(?<message>(?:error|warning)\s.+)/;
const ARROW = new RegExp(String.raw`^\s*--> ${PATH}:(?<line>\d+)`);
const LONGEST_LINE = 1000;

/** The lines of an output without colour, or the prefix that Turbo and pnpm put before a package's lines. */
const linesOf = (output: string): string[] =>
  stripVTControlCharacters(output)
    .split(/\r?\n/)
    .map((line) => line.slice(0, LONGEST_LINE).replace(/^[\w@/-]+[: ](?:lint|build|test|check|type)[\w:-]*: /, ""));

/** Finds the errors in a check's output. Warnings count only where there is nothing worse. */
export function diagnosticsIn(output: string): Diagnostic[] {
  const found: Diagnostic[] = [];
  let [heading, previous] = ["", ""];
  for (const text of linesOf(output)) {
    const patterns = [...ONE_LINE, ARROW, ...(heading ? [UNDER_HEADING] : [])];
    const groups = patterns.find((pattern) => pattern.test(text))?.exec(text)?.groups;
    if (groups) {
      const { path = heading, line, message = previous } = groups;
      const words = /^\[warn\]|^would reformat/i.test(message)
        ? "is not formatted"
        : message.replace(/\s+/g, " ").trim();
      found.push({ path: path.replace(/^\.\//, ""), ...(line && { line: Number(line) }), message: words });
    } else if (FILE_HEADING.test(text)) heading = text;
    previous = text;
  }
  const faults = found.filter(({ message }) => !/^(note|help)\b/.test(message));
  const errors = faults.filter(({ message }) => !/^warning\b/.test(message));
  return errors.length > 0 ? errors : faults;
}

/** A text without what differs between two runs of one failure: places, times, addresses and temporary paths. */
export const steady = (text: string): string =>
  text
    .replace(/(?:\/private|\/var)?\/(?:tmp|folders)\/[^\s"':)]+/g, "TMP")
    .replace(/\b\d{4}-\d\d-\d\d(?:T|\b)|\b\d\d?[:_]\d\d[:_]\d\d(?:[._]\d+)?Z?/g, "")
    .replace(/\b0x[\da-f]+|\b[\da-f]{8}-[\da-f-]{27}\b|\b\d{9,}\b/gi, "N")
    .replace(/\b\d+(?:\.\d+)?\s?(?:[mµn]?s|secs?|seconds?|min)\b/g, "T")
    .replace(/(?::\d+)+\b|[([]\d+,\d+[)\]]|^[\s>]*\d+ +\||\b(?:line|pid|process|seed)[ =:]+\d+/gi, "")
    .replace(/\b\d+ (?=pass|tests?\b|examples?\b|runs?\b|assertions?\b|(?:source )?files?\b)/g, "")
    .replace(/\s+/g, " ")
    .trim();

const TROUBLE = /error|fail|fatal|panic|exception|not ok|expected|✖|✗/i;
const TOTAL = /\d+ (?:previous )?(?:errors?|problems?|warnings?)\b/i;
const PASSING = /^(?:ok\b|pass|[✓✔])/i;

/** What tells one failure from another in an output of no known form: its lines that speak of trouble, or else all. */
export function symptomsIn(output: string): string[] {
  const lines = [...new Set(linesOf(output).map(steady))].filter((line) => line && !PASSING.test(line));
  const trouble = lines.filter((line) => TROUBLE.test(line));
  return (trouble.length > 0 ? trouble : lines).sort();
}

/** Whether an output speaks of trouble that an earlier one did not. Totals change whenever an error is mended. */
export function hasNewTrouble(output: string, earlier: string): boolean {
  const known = new Set(symptomsIn(earlier));
  return symptomsIn(output).some((line) => TROUBLE.test(line) && !known.has(line) && !TOTAL.test(line));
}
