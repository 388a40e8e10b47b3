import { closest } from "fastest-levenshtein";
import { type Document, isMap, isNode, isScalar, Lexer, LineCounter, parseDocument, visit } from "yaml";
import type * as z from "zod";
import { type JidokaError, messageOf } from "../core/errors.js";
import { headline } from "../core/text.js";
import { badFile, typedText } from "./typed-text.js";
import { keysAt, type Path, type Problem, problemsOf, withNumbersRead } from "./validate.js";

/** Words, signs and spaces. A long prompt is one. */
const MOST_TOKENS = 50_000;
const MOST_ALIASES = 100;
const PROBLEMS_SHOWN = 20;
const TOO_DEEP = "nested too deeply.";

export interface ParsedFile<T> {
  value: T;
  /** An error that points at the line of a key. */
  fault(path: Path, message: string): JidokaError;
}

export const suggest = (word: string, known: string[]): string =>
  known.length > 0 ? ` Did you mean "${closest(word.slice(0, 100).toLowerCase(), known)}"?` : "";

function offsetOf(document: Document, path: Path): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const named = isMap(parent) && parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key;
  return (isNode(named) ? named.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}

/** What would make the parser's work grow faster than the text. */
function excessIn(text: string): string | undefined {
  // Any shorter text is within both limits, and an ordinary config is then read only once.
  if (text.length < MOST_TOKENS / 3 && text.split("*").length <= MOST_ALIASES) return undefined;
  const tokens = [...new Lexer().lex(text)];
  if (tokens.length > MOST_TOKENS) return `more than the limit of ${MOST_TOKENS} words and signs.`;
  const aliases = tokens.filter((token) => /^\*\S/.test(token));
  return aliases.length > MOST_ALIASES ? `more than the limit of ${MOST_ALIASES} aliases.` : undefined;
}

/** Parses one YAML file. Every fault is reported with its file and line. */
export function parseConfigFile<T>(
  file: string,
  source: string,
  schemaOf: (keys?: string[]) => z.ZodType<T>,
): ParsedFile<T> {
  const invalid = (lines: string[]) => badFile(file, lines);
  const reading = <Result>(step: () => Result): Result => {
    try {
      return step();
    } catch (error) {
      throw invalid([`${file}: ${error instanceof RangeError ? TOO_DEEP : headline(messageOf(error), 300)}`]);
    }
  };
  const lineCounter = new LineCounter();
  // Text that is pasted from a web page has no-break spaces, which neither YAML nor a shell takes for spaces.
  const text = typedText(file, source).replace(/[\u00a0\u202f]/g, " ");
  const excess = reading(() => excessIn(text));
  if (excess) throw invalid([`${file}: ${excess}`]);
  const document = reading(() =>
    parseDocument(text, { lineCounter, prettyErrors: false, logLevel: "error", merge: true }),
  );
  const at = (offset: number) => `${file}:${lineCounter.linePos(offset).line}`;
  const [broken] = document.errors;
  if (broken)
    throw invalid([
      `${at(broken.pos[0])}: ${broken.code === "RESOURCE_EXHAUSTION" ? TOO_DEEP : headline(broken.message, 300)}`,
    ]);

  const describe = ({ path, message, unknown }: Problem) => {
    const hint = unknown ? suggest(String(path.at(-1)), keysAt(schemaOf(), path.slice(0, -1))) : "";
    const where = path.length > 0 ? `${headline(path.join("."), 200)}: ` : "";
    return `${at(offsetOf(document, path))}: ${where}${headline(message, 500)}${hint}`;
  };
  const data = reading((): unknown => {
    visit(document, {
      // A key with nothing after it is a section that was emptied or commented out.
      Pair: (_, { value }) => (isScalar(value) && value.value === null ? visit.REMOVE : undefined),
      // As numbers, 3.10 and 007 would lose their zeros. Only the schema knows where a number is meant.
      Scalar(_, node) {
        if (typeof node.value === "number" && node.source !== String(node.value)) node.value = node.source;
      },
    });
    return document.toJS() ?? {};
  });
  const parsed = withNumbersRead(data, schemaOf(Object.keys(Object(data))));
  if (!parsed.success) {
    const problems = parsed.error.issues.flatMap((issue) => problemsOf(issue));
    const rest = problems.length > PROBLEMS_SHOWN ? [`… and ${problems.length - PROBLEMS_SHOWN} more`] : [];
    throw invalid([...problems.slice(0, PROBLEMS_SHOWN).map(describe), ...rest]);
  }
  return { value: parsed.data, fault: (path, message) => invalid([describe({ path, message })]) };
}
