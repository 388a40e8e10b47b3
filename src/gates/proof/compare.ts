import { groupBy } from "../../core/groups.js";
import { identityOf, parentsOf, type TestResult } from "../reports/report.js";
import type { TestChange } from "../tamper/read-tests.js";
import { keyOfRef, ownersAmong, stemOf } from "./link.js";

/** A test that ran on the base and, under that name, not on the candidate. */
export interface Loss {
  test: TestResult;
  /** What the reader made of its declaration, if that is in a changed file. */
  change?: TestChange | undefined;
  /** `renamed` is a guess: a test of a new name ran beside it, and the reader cannot say whether the two are one. */
  how: "gone" | "skipped" | "renamed";
}

export interface Comparison {
  lost: Loss[];
  /** Tests that ran on the candidate and carry on no test of the base. */
  added: TestResult[];
}

export const executed = (tests: TestResult[]): TestResult[] => tests.filter((test) => test.status !== "skipped");

/** The tests of `these` that `others` cannot match one for one. */
export function surplus(these: TestResult[], others: TestResult[], keyOf = identityOf): TestResult[] {
  const counts = new Map<string, number>();
  for (const key of others.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return these.filter((test) => {
    const key = keyOf(test);
    const left = counts.get(key) ?? 0;
    counts.set(key, left - 1);
    return left <= 0;
  });
}

/** Tests whose names may be computed from data, so that one can turn into another with no edit that the reader sees. */
function familyOf({ runner, file, path }: TestResult): string | undefined {
  const name = path.at(-1) ?? "";
  if (runner === "go") return path.length > 1 ? `${file} ${path[0]}` : undefined;
  if (runner === "cargo") return path[0] === "doc" ? `${file} doc` : undefined;
  if (runner === "pytest") return `${file} ${stemOf(name)}`;
  if (runner === "jvm") return `${path[0]} ${/^\w+([[({]|$)/.test(name) ? stemOf(name) : ""}`;
  return runner === "junit" || runner === "tap" ? runner : file;
}

/** A file that could not load, or a suite whose hook failed, is reported as one failure until its tests run. */
function withoutMendedSuites(missing: TestResult[], ran: TestResult[]): TestResult[] {
  if (!missing.some((test) => test.status === "failed" || test.path.length === 0)) return missing;
  const suites = new Set(ran.flatMap(parentsOf));
  return missing.filter((test) => !suites.has(identityOf(test)));
}

const successorOf = (change: TestChange | undefined): string | undefined => change?.after && keyOfRef(change.after);

/** Returns a function that takes one test with a given key out of `unclaimed`, so that it stands for one old test only. */
function claimer(tests: TestResult[], unclaimed: Set<TestResult>, keyOf: (test: TestResult) => string | undefined) {
  let groups: Map<string, TestResult[]> | undefined;
  return (key: string | undefined): boolean => {
    const waiting = !key ? [] : ((groups ??= groupBy(tests, (test) => [keyOf(test) ?? ""])).get(key) ?? []);
    for (let next = waiting.pop(); next; next = waiting.pop()) if (unclaimed.delete(next)) return true;
    return false;
  };
}

/** Compares what really ran. `wasRemoved` says whether the change deleted a file. */
export function compareRuns(
  base: TestResult[],
  candidate: TestResult[],
  changes: TestChange[],
  wasRemoved: (file: string) => boolean,
): Comparison {
  const [before, after] = [executed(base), executed(candidate)];
  const missing = withoutMendedSuites(surplus(before, after), after);
  const unclaimed = new Set(surplus(after, before));
  if (missing.length === 0 && unclaimed.size === 0) return { lost: [], added: [] };

  const [oldOwners, newOwners] = [ownersAmong(changes, "before"), ownersAmong(changes, "after")];
  let ranSuccessors: Set<string | undefined> | undefined;
  const successorRan = (change: TestChange) =>
    (ranSuccessors ??= new Set(after.flatMap((test) => newOwners(test).map(successorOf)))).has(successorOf(change));
  const skipped = new Set(candidate.filter((test) => test.status === "skipped").map(identityOf));
  const known = new Set(base.map(identityOf));
  const fresh = [...unclaimed].filter((test) => !known.has(identityOf(test)));
  const claimBySuccessor = claimer(fresh, unclaimed, (test) => successorOf(newOwners(test)[0]));
  const claimByName = claimer(fresh, unclaimed, (test) => test.path.join("\0"));
  const claimByFamily = claimer(fresh, unclaimed, familyOf);

  const livesOn = (test: TestResult): boolean => {
    const owners = oldOwners(test);
    if (owners.some((owner) => owner.kind === "merged" && successorRan(owner))) return true;
    if (owners.some((owner) => claimBySuccessor(successorOf(owner)))) return true;
    // A table may turn into a loop inside one test, and subtests into plain assertions.
    const reshaped = (owner: TestChange) => owner.kind === "edited" && !owner.after?.dynamic;
    if (!skipped.has(identityOf(test)) && owners.some((each) => reshaped(each) && successorRan(each))) return true;
    return owners.length === 0 && wasRemoved(test.file ?? "") && claimByName(test.path.join("\0"));
  };

  const lost = missing
    .filter((test) => !livesOn(test))
    .map((test): Loss => {
      const [change] = oldOwners(test);
      if (skipped.has(identityOf(test))) return { test, change, how: "skipped" };
      // The reader's word that a test is still there counts only if that test ran.
      const doubtful = !change || change.before?.dynamic || change.after?.dynamic;
      return { test, change, how: doubtful && claimByFamily(familyOf(test)) ? "renamed" : "gone" };
    });
  const isNew = (test: TestResult) => newOwners(test).every((owner) => owner.kind === "added");
  return { lost, added: fresh.filter((test) => unclaimed.has(test) && isNew(test)) };
}
