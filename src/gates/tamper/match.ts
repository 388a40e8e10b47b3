import { allFeatures, isValue, ownFeatures, wordsOf } from "./features.js";
import type { Test } from "./inventory.js";

export interface Matching {
  /** Each old test that lives on as one new test. */
  pairs: Map<Test, Test>;
  /** Each old test that lives on inside another. */
  merged: Map<Test, Test>;
  /** New tests that have no old one. */
  added: Test[];
}

const place = (test: Test): string => JSON.stringify([test.path, test.suites, test.name]);
const title = (test: Test): string => wordsOf(test.name).join(" ") || test.name;

// From the surest sign that two tests are one to the least sure.
const KEYS: ((test: Test) => string)[] = [
  (test) => place(test) + test.fingerprint,
  (test) => JSON.stringify([test.suites, test.name, test.fingerprint]),
  (test) => test.name + test.fingerprint,
  place,
  (test) => test.path + test.fingerprint,
  (test) => test.fingerprint,
];

export function groupBy<T>(items: Iterable<T>, keys: (item: T) => Iterable<string>): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    for (const key of keys(item)) {
      const group = groups.get(key);
      if (group) group.push(item);
      else groups.set(key, [item]);
    }
  }
  return groups;
}

/** Finds what became of each old test. */
export function matchTests(before: Test[], after: Test[]): Matching {
  const pairs = new Map<Test, Test>();
  const merged = new Map<Test, Test>();
  const lost = new Set(before);
  const fresh = new Set(after);
  const pair = (old: Test, next: Test) => (pairs.set(old, next), lost.delete(old), fresh.delete(next));

  for (const key of KEYS) {
    const waiting = groupBy([...fresh].reverse(), (test) => [key(test)]);
    for (const old of lost) {
      const next = waiting.get(key(old))?.pop();
      if (next) pair(old, next);
    }
  }
  if (lost.size === 0) return { pairs, merged, added: [...fresh] };

  const grown = [...pairs].filter(([old, next]) => checksMore(old, next));
  const earlier = new Map(grown.map(([old, next]) => [next, old]));
  const links = candidateLinks(before, [...lost], [...fresh, ...earlier.keys()], earlier);
  const room = new Map<Test, number>();
  const take = (old: Test, next: Test): boolean => {
    const had = earlier.get(next);
    const left = room.get(next) ?? capacity(next) - (had ? capacity(had) : 0);
    room.set(next, left - 1);
    return left > 0 && lost.delete(old);
  };

  for (const { old, next } of links.filter(isSameTest)) {
    if (!lost.has(old) || !fresh.has(next) || (next.cases && !old.cases && title(old) !== title(next))) continue;
    take(old, next);
    pair(old, next);
  }
  for (const { old, next } of links.filter(isInside)) if (lost.has(old) && take(old, next)) merged.set(old, next);
  for (const { old, next } of links.filter(isSameTest)) if (lost.has(old) && fresh.has(next)) pair(old, next);
  for (const next of merged.values()) fresh.delete(next);
  for (const [old, next] of splits(links)) if (lost.has(old) && fresh.has(next)) pair(old, next);
  return { pairs, merged, added: [...fresh] };
}

/** How many old tests one new test can stand for. A table that is out of sight may hold any number. */
const capacity = (test: Test): number =>
  test.dynamic && !test.cases ? 1000 : Math.max(1, test.profile.checks[0]) * Math.max(1, test.cases?.length ?? 1);

const checksMore = (old: Test, next: Test): boolean => capacity(next) > capacity(old);

interface Link {
  old: Test;
  next: Test;
  /** The shares of the old test's names and values, of its values alone, and of its title that the new one has. */
  kept: number;
  valuesKept: number;
  titleKept: number;
  /** The share of the new test that the old one had. */
  back: number;
  weights: Map<string, number>;
  has: Set<string>;
}

function isSameTest({ old, next, kept, valuesKept, titleKept, back }: Link): boolean {
  if (title(old) === title(next)) return kept >= 0.25 || (old.path === next.path && back >= 0.25);
  if (titleKept >= 0.6) return kept >= 0.5 && valuesKept >= 0.3;
  return kept >= 0.7 && valuesKept >= 0.6;
}

