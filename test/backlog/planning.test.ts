import fc from "fast-check";
import { expect, test } from "vitest";
import { problemsAmong } from "../../src/intake/backlog/graph.js";
import { parseIssue } from "../../src/intake/backlog/issue.js";
import { forecast, planBacklog } from "../../src/intake/backlog/plan.js";
import { standingOf } from "../../src/intake/backlog/standing.js";
import { deadlineOf } from "../../src/intake/backlog/deadline.js";
import { afterResult, stopReason } from "../../src/intake/backlog/stop.js";
import { idOf, issueText } from "./support.js";

const SEEDED = { seed: 5, numRuns: 200 };
const FRESH = { pasts: new Map(), marks: {} };

const issueOf = (number, fields) => parseIssue(`${idOf(number)}.md`, issueText(number, fields)).issue;
const planOf = (...all) =>
  planBacklog({ issues: all.map((fields, at) => issueOf(at + 1, fields)), problems: [] }, FRESH);

/** Blockers come earlier in a shuffled list, so there is no cycle, and ids say nothing of the order. */
const backlogs = fc.uniqueArray(fc.integer({ min: 1, max: 120 }), { maxLength: 14 }).chain((numbers) =>
  fc
    .tuple(
      ...numbers.map((_, at) =>
        fc.record({
          STATUS: fc.constantFrom("ready", "ready", "ready", "blocked", "done", "archived", "in_review"),
          TYPE: fc.constantFrom("afk", "afk", "afk", "afk", "hitl"),
          COMMANDS: fc.constantFrom("none", "none", "none", "npm test", "UNKNOWN"),
          BLOCKERS: fc.subarray(numbers.slice(0, at), { maxLength: Math.min(at, 3) }),
        }),
      ),
    )
    .map((all) => all.map((fields, at) => ({ ...fields, number: numbers[at] })).sort((a, b) => a.number - b.number)),
);

const read = (all) => all.map(({ number, ...fields }) => issueOf(number, fields));

test("the order is that of taking, again and again, the lowest issue that is ready", () => {
  const property = (all) => {
    const done = new Set(all.filter(({ STATUS }) => STATUS === "done").map(({ number }) => number));
    const isReady = ({ number, STATUS, TYPE, COMMANDS, BLOCKERS }) =>
      !done.has(number) &&
      (STATUS === "ready" || (STATUS === "blocked" && BLOCKERS.length > 0)) &&
      TYPE === "afk" &&
      COMMANDS !== "UNKNOWN" &&
      BLOCKERS.every((each) => done.has(each));
    const expected = [];
    for (let next = all.find(isReady); next; next = all.find(isReady)) {
      done.add(next.number);
      expected.push(next.number);
    }
    const issues = read(all);
    const planned = planBacklog({ issues, problems: problemsAmong(issues) }, FRESH);
    expect(forecast(planned).map(({ number }) => number)).toEqual(expected);
    expect(planned.filter(({ state, why }) => state === "left" && !why)).toEqual([]);
  };
  fc.assert(fc.property(backlogs, property), SEEDED);
});

test("a blocker that points back is found as a cycle", () => {
  const property = (all) => {
    const dependent = all.find(({ BLOCKERS }) => BLOCKERS.length > 0);
    fc.pre(dependent !== undefined);
    const looped = all.map((each) =>
      each.number === dependent.BLOCKERS[0] ? { ...each, BLOCKERS: [...each.BLOCKERS, dependent.number] } : each,
    );
    expect(problemsAmong(read(all))).toEqual([]);
    expect(problemsAmong(read(looped))[0].message).toContain("cycle");
  };
  fc.assert(fc.property(backlogs, property), SEEDED);
});

test.each([
  // The file says, the latest run is, and so:
  ["in_progress", { status: "interrupted", resumable: true }, undefined, { state: "adopt" }],
  ["ready", { status: "interrupted", resumable: true }, undefined, { state: "adopt" }],
  ["in_progress", { status: "accepted" }, undefined, { state: "done", write: "done" }],
  ["in_progress", { status: "rejected" }, undefined, { state: "left", write: "blocked" }],
  ["in_progress", { status: "cancelled", asked: "old" }, undefined, { state: "left", write: "blocked" }],
  ["in_progress", { status: "accepted", asked: "old" }, undefined, { state: "start", write: "ready" }],
  ["in_progress", undefined, undefined, { state: "left" }],
  ["archived", { status: "interrupted", resumable: true }, undefined, { state: "archived", cancel: true }],
  ["blocked", { status: "interrupted", resumable: true }, undefined, { state: "left", cancel: true }],
  ["blocked", { status: "rejected" }, "stopped", { state: "left" }],
  ["blocked", { status: "waiting", resumable: true }, "stopped", { state: "adopt" }],
  ["blocked", { status: "accepted" }, "stopped", { state: "done" }],
  ["blocked", { status: "accepted" }, undefined, { state: "left" }],
  ["blocked", undefined, undefined, { state: "start" }],
  ["blocked", undefined, "held", { state: "left" }],
  ["ready", { status: "blocked" }, "stopped", { state: "start", cancel: true }],
  ["ready", { status: "accepted" }, undefined, { state: "start" }],
  ["ready", { status: "accepted", outranksReady: true }, undefined, { state: "done" }],
])("an issue that says %s, after %j and marked %s, is %j", (STATUS, past, mark, standing) => {
  const issue = issueOf(2, { STATUS, BLOCKERS: [1] });
  expect(standingOf(issue, past && { asked: issue.asked, ...past }, mark)).toMatchObject(standing);
});

test.each([
  ["no_ready_issue", [], []],
  ["all_done", [{ STATUS: "done" }, { STATUS: "archived" }], []],
  ["no_ready_issue", [{ COMMANDS: "UNKNOWN" }], []],
  ["only_blocked_or_hitl", [{ TYPE: "hitl" }, { BLOCKERS: [1] }, { STATUS: "blocked" }], []],
  ["retries_exhausted", [{}], ["iteration_limit", "retries_exhausted"]],
  ["interrupted", [{}], ["budget", "interrupted"]],
])("the stop is %s for %j after %j", (reason, issues, met) => {
  expect(stopReason(new Set(met), planOf(...issues))).toBe(reason);
});

test("--until is the next time that the clock shows it", () => {
  const at = (day, hour) => new Date(2030, 0, day, hour).getTime();
  expect(["07:00", "7am", "11 PM", "2030-01-02T06:00"].map((typed) => deadlineOf(typed, at(31, 22)))).toEqual([
    ...[at(32, 7), at(32, 7), at(31, 23), at(2, 6)],
  ]);
  for (const typed of ["7", "24:00", "07:60", "soon"]) expect(() => deadlineOf(typed, 0)).toThrow("cannot read");
});

test.each([
  [{ status: "interrupted", cause: "storage" }, "persistence_failed", true],
  [{ status: "interrupted", cause: "fault" }, "interrupted", false],
  [{ status: "interrupted" }, "interrupted", true],
  [{ status: "blocked", limit: "budget", cause: "day-budget" }, "budget", true],
  [{ status: "blocked", limit: "budget" }, "budget", false],
])("whether %j closes the night does not hang on its words", (result, reason, closes) =>
  expect(afterResult({ ...result, reason: "The disk is full (limits.usdPerDay)" })).toEqual({ reason, closes }),
);
