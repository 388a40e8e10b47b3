import { JidokaError } from "../../core/errors.js";
import { type Json, record } from "../../core/json.js";
import { readText } from "../../system/files.js";

/** Where the user's tools keep their settings. */
export interface User {
  env: NodeJS.ProcessEnv;
  home: string;
}

// A parser is loaded only if there is a file for it.
const PARSERS = {
  ini: async (text: string) => (await import("ini")).default.parse(text),
  toml: async (text: string) => (await import("smol-toml")).parse(text),
  yaml: async (text: string) => (await import("yaml")).parse(text) as unknown,
  xml: async (text: string) =>
    new (await import("fast-xml-parser")).XMLParser({ parseTagValue: false }).parse(text) as unknown,
};

export const textOf = (value: unknown): string | undefined => (typeof value === "string" && value ? value : undefined);
export const listOf = (value: unknown): unknown[] => [value ?? []].flat();

/** Fills in `${NAME}`, Maven's `${env.NAME}` and Yarn's `${NAME:-default}`. */
export const expanded = (text: string, env: NodeJS.ProcessEnv): string =>
  text.replace(/\$\{(?:env\.)?(\w+)\??(?::?-([^}]*))?\}/g, (_, name: string, otherwise = "") => env[name] || otherwise);

/** A settings file; empty if there is none, or if it is not `relevant`. `prepare` turns a dialect into the format. */
export async function readSettings(
  path: string | undefined,
  format: keyof typeof PARSERS,
  relevant: RegExp,
  prepare = (text: string) => text,
): Promise<Json> {
  try {
    const text = prepare((path && readText(path)) ?? "");
    return relevant.test(text) ? record(await PARSERS[format](text)) : {};
  } catch (cause) {
    // A parser's own message quotes the line, which may hold a token.
    throw new JidokaError("registry_settings", {
      message: `${path} cannot be read as ${format.toUpperCase()}, so the registries that it names are unknown.`,
      next: "Mend the file or move it away.",
      cause,
    });
  }
}
