import type { Finding } from "../core/findings.js";

/** What a builder says it did on purpose, with its reasons. It grants nothing: it sends a finding to a person. */
export interface Declarations {
  tests: Record<string, string>;
  paths: Record<string, string>;
}

/** The declared names that end in some words, by the word before those. Numbers are places among the declarations. */
interface Ending {
  first: number;
  /** The first that has no other word. */
  whole?: number;
  longer: Map<string, Ending>;
}

/** Runners and people join a test's file, suites and name in many ways. */
const wordsBackwards = (name: string): string[] => (name.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [""]).reverse();

/** Returns a function that gives the place of the first name that ends in a test's words, or that those end in. */
function nameFinder(names: string[]): (test: string) => number {
  const root: Ending = { first: Infinity, longer: new Map() };
  for (const [place, name] of names.entries()) {
    let ending = root;
    for (const word of wordsBackwards(name)) {
      const next = ending.longer.get(word) ?? { first: place, longer: new Map() };
      ending.longer.set(word, next);
      ending = next;
    }
    ending.whole ??= place;
  }
  return (test) => {
    let [ending, found] = [root, Infinity];
    for (const word of wordsBackwards(test)) {
      const next = ending.longer.get(word);
      if (!next) return found;
      [ending, found] = [next, Math.min(found, next.whole ?? Infinity)];
    }
    return Math.min(found, ending.first);
  };
}

export function markDeclared(findings: Finding[], declared: Declarations): Finding[] {
  const paths = new Map(Object.entries(declared.paths));
  const [names, reasons] = [Object.keys(declared.tests), Object.values(declared.tests)];
  const [byName, byFile] = [nameFinder(names), new Map(names.map((name, place) => [name, place]))];
  const reasonFor = ({ gate, path = "", test }: Finding): string | undefined => {
    if (gate === "protected") return paths.get(path);
    if (test === undefined || gate === "checks") return undefined;
    return reasons[Math.min(byName(test), (path ? byFile.get(path) : undefined) ?? Infinity)];
  };
  return findings.map((each) => {
    const reason = each.blocking ? reasonFor(each) : undefined;
    return reason === undefined ? each : { ...each, needsWaiver: `The builder declared it: ${reason}` };
  });
}
