import type { Backlog } from "./folder.js";
import { inOrder } from "./graph.js";
import type { Issue } from "./issue.js";
import { type Mark, type Past, type Standing, standingOf } from "./standing.js";

export interface History {
  pasts: ReadonlyMap<number, Past>;
  marks: Readonly<Record<number, Mark | undefined>>;
  /** Why an issue that is otherwise ready cannot start. */
  obstacle?(issue: Issue): string | undefined;
}

export interface Planned extends Standing {
  issue: Issue;
  /** Only its blockers hold it up. */
  waiting?: boolean;
}

/** Where every issue stands now, in numeric order. */
export function planBacklog({ issues, problems }: Backlog, { pasts, marks, obstacle }: History): Planned[] {
  const faulty = new Map(problems.map(({ file, message }) => [file, message]));
  const planned = issues.map((issue): Planned => {
    const fault = faulty.get(issue.file);
    if (fault) return { issue, state: "left", why: fault, unready: true };
    return { issue, ...standingOf(issue, pasts.get(issue.number), marks[issue.number]) };
  });
  const done = new Set(planned.filter(({ state }) => state === "done").map(({ issue }) => issue.number));
  return planned.map((each) => {
    if (each.state !== "start" && each.state !== "adopt") return each;
    const why = obstacle?.(each.issue);
    if (why) return { ...each, state: "left", why, unready: true };
    if (each.state === "adopt") return each;
    const unmet = each.issue.blockers.filter(({ number }) => !done.has(number)).map(({ id }) => id);
    if (unmet.length > 0) return { ...each, state: "left", why: `it waits for ${unmet.join(", ")}`, waiting: true };
    return { ...each, write: "ready" };
  });
}

/** The order in which a night without failures would take the issues, one at a time. */
export function forecast(planned: Planned[]): Issue[] {
  const done = new Set(planned.filter(({ state }) => state === "done").map(({ issue }) => issue.number));
  const adopted = planned.filter(({ state }) => state === "adopt").map(({ issue }) => issue);
  for (const { number } of adopted) done.add(number);
  const wanted = planned.filter(({ state, waiting }) => state === "start" || waiting).map(({ issue }) => issue);
  return [...adopted, ...inOrder(wanted, (number) => done.has(number))];
}
