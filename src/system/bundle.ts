import { Console } from "node:console";
import { SourceMap, type SourceMapPayload } from "node:module";
import { compileFunction } from "node:vm";
import { messageOf } from "../core/errors.js";
import { digest } from "../core/hash.js";
import { requireDependency } from "./package.js";

/** A CommonJS module with its imports inside it. */
export interface Bundle {
  code: string;
  /** Its source map, as JSON. */
  map: string;
}

/** By the file name that stack traces show. */
const sourceMaps = new Map<string, string>();

/** Turns a line and column of a bundle, both from 0, into `file:line` of its sources. */
export function locator(map: string): (line: number, column: number) => string | undefined {
  const parsed = new SourceMap(JSON.parse(map) as SourceMapPayload);
  return (line, column) => {
    const entry = parsed.findEntry(line, column);
    return "originalSource" in entry ? `${entry.originalSource}:${entry.originalLine + 1}` : undefined;
  };
}

/** Runs a bundle in this process and gives its exports. It logs to stderr, since stdout is for results. */
export function evaluate({ code, map }: Bundle, modules: Record<string, unknown>): Record<string, unknown> {
  const filename = `bundle-${digest([code, map])}`;
  sourceMaps.set(filename, map);
  const module = { exports: {} };
  const require = (name: string): unknown => modules[name] ?? requireDependency(name);
  const run = compileFunction(code, ["module", "exports", "require", "console"], { filename });
  run(module, module.exports, require, new Console(process.stderr));
  return module.exports;
}

/** An error's message, after the file and line of the bundled source that raised it, if one did. */
export function placedMessage(error: unknown): string {
  const frames = (error instanceof Error ? (error.stack ?? "") : "").matchAll(/(bundle-[0-9a-f]+):(\d+):(\d+)/g);
  for (const [, filename = "", line, column] of frames) {
    const map = sourceMaps.get(filename);
    const place = map && locator(map)(Number(line) - 1, Number(column) - 1);
    if (place && !place.includes("node_modules/")) return `${place}: ${messageOf(error)}`;
  }
  return messageOf(error);
}
