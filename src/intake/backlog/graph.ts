import { basename } from "node:path";
import { groupBy } from "../../core/groups.js";
import type { Issue, Problem } from "./issue.js";

/** The issues that can be reached once `settled` ones are out of the way, lowest id first among those that are free. */
export function inOrder(issues: Issue[], settled: (number: number) => boolean): Issue[] {
  const openFor = (issue: Issue) =>
    new Set(issue.blockers.map(({ number }) => number).filter((each) => !settled(each)));
  const dependents = groupBy(issues, openFor);
  const unmet = new Map(issues.map((issue) => [issue, openFor(issue).size]));
  // Highest first, so that the next is popped from the end.
  const free = issues.filter((issue) => unmet.get(issue) === 0).sort((a, b) => b.number - a.number);
  const order: Issue[] = [];
  for (let next = free.pop(); next; next = free.pop()) {
    order.push(next);
    for (const issue of dependents.get(next.number) ?? []) {
      const left = (unmet.get(issue) ?? 0) - 1;
      unmet.set(issue, left);
      if (left === 0) free.splice(free.findLastIndex(({ number }) => number > issue.number) + 1, 0, issue);
    }
  }
  return order;
}

function cycles(byNumber: Map<number, Issue>): Problem[] {
  const stuck = new Map(byNumber);
  for (const { number } of inOrder([...byNumber.values()], (each) => !byNumber.has(each))) stuck.delete(number);
  const stuckOn = (issue: Issue) => issue.blockers.find(({ number }) => stuck.has(number));
  const seen = new Set<Issue>();
  return [...stuck.values()].flatMap((start) => {
    const path: Issue[] = [];
    let at: Issue | undefined = start;
    for (; at && !seen.has(at); at = stuck.get(stuckOn(at)?.number ?? -1)) {
      seen.add(at);
      path.push(at);
    }
    if (!at || !path.includes(at)) return [];
    const ring = [...path.slice(path.indexOf(at)), at].map(({ id }) => id).join(" → ");
    const message = `These issues block each other in a cycle: ${ring}. Take one of the blockers out.`;
    return { file: at.file, line: stuckOn(at)?.line ?? at.line, message };
  });
}

/** Duplicate ids, unknown blockers and cycles. `unread` are the numbers of files that have problems of their own. */
export function problemsAmong(issues: Issue[], unread = new Set<number>()): Problem[] {
  const byNumber = new Map<number, Issue>();
  const problems: Problem[] = [];
  for (const issue of issues) {
    const first = byNumber.get(issue.number);
    if (first) {
      const message = `${issue.id} is a duplicate of the id in ${basename(first.file)}:${first.line}. Give one another number.`;
      problems.push({ file: issue.file, line: issue.line, message });
    } else byNumber.set(issue.number, issue);
  }
  for (const { file, blockers } of issues) {
    for (const { id, line } of blockers.filter(({ number }) => !byNumber.has(number) && !unread.has(number))) {
      problems.push({ file, line, message: `Unknown blocker ${id}: this backlog has no such issue.` });
    }
  }
  return [...problems, ...cycles(byNumber)];
}
