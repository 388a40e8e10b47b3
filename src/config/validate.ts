import * as z from "zod";
import { record, string, valueAt } from "../core/json.js";

export type Path = PropertyKey[];

export interface Problem {
  path: Path;
  message: string;
  /** The last step of its path is no key of the schema. */
  unknown?: boolean;
}

/** The keys that the schema allows in the mapping at `path`. */
export function keysAt(schema: z.ZodType, path: Path): string[] {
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

export function problemsOf(issue: z.core.$ZodIssue, above: Path = []): Problem[] {
  const path = [...above, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => ({ path: [...path, key], message: `unknown key "${key}".`, unknown: true }));
  }
  if (issue.code === "invalid_union") {
    // The choice that got furthest is the one that the person meant.
    const inner = issue.errors.flat().filter((each) => each.path.length > 0 || each.code === "unrecognized_keys");
    if (inner.length > 0) return inner.flatMap((each) => problemsOf(each, path));
  }
  const message = issue.code === "invalid_key" ? (issue.issues[0]?.message ?? issue.message) : issue.message;
  return [{ path, message: message.replace(/^Invalid input: /, "").replace(/, received undefined$/, " (missing)") }];
}

/** Reads a text as a number wherever the schema wants one. */
export function withNumbersRead<T>(data: unknown, schema: z.ZodType<T>) {
  const first = schema.safeParse(data);
  if (first.success) return first;
  for (const issue of first.error.issues) {
    if (issue.code !== "invalid_type" || issue.expected !== "number") continue;
    const [owner, key = ""] = [record(valueAt(data, issue.path.slice(0, -1))), issue.path.at(-1)?.toString()];
    const typed = string(owner[key]).trim();
    if (typed && Number.isFinite(Number(typed))) owner[key] = Number(typed);
  }
  return schema.safeParse(data);
}
