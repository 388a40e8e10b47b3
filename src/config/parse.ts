import { closest } from "fastest-levenshtein";
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from "yaml";
import * as z from "zod";
import { JidokaError, messageOf } from "../core/errors.js";

const SIZE_LIMIT = 256 << 10;

type Path = PropertyKey[];

interface Problem {
  path: Path;
  message: string;
}

export interface ParsedFile<T> {
  value: T;
  /** An error that points at the line of a key. */
  fault(path: Path, message: string): JidokaError;
}

export const suggest = (word: string, known: string[]): string =>
  known.length > 0 ? ` Did you mean "${closest(word.toLowerCase(), known)}"?` : "";

/** The keys that the schema allows in the mapping at `path`. */
function keysAt(schema: z.ZodType, path: Path): string[] {
  type Node = z.core.JSONSchema.JSONSchema;
  const choices = (node: Node): Node[] => node.anyOf?.flatMap(choices) ?? [node];
  let nodes = [z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }) as Node];
  for (const key of path) {
    nodes = nodes
      .flatMap(choices)
      .map((node) => node.properties?.[String(key)] ?? node.additionalProperties ?? node.items)
      .filter((node): node is Node => typeof node === "object");
  }
  return nodes.flatMap(choices).flatMap((node) => Object.keys(node.properties ?? {}));
}

function problemsOf(issue: z.core.$ZodIssue, schema: z.ZodType, above: Path = []): Problem[] {
  const path = [...above, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    const known = keysAt(schema, path);
    return issue.keys.map((key) => ({ path: [...path, key], message: `unknown key "${key}".${suggest(key, known)}` }));
  }
  if (issue.code === "invalid_union") {
    // The choice that got furthest is the one that the person meant.
    const inner = issue.errors.flat().filter((each) => each.path.length > 0 || each.code === "unrecognized_keys");
    if (inner.length > 0) return inner.flatMap((each) => problemsOf(each, schema, path));
  }
  const message = issue.code === "invalid_key" ? (issue.issues[0]?.message ?? issue.message) : issue.message;
  return [{ path, message: message.replace(/^Invalid input: /, "").replace(/, received undefined$/, " (missing)") }];
}

function offsetOf(document: Document, path: Path): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const named = isMap(parent) && parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key;
  return (isNode(named) ? named.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}

/** Parses one YAML file. Every fault is reported with its file and line. */
export function parseConfigFile<T>(file: string, source: string, schema: z.ZodType<T>): ParsedFile<T> {
  const invalid = (lines: string[]) =>
    new JidokaError("bad_config", { message: lines.join("\n"), next: `Correct ${file} and try again.` });
  if (source.length > SIZE_LIMIT) throw invalid([`${file}: larger than the limit of 256 kB.`]);
  if (source.includes("\0")) throw invalid([`${file}: not UTF-8 text. Save it as UTF-8.`]);

  const lineCounter = new LineCounter();
  // Text that is pasted from a web page has no-break spaces, which neither YAML nor a shell takes for spaces.
  const text = source.replace(/\r\n?/g, "\n").replace(/[\u00a0\u202f]/g, " ");
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  const at = (offset: number) => `${file}:${lineCounter.linePos(offset).line}`;
  const [broken] = document.errors;
  if (broken) throw invalid([`${at(broken.pos[0])}: ${broken.message}`]);

  const describe = ({ path, message }: Problem) =>
    `${at(offsetOf(document, path))}: ${path.length > 0 ? `${path.join(".")}: ` : ""}${message}`;
  // A key with nothing after it is a section that was emptied or commented out.
  visit(document, { Pair: (_, { value }) => (isScalar(value) && value.value === null ? visit.REMOVE : undefined) });
  let data: unknown;
  try {
    data = document.toJS() ?? {};
  } catch (error) {
    throw invalid([`${file}: ${messageOf(error)}`]);
  }
  const parsed = schema.safeParse(data);
  if (!parsed.success) throw invalid(parsed.error.issues.flatMap((issue) => problemsOf(issue, schema)).map(describe));
  return { value: parsed.data, fault: (path, message) => invalid([describe({ path, message })]) };
}
