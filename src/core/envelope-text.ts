import * as z from "zod";
import type { Envelope, EnvelopeSchema } from "./envelopes.js";
import { messageOf } from "./errors.js";
import { valueAt } from "./json.js";
import { clip } from "./text.js";

const ENVELOPE_LIMIT = 1 << 20;
const NESTING_LIMIT = 64;
const MOST_VALUES = 100_000;
const FAULTS_SHOWN = 20;

export type Reading<E> = { envelope: E } | { problem: string };

function isEscaped(text: string, quote: number): boolean {
  let before = quote - 1;
  while (text[before] === "\\") before--;
  return (quote - before) % 2 === 0;
}

/** The object that ends a text, found by walking back from its closing brace. */
function closingObject(message: string): string | undefined {
  const trimmed = message.slice(-ENVELOPE_LIMIT).trimEnd();
  const end = trimmed.lastIndexOf("}");
  if (end === -1 || !/^\s*(`+|~+)?$/.test(trimmed.slice(end + 1))) return undefined;
  let depth = 0;
  let quoted = false;
  for (let at = end; at >= 0 && depth <= NESTING_LIMIT; at--) {
    const character = trimmed[at];
    if (character === '"' && !isEscaped(trimmed, at)) quoted = !quoted;
    else if (quoted) continue;
    else if (character === "}" || character === "]") depth++;
    else if ((character === "{" || character === "[") && --depth === 0) return trimmed.slice(at, end + 1);
  }
  return undefined;
}

/** Models often write null for a field that they mean to leave out. */
function dropNullsThatMeanAbsent(value: unknown, issues: z.core.$ZodIssue[]): void {
  for (const { path } of issues) {
    const owner = valueAt(value, path.slice(0, -1));
    const key = path.at(-1);
    if (typeof key === "string" && Object(owner)[key] === null) Reflect.deleteProperty(Object(owner), key);
  }
}

/** Reads the envelope that ends an agent's final message, or says what is wrong in words for the agent. */
export function readEnvelope<E extends Envelope>(message: string, schema: EnvelopeSchema<E>): Reading<E> {
  const text = closingObject(message);
  if (text === undefined)
    return {
      problem: `The message does not end with a JSON object (of at most 1 MB, nested at most ${NESTING_LIMIT} deep).`,
    };
  let value: unknown;
  let values = 0;
  try {
    value = JSON.parse(text, (_, each: unknown) => (values++, each));
  } catch (error) {
    return { problem: `The closing object is not valid JSON: ${messageOf(error)}` };
  }
  if (values > MOST_VALUES) return { problem: `The closing object holds more than ${MOST_VALUES} values.` };
  const first = schema.safeParse(value);
  if (first.success) return { envelope: first.data };
  dropNullsThatMeanAbsent(value, first.error.issues);
  const second = schema.safeParse(value);
  if (second.success) return { envelope: second.data };
  return { problem: clip(z.prettifyError({ issues: second.error.issues.slice(0, FAULTS_SHOWN) }), 4000) };
}

export type JsonSchema = z.core.JSONSchema.JSONSchema;

const jsonSchemas = new WeakMap<EnvelopeSchema, JsonSchema>();

export function jsonSchemaOf(schema: EnvelopeSchema): JsonSchema {
  const known = jsonSchemas.get(schema) ?? z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  jsonSchemas.set(schema, known);
  return known;
}