const isInside = ({ next, kept, valuesKept, titleKept }: Link): boolean =>
  (kept >= 0.5 && valuesKept >= 0.9) ||
  (kept >= 0.8 && valuesKept >= 0.7) ||
  (next.dynamic && titleKept >= 0.6 && kept >= 0.5);

/** Old tests whose parts are spread over several new ones, each with the one that has most of it. */
function splits(links: Link[]): [Test, Test][] {
  const pieces = new Map<Test, Link[]>();
  for (const link of links) if (link.back >= 0.6) pieces.set(link.old, [...(pieces.get(link.old) ?? []), link]);
  return [...pieces].flatMap(([old, all]) => {
    const whole = share(all[0]?.weights ?? [], (feature) => all.some((link) => link.has.has(feature)));
    return all.length > 1 && whole >= 0.8 ? all.map((link): [Test, Test] => [old, link.next]) : [];
  });
}

function share(weights: Iterable<[string, number]>, has: (feature: string) => boolean): number {
  let [found, total] = [0, 0];
  for (const [feature, weight] of weights) {
    total += weight;
    if (has(feature)) found += weight;
  }
  return total === 0 ? 1 : found / total;
}

/** Each lost test is compared with this many new ones at most, which keeps the cost linear. */
const MAX_CANDIDATES = 24;

/** Likely successors of the lost tests, best first. */
function candidateLinks(before: Test[], lost: Test[], targets: Test[], earlier: Map<Test, Test>): Link[] {
  const lostPaths = new Set(lost.map((test) => test.path));
  const siblings = before.filter((test) => lostPaths.has(test.path));
  const users = groupBy(siblings, (test) => [...ownFeatures(test)].map((feature) => `${test.path} ${feature}`));
  const facts = new Map(
    targets.map((test) => {
      const had = earlier.get(test);
      const has = allFeatures(test);
      const old = had && allFeatures(had);
      const gained = old ? new Set([...has].filter((feature) => !old.has(feature))) : has;
      return [test, { has, gained, own: ownFeatures(test), words: new Set(wordsOf(test.name)) }];
    }),
  );
  const index = groupBy(facts, ([test, { has, words }]) => [
    ...has,
    ...[...words].map((word) => `~${word}`),
    `#${title(test)}`,
  ]);

  const links = lost.flatMap((old) => {
    const own = ownFeatures(old);
    const all = allFeatures(old);
    // What every test of the file has tells little; what only this one has tells most.
    const weights = new Map([...own].map((each) => [each, (users.get(`${old.path} ${each}`)?.length ?? 1) ** -0.5]));
    const values = [...weights].filter(([feature]) => isValue(feature));
    const words = wordsOf(old.name);
    const lists = [`#${title(old)}`, ...own, ...words.map((word) => `~${word}`)].map((key) => index.get(key) ?? []);
    const candidates = new Set<(typeof lists)[number][number]>();
    for (const list of lists.sort((a, b) => a.length - b.length))
      for (const entry of list.slice(0, MAX_CANDIDATES - candidates.size)) candidates.add(entry);
    return [...candidates].flatMap(([next, { has, gained, own: nextOwn, words: nextWords }]): Link[] => {
      if (next.language !== old.language) return [];
      if (earlier.has(next) && ![...own].some((feature) => gained.has(feature))) return [];
      const named = (word: string) => nextWords.has(word) || (next.dynamic && has.has(`=${word}`));
      const shared = words.filter(named).length;
      const inBoth = [...all].filter((feature) => nextOwn.has(feature)).length;
      const link = {
        kept: own.size === 0 && title(old) !== title(next) ? 0 : share(weights, (feature) => has.has(feature)),
        valuesKept: share(values, (feature) => has.has(feature)),
        titleKept: shared / Math.max(1, next.dynamic ? words.length : (words.length + nextWords.size) / 2),
        back: nextOwn.size === 0 ? 0 : inBoth / nextOwn.size,
      };
      return [{ old, next, weights, has, ...link }];
    });
  });
  const score = (link: Link) => 2 * link.kept + link.titleKept + link.back;
  return links.sort((a, b) => score(b) - score(a));
}
