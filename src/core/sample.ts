import RandExp from "randexp";
import type { JsonSchema } from "./envelope-text.js";

type Node = JsonSchema | boolean | undefined;

const DEPTH_LIMIT = 12;
const HAPPY = /^(success|pass(ed)?|approved?|accept(ed)?|ok|yes|done|met)$/i;
const UNHAPPY = /^(needs?|requires?|not?)(?![a-z])|[bB]lock|[fF]ail|[eE]rror|[rR]efut|[rR]eject|[mM]issing|[bB]reak/;

const FORMATS: Record<string, string> = {
  "date-time": "2000-01-01T00:00:00Z",
  date: "2000-01-01",
  duration: "PT1S",
  email: "stand-in@example.com",
  uri: "https://example.com/",
  uuid: "00000000-0000-4000-8000-000000000000",
};

function text({ format, pattern, allOf, minLength = 0, maxLength }: JsonSchema, name: string): string {
  const known = FORMATS[format ?? ""];
  const shape = pattern ?? allOf?.[0]?.pattern;
  if (known) return known;
  if (!shape) return `stand-in ${name}`.padEnd(minLength, ".").slice(0, maxLength);
  const generator = new RandExp(shape);
  // One repetition where there is a choice, and the second character of a range, which is seldom a space.
  generator.randInt = (least, most) => Math.min(Math.max(least, 1), most);
  return generator.gen().padEnd(minLength, "x");
}

function number(schema: JsonSchema): number {
  const { minimum, maximum, exclusiveMinimum: above, exclusiveMaximum: below, multipleOf } = schema;
  const step = multipleOf ?? (schema.type === "integer" ? 1 : undefined);
  const [low, high] = [typeof above === "number" ? above : minimum, typeof below === "number" ? below : maximum];
  const fits = (value: number) =>
    value >= (low ?? value) && value <= (high ?? value) && value !== above && value !== below;
  // A score is at its best; zod bounds every integer by the largest safe one, which is no score.
  const best = high !== undefined && high < Number.MAX_SAFE_INTEGER ? [high, high - (step ?? 1)] : [];
  const choices = [...best, 1, low ?? 0, (low ?? 0) + (step ?? 1), ((low ?? 0) + (high ?? 0)) / 2];
  return choices.map((value) => (step ? Math.floor(value / step) * step : value)).find(fits) ?? 0;
}

/**
 * A value of a JSON Schema that reads as "all is well". A sparse one has only what is required; a full one has every
 * field, and an item in every list. `examples` and `default` are used where the schema has them.
 */
export function sampleOf(root: JsonSchema, full = false): unknown {
  const sample = (schema: Node, name: string, depth: number): unknown => {
    if (typeof schema !== "object" || depth > 2 * DEPTH_LIMIT) return `stand-in ${name}`;
    const inner = (node: Node, key = name) => sample(node, key, depth + 1);
    const filled = full && depth < DEPTH_LIMIT;
    const given = [schema.examples?.[0], schema.default, schema.const].find((each) => each !== undefined);
    if (given !== undefined) return given;
    if (schema.$ref) return inner(schema.$ref === "#" ? root : root.$defs?.[schema.$ref.replace("#/$defs/", "")]);
    if (schema.enum) return schema.enum.find((each) => HAPPY.test(String(each))) ?? schema.enum[0];
    const choices = schema.anyOf ?? schema.oneOf;
    if (choices) return inner(depth < DEPTH_LIMIT ? choices[0] : choices.at(-1));
    const [type] = [schema.type].flat();
    if (schema.allOf && !type) return Object.assign({}, ...schema.allOf.map((each) => inner(each)));
    if (type === "null") return null;
    if (type === "boolean") return !UNHAPPY.test(name);
    if (type === "number" || type === "integer") return number(schema);
    if (type === "array") {
      const length = Math.min(schema.minItems ?? Number(filled), schema.maxItems ?? Infinity);
      return (
        schema.prefixItems?.map((each) => inner(each)) ?? Array.from({ length }, () => inner(schema.items as Node))
      );
    }
    if (type !== "object") return text(schema, name);
    const optional = schema.properties ? Object.keys(schema.properties) : [String(inner(schema.propertyNames))];
    const exemplified = optional.filter((key) => Object(schema.properties?.[key]).examples);
    const keys = [...(schema.required ?? []), ...(filled ? optional : exemplified)];
    return Object.fromEntries(
      keys.map((key) => [key, inner(schema.properties?.[key] ?? schema.additionalProperties, key)]),
    );
  };
  return sample(root, "value", 0);
}
