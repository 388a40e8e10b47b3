import * as z from "zod";
import packageJson from "../../package.json" with { type: "json" };
import { failure, type Route } from "./contract/route.js";
import { ROUTES } from "./contract/routes.js";

const schemaOf = (type: z.ZodType, io: "input" | "output") => ({ ...z.toJSONSchema(type, { io }), $schema: undefined });

const content = (schema: object, mediaType = "application/json") => ({ content: { [mediaType]: { schema } } });

function operationOf(operationId: string, { method, path, summary, access, input, reply, mediaType }: Route) {
  const { properties = {}, required = [] } = schemaOf(input, "input");
  const placeOf = (name: string) =>
    path.split("/").includes(`:${name}`) ? "path" : method === "GET" ? "query" : "body";
  const fields = Object.entries(properties);
  const body = {
    type: "object",
    properties: Object.fromEntries(fields.filter(([name]) => placeOf(name) === "body")),
    required: required.filter((name) => placeOf(name) === "body"),
    additionalProperties: false,
  };
  return {
    operationId,
    summary,
    ...(access === "owner" && { description: "For owners only." }),
    security: access === "public" ? [] : [{ token: [] }],
    parameters: fields
      .filter(([name]) => placeOf(name) !== "body")
      .map(([name, schema]) => ({ name, in: placeOf(name), required: required.includes(name), schema })),
    ...(method === "POST" && { requestBody: { required: true, ...content(body) } }),
    responses: {
      200: { description: "Done", ...content(schemaOf(reply, "output"), mediaType) },
      default: { description: "Refused", ...content(schemaOf(failure, "output")) },
    },
  };
}

export function openApiDocument() {
  const paths: Record<string, Record<string, object>> = {};
  for (const [name, route] of Object.entries<Route>(ROUTES))
    (paths[route.path.replace(/:(\w+)/g, "{$1}")] ??= {})[route.method.toLowerCase()] = operationOf(name, route);
  return {
    openapi: "3.1.0",
    info: { title: "jidoka", version: packageJson.version },
    paths,
    components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
  };
}
