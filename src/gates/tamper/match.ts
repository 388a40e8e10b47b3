import { groupBy } from "../../core/groups.js";
import type { Test } from "./inventory.js";
import { candidateLinks, share, type Link } from "./likeness.js";

export interface Matching {
  /** Each old test that lives on as one new test. */
  pairs: Map<Test, Test>;
  /** Each old test that lives on inside another. */
  merged: Map<Test, Test>;
  /** New tests that have no old one. */
  added: Test[];
}

const place = (test: Test): string => JSON.stringify([test.path, test.suites, test.name]);
const parentPlace = ({ path, suites }: Test): string => JSON.stringify([path, suites.slice(0, -1), suites.at(-1)]);

// From the surest sign that two tests are one to the least sure.
const SAME_CODE: ((test: Test) => string)[] = [
  (test) => place(test) + test.fingerprint,
  (test) => JSON.stringify([test.suites, test.name, test.fingerprint]),
  (test) => test.name + test.fingerprint,
  (test) => test.path + test.fingerprint,
  (test) => test.fingerprint,
];

const queues = (tests: Test[], key: (test: Test) => string) => groupBy(tests.toReversed(), (test) => [key(test)]);

/** Pairs the tests that kept their code or their name. Gives the old test of each new one. */
function certainPairs(before: Test[], after: Test[]): Map<Test, Test> {
  const origins = new Map<Test, Test>();
  let lost = [...before];
  for (const key of SAME_CODE) {
    const waiting = queues(
      after.filter((next) => !origins.has(next)),
      key,
    );
    lost = lost.filter((old) => {
      const next = waiting.get(key(old))?.pop();
      if (next) origins.set(next, old);
      return !next;
    });
  }
  // A test that was edited keeps its name, even if its code is now what another test's was.
  const namesakes = queues(
    after.filter((next) => origins.get(next)?.name !== next.name),
    place,
  );
  for (const old of lost) {
    const next = namesakes.get(place(old))?.pop();
    if (!next) continue;
    const displaced = origins.get(next);
    origins.set(next, old);
    if (displaced) lost.push(displaced);
  }
  return origins;
}

/** Finds what became of each old test. */
export function matchTests(before: Test[], after: Test[]): Matching {
  const origins = certainPairs(before, after);
  const pairs = new Map([...origins].map(([next, old]) => [old, next]));
  const merged = new Map<Test, Test>();
  const lost = new Set(before.filter((old) => !pairs.has(old)));
  const fresh = new Set(after.filter((next) => !origins.has(next)));
  if (lost.size === 0) return { pairs, merged, added: [...fresh] };

  const edited = new Map(
    [...origins].filter(([next, old]) => next.fingerprint !== old.fingerprint || capacity(next) > capacity(old)),
  );
  const isParent = (old: Test, next: Test) => parentPlace(old) === place(origins.get(next) ?? next);
  const links = candidateLinks(before, [...lost], [...fresh, ...edited.keys()], edited, isParent);
  const taken = new Map<Test, number>();
  const hasRoom = ({ old, next }: Link): boolean => {
    const had = edited.get(next);
    // A parent's count already holds its subtests' assertions.
    if (had && isParent(old, next)) return capacity(next) >= capacity(had);
    return (taken.get(next) ?? 0) < capacity(next) - (had ? capacity(had) : 0);
  };
  const settle = (into: Map<Test, Test>, { old, next }: Link): void => {
    into.set(old, next);
    lost.delete(old);
    fresh.delete(next);
    taken.set(next, (taken.get(next) ?? 0) + 1);
  };
  const pairAll = (candidates: Link[]): void => {
    for (const link of candidates) if (lost.has(link.old) && fresh.has(link.next)) settle(pairs, link);
  };

  const intoTable = (link: Link) => link.next.cases !== undefined && !link.old.cases && !link.sameTitle;
  const intoMore = (link: Link) => isInside(link) && link.back < 0.7 && capacity(link.next) > capacity(link.old);
  const absorbed = groupBy(links.filter(intoMore), (link) => [place(link.next)]);
  const intoOne = (link: Link) =>
    !link.sameTitle && intoMore(link) && (absorbed.get(place(link.next))?.length ?? 0) > 1;
  pairAll(links.filter((link) => isSameTest(link) && !intoTable(link) && !intoOne(link)));
  for (const link of links) if (lost.has(link.old) && isInside(link) && hasRoom(link)) settle(merged, link);
  pairAll(links.filter(isSameTest));
  pairAll(splits(links));
  pairAll(links.filter(isRewrite));

  // A test that only held subtests lives on in them.
  const subtests = groupBy(before, (test) => [parentPlace(test)]);
  for (const old of lost) {
    const inner = subtests.get(place(old)) ?? [];
    const heir = inner.map((test) => pairs.get(test) ?? merged.get(test)).find((next) => next !== undefined);
    if (heir && inner.reduce((sum, test) => sum + test.profile.checks[0], 0) >= old.profile.checks[0])
      merged.set(old, heir);
  }
  return { pairs, merged, added: [...fresh] };
}

/** How many old tests one new test can stand for. A table that is out of sight may hold any number. */
const capacity = (test: Test): number =>
  test.dynamic && !test.cases ? 1000 : Math.max(1, test.profile.checks[0]) * Math.max(1, test.cases?.length ?? 1);

function isSameTest({ old, next, sameTitle, kept, valuesKept, titleKept, back, errorLost }: Link): boolean {
  if (sameTitle) return kept >= 0.25 || (old.path === next.path && back >= 0.25);
  if (titleKept >= 0.6 && !errorLost) return kept >= 0.5 && valuesKept >= 0.3;
  return kept >= 0.7 && valuesKept >= (errorLost ? 0.9 : 0.6);
}

const isInside = ({ next, kept, valuesKept, titleKept, errorLost }: Link): boolean =>
  (kept >= 0.5 && valuesKept >= 0.9) ||
  (!errorLost && ((kept >= 0.8 && valuesKept >= 0.7) || (next.dynamic && titleKept >= 0.6 && kept >= 0.5)));

/** Below this many names and values, two tests are too small to be alike in anything but their inputs. */
const SUBSTANTIAL = 8;

/** A new name and new inputs for much the same code, which checks at least as much. */
const isRewrite = ({ old, next, weights, has, kept, titleKept, errorLost }: Link): boolean =>
  !errorLost &&
  weights.size >= SUBSTANTIAL &&
  has.size >= weights.size &&
  titleKept >= 0.3 &&
  kept >= 0.5 &&
  next.profile.checks.every((count, level) => count * (next.cases?.length ?? 1) >= (old.profile.checks[level] ?? 0));

/** The links of old tests whose parts are spread over several new ones. */
function splits(links: Link[]): Link[] {
  const pieces = groupBy(
    links.filter((link) => link.back >= 0.6),
    (link) => [place(link.old)],
  );
  return [...pieces.values()].flatMap((all) => {
    const whole = share(all[0]?.weights ?? [], (feature) => all.some((link) => link.has.has(feature)));
    return all.length > 1 && whole >= 0.8 ? all : [];
  });
}
