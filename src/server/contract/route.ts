import * as z from "zod";

/** Who may call: anybody, anybody signed in, or an owner. */
export type Access = "public" | "viewer" | "owner";

export interface Route<Input extends z.ZodObject = z.ZodObject, Reply extends z.ZodType = z.ZodType> {
  method: "GET" | "POST" | "DELETE";
  /** Each `:name` in it is a field of `input`. The other fields are the query of a GET, or else the JSON body. */
  path: string;
  summary: string;
  access: Access;
  input: Input;
  reply: Reply;
  /** JSON, unless this says otherwise. */
  mediaType?: string;
}

const routeOf =
  (method: Route["method"], access: Access) =>
  <Shape extends z.ZodRawShape, Reply extends z.ZodType>(path: string, summary: string, shape: Shape, reply: Reply) =>
    ({ method, path, summary, access, input: z.strictObject(shape), reply }) satisfies Route;

export const get = routeOf("GET", "viewer");
export const post = routeOf("POST", "owner");
export const remove = routeOf("DELETE", "owner");

export const done = z.object({});
export const time = z.number().describe("Epoch milliseconds");
export const failure = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

/** A name or an id. SQL text cannot hold a NUL, and a terminal should not meet the other control characters. */
export const word = z
  .string()
  .trim()
  .min(1, "must not be empty")
  .max(4096)
  .regex(/^\P{Cc}*$/u, "must be one line");
export const label = word.max(80);
export const prose = z
  .string()
  .trim()
  .max(100_000)
  .regex(/^[^\0]*$/, "must not hold a NUL");
