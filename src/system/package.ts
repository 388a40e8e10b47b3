import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** Loads one of the package's own run-time dependencies, from source and from the bundle alike. */
export const requireDependency = createRequire(import.meta.url);

let root: string | undefined;

/** The path of a file that ships in the package, such as `assets/x` or `prompts/builder.md`. */
export const packageFile = (...path: string[]): string =>
  join((root ??= dirname(requireDependency.resolve("jidoka/package.json"))), ...path);
