import type { JsonSchema } from "./envelope-text.js";

/** A schema in TypeScript's notation, which takes a third of JSON Schema's tokens. */
export function notation(schema: JsonSchema | boolean | undefined): string {
  if (typeof schema !== "object") return "unknown";
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.map(notation).join(" | ");
  if (schema.enum) return schema.enum.map((each) => JSON.stringify(each)).join(" | ");
  if (schema.const !== undefined) return JSON.stringify(schema.const);
  if (schema.type === "array") {
    const item = Array.isArray(schema.items) ? "unknown" : notation(schema.items);
    return /^\w+$/.test(item) ? `${item}[]` : `Array<${item}>`;
  }
  if (schema.type !== "object") return [schema.type ?? "unknown"].flat().join(" | ");
  if (!schema.properties) return `Record<string, ${notation(schema.additionalProperties)}>`;
  const fields = Object.entries(schema.properties).map(([name, field]) => {
    const remark = typeof field === "object" && field.description ? ` /* ${field.description} */` : "";
    return `"${name}"${schema.required?.includes(name) ? "" : "?"}: ${notation(field)}${remark}`;
  });
  return `{ ${fields.join(", ")} }`;
}
