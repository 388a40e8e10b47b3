import { groupBy } from "../../core/groups.js";
import { allFeatures, countUsers, isValue, ownFeatures, wordsOf } from "./features.js";
import type { Test } from "./inventory.js";

/** How alike an old and a new test are. Each number is a share, from 0 to 1. */
export interface Link {
  old: Test;
  next: Test;
  sameTitle: boolean;
  /** How much the new test has of the old one's names and values, of its values alone, and of its title. */
  kept: number;
  valuesKept: number;
  titleKept: number;
  /** How much it has gained of what only the old one had, if it existed before. */
  gainKept: number;
  /** How much of the new test the old one had. */
  back: number;
  /** The old test expected an error and the new one does not. */
  errorLost: boolean;
  weights: Map<string, number>;
  has: Set<string>;
}

export function share(weights: Iterable<[string, number]>, has: (feature: string) => boolean): number {
  let [found, total] = [0, 0];
  for (const [feature, weight] of weights) {
    total += weight;
    if (has(feature)) found += weight;
  }
  return total === 0 ? 0 : found / total;
}

const EXPECTS_ERROR =
  /throw|raises|rejects|catch\b|except\b|panic|is_err|unwrap_err|expect_err|Err\(|err == nil|wantErr|\.(Equal)?Error(Is|As|Contains)?\(t\b/i;

export const expectsError = (test: Test): boolean =>
  test.marks.some((mark) => mark.stop === "expect-throw") ||
  [...test.code, ...test.uses].some((node) => EXPECTS_ERROR.test(node.text.slice(0, 20_000)));

function factsOf(test: Test) {
  const words = wordsOf(test.name);
  const title = words.join(" ") || test.name;
  return {
    test,
    title,
    words: new Set(words),
    own: ownFeatures(test),
    all: allFeatures(test),
    error: expectsError(test),
  };
}

type Facts = ReturnType<typeof factsOf>;

const keysOf = ({ title, words }: Facts, features: Set<string>): string[] => [
  `#${title}`,
  ...features,
  ...[...words].map((word) => `~${word}`),
];

/** Each lost test is compared with this many new ones at most, which keeps the cost linear. */
const MAX_CANDIDATES = 24;

/** Likely successors of the lost tests, best first. `earlier` gives what a target was, if it is not new. */
export function candidateLinks(
  before: Test[],
  lost: Test[],
  targets: Test[],
  earlier: Map<Test, Test>,
  isParent: (old: Test, next: Test) => boolean,
): Link[] {
  const lostPaths = new Set(lost.map((test) => test.path));
  const siblings = groupBy(before, ({ path }) => (lostPaths.has(path) ? [path] : []));
  const users = new Map([...siblings].map(([path, tests]) => [path, countUsers(tests)]));
  const index = groupBy(targets.map(factsOf), (facts) => keysOf(facts, facts.all));
  const had = new Map([...earlier].map(([next, old]) => [next, allFeatures(old)]));

  const links = lost.map(factsOf).flatMap((old) => {
    const { path, language } = old.test;
    // What every test of the file has tells little; what only this one has tells most.
    const weights = new Map([...old.own].map((each) => [each, (users.get(path)?.get(each) ?? 1) ** -0.5]));
    const rarestFirst = keysOf(old, old.own)
      .map((key) => index.get(key) ?? [])
      .sort((a, b) => a.length - b.length);
    const candidates = new Set<Facts>();
    for (const list of rarestFirst)
      for (const next of list.slice(0, MAX_CANDIDATES - candidates.size)) candidates.add(next);
    return [...candidates].flatMap((next) => {
      const link = compare(old, next, weights, had.get(next.test));
      const was = earlier.get(next.test);
      const moreCases = (next.test.cases?.length ?? 0) > (was?.cases?.length ?? 0);
      const untouched = was && link.gainKept === 0 && !moreCases && !isParent(old.test, next.test);
      return untouched || next.test.language !== language ? [] : [link];
    });
  });
  const score = (link: Link) => 2 * link.kept + link.titleKept + link.back;
  return links.sort((a, b) => score(b) - score(a));
}

function compare(old: Facts, next: Facts, weights: Map<string, number>, had: Set<string> | undefined): Link {
  const has = (feature: string) => next.all.has(feature);
  const values = [...weights].filter(([feature]) => isValue(feature));
  const { dynamic } = next.test;
  const shared = [...old.words].filter((word) => next.words.has(word) || (dynamic && has(`=${word}`))).length;
  const kept = share(weights, has);
  const peculiar = [...weights].filter(([feature]) => !had?.has(feature));
  return {
    old: old.test,
    next: next.test,
    sameTitle: old.title === next.title,
    kept: weights.size === 0 ? Number(old.title === next.title) : kept,
    valuesKept: values.length > 0 ? share(values, has) : kept,
    titleKept: shared / Math.max(1, dynamic ? old.words.size : (old.words.size + next.words.size) / 2),
    gainKept: had ? share(peculiar, has) : 0,
    back: [...old.all].filter((feature) => next.own.has(feature)).length / Math.max(1, next.own.size),
    errorLost: old.error && !next.error,
    weights,
    has: next.all,
  };
}
