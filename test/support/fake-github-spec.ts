import { createHash, randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { TOOLS } from "./tools.js";

const fromTools = createRequire(join(TOOLS, "openapi/"));
const toolFile = (path) => join(TOOLS, "openapi/node_modules/@octokit", path);

const at = (document, ref) =>
  ref
    .split("/")
    .slice(1)
    .reduce((node, key) => node[key], document);

/** The named operations and what they refer to, with OpenAPI's `nullable` put as JSON Schema has it. */
function prune(ids) {
  const whole = JSON.parse(readFileSync(toolFile("openapi/generated/api.github.com.json"), "utf8"));
  const pruned = { operations: {}, components: {} };
  const copy = (node) => {
    if (Array.isArray(node)) return node.map(copy);
    if (!node || typeof node !== "object") return node;
    if (typeof node.$ref === "string") {
      const [, , kind, name] = node.$ref.split("/");
      const kept = (pruned.components[kind] ??= {});
      if (!(name in kept)) Object.assign((kept[name] = {}), copy(at(whole, node.$ref)));
    }
    const entries = Object.entries(node).filter(([key]) => !/^(examples?|nullable|x-.*)$/.test(key));
    const plain = Object.fromEntries(entries.map(([key, value]) => [key, copy(value)]));
    return node.nullable === true ? { anyOf: [plain, { type: "null" }] } : plain;
  };
  for (const [path, methods] of Object.entries(whole.paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      if (ids.includes(operation.operationId))
        pruned.operations[operation.operationId] = { path, method: method.toUpperCase(), ...copy(operation) };
    }
  }
  return pruned;
}

function cached(ids) {
  const version = readFileSync(join(TOOLS, "openapi/installed"), "utf8");
  const key = createHash("sha256").update(`${version}${ids}${prune}`).digest("hex").slice(0, 16);
  const file = join(tmpdir(), `jidoka-github-openapi-${key}.json`);
  if (!existsSync(file)) {
    const draft = `${file}.${randomUUID()}`;
    writeFileSync(draft, JSON.stringify(prune(ids)));
    renameSync(draft, file);
  }
  return JSON.parse(readFileSync(file, "utf8"));
}

const BLANKS = { "date-time": "2020-01-01T00:00:00Z", uri: "https://github.invalid/", email: "a@example.invalid" };

/** GitHub's own description of these operations: it routes requests, and judges them and their replies. */
export function describeApi(ids) {
  const document = cached(ids);
  const resolve = (node) => (node?.$ref ? resolve(at(document, node.$ref)) : node);
  const ajv = addFormats(new Ajv({ strict: false, logger: false, inlineRefs: false, validateSchema: false }));
  ajv.addSchema({ $id: "github", components: document.components });
  const validators = new Map();
  const faultsIn = (schema, value, what) => {
    if (!validators.has(schema))
      validators.set(schema, ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"github#/'))));
    const validate = validators.get(schema);
    return validate(value) ? [] : [`${what}: ${ajv.errorsText(validate.errors).slice(0, 600)}`];
  };

  /** The value, with blanks for the required fields that it leaves out. What it does hold is never changed. */
  function complete(given, value) {
    const schema = resolve(given);
    const choices = (schema.anyOf ?? schema.oneOf)?.map(resolve);
    if (value === null || (value === undefined && choices?.some(({ type }) => type === "null"))) return null;
    if (choices) {
      const filled = choices.map((choice) => complete(choice, value));
      return filled.find((each, index) => faultsIn(choices[index], each, "").length === 0) ?? filled[0];
    }
    if (schema.allOf) return schema.allOf.reduce((filled, part) => complete(part, filled), value);
    if (schema.type === "array") return (value ?? []).map((item) => complete(schema.items, item));
    if (schema.type === "object" && typeof (value ?? {}) === "object") {
      const keys = new Set([...(schema.required ?? []), ...Object.keys(value ?? {})]);
      const known = (key) => schema.properties?.[key];
      return Object.fromEntries(
        [...keys].map((key) => [key, known(key) ? complete(known(key), value?.[key]) : value?.[key]]),
      );
    }
    const blank = { integer: 1, number: 1, boolean: false }[schema.type] ?? BLANKS[schema.format] ?? "blank";
    return value ?? schema.enum?.[0] ?? blank;
  }

  const routes = Object.entries(document.operations)
    .map(([id, operation]) => ({
      id,
      ...operation,
      pattern: new RegExp(`^${operation.path.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`),
    }))
    .sort((a, b) => a.path.split("{").length - b.path.split("{").length);
  const bodySchema = (holder) => resolve(holder)?.content?.["application/json"]?.schema;

  return {
    /** The operation that a request is for, its parameters, and what is wrong with it. */
    read(method, path, search, body) {
      const route = routes.find((each) => each.method === method && each.pattern.test(path));
      if (!route) return { faults: [`${method} ${path} is no operation of the fake`] };
      const inPath = Object.entries(route.pattern.exec(path).groups ?? {});
      const given = [...inPath.map(([name, text]) => [name, decodeURIComponent(text)]), ...search];
      const [parameters, faults] = [{}, []];
      for (const [name, text] of given) {
        const described = route.parameters?.map(resolve).find((each) => each.name === name);
        parameters[name] = described?.schema.type === "integer" ? Number(text) : text;
        faults.push(...(described ? faultsIn(described.schema, parameters[name], name) : [`unknown ${name}`]));
      }
      const schema = bodySchema(route.requestBody);
      if (schema && (body || route.requestBody.required)) faults.push(...faultsIn(schema, body, "body"));
      const fields = resolve(schema?.anyOf?.[0] ?? schema)?.properties;
      const unknown = Object.keys(body ?? {}).filter((key) => !fields?.[key]);
      faults.push(...unknown.map((key) => `unknown field ${key}`));
      return { route, parameters, faults: faults.map((fault) => `${route.id} request: ${fault}`) };
    },
    /** A reply in full, and what is wrong with it. */
    reply(route, status, value) {
      if (!route.responses[status]) return { value, faults: [`${route.id} never answers ${status}`] };
      const schema = bodySchema(route.responses[status]);
      if (!schema) return { value, faults: [] };
      const full = JSON.parse(JSON.stringify(complete(schema, value)));
      return { value: full, faults: faultsIn(schema, full, `${route.id} reply`) };
    },
  };
}

let graphqlSchema;

/** Runs a query against GitHub's own GraphQL schema, which judges both it and the answer. */
export function answerGraphql({ query, variables }, rootValue) {
  const { buildClientSchema, graphqlSync } = fromTools("graphql");
  if (!graphqlSchema) {
    const described = JSON.parse(readFileSync(toolFile("graphql-schema/schema.json"), "utf8"));
    graphqlSchema = buildClientSchema(described.data ?? described, { assumeValid: true });
  }
  return graphqlSync({ schema: graphqlSchema, source: query, variableValues: variables, rootValue });
}
