import type { Finding } from "../core/findings.js";

/** What a builder says it did on purpose, with its reasons. It grants nothing: it sends a finding to a person. */
export interface Declarations {
  tests: Record<string, string>;
  paths: Record<string, string>;
}

/** Runners and people join a test's file, suites and name in many ways. */
const words = (name: string) =>
  ` ${name
    .toLowerCase()
    .split(/[^\p{L}\p{N}_]+/u)
    .filter(Boolean)
    .join(" ")}`;

function reasonFor({ gate, path, test }: Finding, { tests, paths }: Declarations): string | undefined {
  if (gate === "protected") return Object.entries(paths).find(([declared]) => declared === path)?.[1];
  if (test === undefined || gate === "checks") return undefined;
  const names = (declared: string) => words(test).endsWith(words(declared)) || words(declared).endsWith(words(test));
  return Object.entries(tests).find(([declared]) => declared === path || names(declared))?.[1];
}

export const markDeclared = (findings: Finding[], declared: Declarations): Finding[] =>
  findings.map((each) => {
    const reason = each.blocking ? reasonFor(each, declared) : undefined;
    return reason === undefined ? each : { ...each, needsWaiver: `The builder declared it: ${reason}` };
  });
