import type { Adapters } from "./execution.js";

const NAMES = ["implementer", "checker", "reviewer"] as const;

/**
 * An adapter's contract gives it the user's logins and paths, so it runs outside the sandbox unless they say otherwise.
 * The exception is a checker behind jidoka's own builder: it would run that builder's code with no wall round it.
 */
export const isConfined = ({ sandboxed, implementer }: Adapters, name: (typeof NAMES)[number]): boolean =>
  sandboxed ?? (name === "checker" && !implementer);

export const unconfined = (adapters: Adapters = {}): string[] =>
  NAMES.filter((name) => adapters[name] && !isConfined(adapters, name));
