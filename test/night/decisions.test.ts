import fc from "fast-check";
import { expect, test } from "vitest";
import { budgetsOf, crowded, overspent, readGrant } from "../../src/dispatch/budget.js";
import { spendingOf } from "../../src/dispatch/budget-store.js";
import { afterSetback, chooseProvider, NO_SETBACKS, reservePause } from "../../src/dispatch/quota.js";
import { arrange } from "../../src/engine/arrange.js";
import { breakdown } from "../../src/factory/cost.js";
import { dueTick } from "../../src/intake/schedules.js";
import { newId } from "../../src/ledger/runs.js";
import { thisProcess } from "../../src/system/process-identity.js";
import { LEDGERS, testLedger } from "../support/ledgers.js";
import { addRun } from "./engine-conformance.js";

const SEEDED = { seed: 5, numRuns: 200 };
const [NOW, MINUTE] = [Date.UTC(2030, 0), 60_000];
const calm = { now: NOW, chance: 0, backOff: MINUTE, reported: false };
const NOTHING = { usd: 0, billed: 0, tokens: 0, calls: 0 };
const everywhere = (spent, held = NOTHING) => ({ Run: { spent, held }, Work: { spent, held }, Day: { spent, held } });

test("whatever a provider answers, it is never called again at once, and in the end a person is asked", () => {
  const resetsAt = fc.option(fc.integer({ min: NOW - MINUTE, max: NOW + 600 * MINUTE }));
  const setback = fc.record({
    kind: fc.constantFrom("quota", "overloaded", "auth"),
    message: fc.constant("no"),
    resetsAt,
  });
  const chance = fc.double({ min: 0, max: 1, noNaN: true });
  const bounded = fc.property(
    fc.array(setback, { minLength: 26, maxLength: 26 }),
    chance,
    fc.boolean(),
    (setbacks, chance, reported) => {
      let tally = NO_SETBACKS;
      return setbacks.some((each) => {
        const next = afterSetback(each, tally, { ...calm, chance, reported });
        const known = each.kind === "quota" && each.resetsAt > NOW;
        expect(next.pause.until).toBeGreaterThanOrEqual(known ? each.resetsAt : NOW + MINUTE);
        if (known) expect(next.pause.until).toBeLessThanOrEqual(Math.max(each.resetsAt, NOW + MINUTE) + 30_000);
        tally = next.tally;
        return next.stop;
      });
    },
  );
  fc.assert(bounded, SEEDED);
});

test("each back-off is twice the last", () => {
  const wait = (backOffs) =>
    afterSetback({ kind: "overloaded", message: "" }, { resets: 0, backOffs }, calm).pause.until - NOW;
  expect([0, 1, 2, 3, 4].map(wait)).toEqual([1, 2, 4, 8, 16].map((minutes) => minutes * MINUTE));
});

test.each([
  ["a short wait is waited out", ["quota", 15], undefined, "wait first"],
  ["a long one goes to the fallback", ["quota", 16], undefined, "call spare"],
  ["the sooner of two long ones is waited for", ["quota", 300], ["quota", 60], "wait spare"],
  ["a failed login is not papered over", ["login", 60], undefined, "wait first"],
  ["a wait of weeks goes to a person", ["quota", 30_000], ["quota", 40_000], "stop first"],
])("%s", (_, first, spare, expected) => {
  const candidate = (provider, given) => ({
    provider,
    pause: given && { cause: given[0], until: NOW + given[1] * MINUTE },
  });
  const { next, provider } = chooseProvider(candidate("first", first), candidate("spare", spare), 15 * MINUTE, NOW);
  expect(`${next} ${provider}`).toBe(expected);
});

test("the reserve pauses until the last window that is down to it resets", () => {
  const windows = [
    [0.8, 60],
    [0.9, 120],
    [0.5, 9000],
    [1, -1],
  ].map(([used, minutes]) => ({ name: "w", used, resetsAt: NOW + minutes * MINUTE }));
  expect(reservePause(windows, 0.2, NOW).until).toBe(NOW + 120 * MINUTE);
  expect(reservePause(windows, 0.05, NOW)).toBeUndefined();
});

test("the default budget stops a bill, and leaves a subscription's list price alone", () => {
  const budgets = budgetsOf({}, {});
  expect(overspent(budgets, everywhere({ ...NOTHING, usd: 20, billed: 20 }))).toMatchObject({
    unit: "usd",
    span: "Run",
  });
  expect(overspent(budgets, everywhere({ ...NOTHING, usd: 500 }))).toBeUndefined();
  expect(overspent(budgetsOf({ usdPerDay: 400 }, {}), everywhere({ ...NOTHING, usd: 500 }))).toMatchObject({
    span: "Day",
  });
  expect(overspent(budgetsOf({ usdPerDay: 400 }, { usd: 600 }), everywhere({ ...NOTHING, usd: 500 }))).toBeUndefined();
});

test("however calls overlap, together they pass a budget by less than one call", () => {
  const steps = fc.array(fc.constantFrom("start", "start", "end"), { minLength: 40, maxLength: 80 });
  const holds = fc.property(
    fc.integer({ min: 1, max: 50 }),
    fc.integer({ min: 1, max: 9 }),
    steps,
    (most, size, steps) => {
      const budgets = budgetsOf({ tokensPerDay: most }, {});
      const tokens = (calls) => ({ ...NOTHING, tokens: calls * size });
      let [ended, open] = [0, 0];
      for (const step of steps) {
        const spending = everywhere(tokens(ended), tokens(open));
        if (step === "end") [ended, open] = open > 0 ? [ended + 1, open - 1] : [ended, open];
        else if (!overspent(budgets, spending) && !crowded(budgets, spending, tokens(1))) open++;
      }
      return (ended + open) * size < most + size;
    },
  );
  fc.assert(holds, SEEDED);
});

test("a budget is read in dollars, tokens or calls, and never guessed", () => {
  expect(["40", "$2.50", "5Mtokens", "300k tokens", "1call"].map(readGrant)).toEqual([
    { usd: 40 },
    { usd: 2.5 },
    { tokens: 5e6 },
    { tokens: 3e5 },
    { calls: 1 },
  ]);
  for (const typed of ["", "0", "-1", "5M", "$5calls", "1e9", "lots"])
    expect(() => readGrant(typed)).toThrow("cannot read");
});

test.each(LEDGERS)(
  "a dead call is charged its reservation, a live one holds it, and neither costs 0, on %s",
  async (kind) => {
    await using opened = await testLedger(kind);
    const { ledger } = opened;
    const run = await addRun(ledger, { status: "running", owner: thisProcess(), epoch: 2 });
    const call = (fields) => ({
      id: newId(),
      run: run.id,
      work: run.work,
      repository: "a",
      phase: "",
      role: "builder",
      provider: "p",
      account: "p",
      billed: 1,
      estimated: 0,
      epoch: 1,
      reserved_usd: 2,
      reserved_tokens: 100,
      started_at: Date.now(),
      ...fields,
    });
    const calls = [
      {},
      { epoch: 2 },
      { ending: "quota", ended_at: 1 },
      { ending: "answered", ended_at: 1, tokens: 3e6, role: "scout" },
      { ending: "answered", ended_at: 1, tokens: 10, usd: 7, billed: 0, estimated: 1, role: "reviewer" },
    ];
    for (const fields of calls) await ledger.insertInto("calls").values(call(fields)).execute();
    expect((await spendingOf(ledger, run, Date.now())).Day).toEqual({
      spent: { usd: 12, billed: 5, tokens: 3_000_110, calls: 3 },
      held: { usd: 2, billed: 2, tokens: 100, calls: 1 },
    });
    expect((await breakdown({ ledger }, { since: 0 })).role).toMatchObject([
      { name: "reviewer", usd: 7, estimated: true },
      { name: "scout", usd: null, tokens: 3e6, unpriced: 1 },
      { name: "builder", usd: null, tokens: null },
    ]);
  },
);

test("the queue never passes a cap, and never holds a run that fits", () => {
  const runs = fc.array(fc.record({ repository: fc.constantFrom("a", "b", "c") }), { maxLength: 12 });
  const cap = fc.integer({ min: 1, max: 6 });
  const fits = fc.property(runs, runs, cap, cap, (line, busy, total, perRepository) => {
    const standings = arrange(line, busy, { total, perRepository, reviewRoom: Infinity }, NOW);
    const after = [...busy, ...line.filter((_, at) => standings[at].hold === null)];
    for (const [at, { repository }] of line.entries()) {
      const beside = after.filter((each) => each.repository === repository).length;
      if (standings[at].hold) expect(after.length >= total || beside >= perRepository).toBe(true);
      else expect(after.length <= total && beside <= perRepository).toBe(true);
    }
  });
  fc.assert(fits, SEEDED);
});

test.each([
  ["goes forward", "30 2 * * *", Date.UTC(2027, 2, 13)],
  ["goes back", "30 1 * * *", Date.UTC(2027, 10, 6)],
])("a daily schedule ticks once a day when the clock %s", (_, cron, from) => {
  let [handled, ticks] = [from, 0];
  for (let now = from; now < from + 3 * 1440 * MINUTE; now += 20 * MINUTE) {
    if (dueTick({ cron, timezone: "America/New_York" }, handled, now) !== undefined)
      [handled, ticks] = [now, ticks + 1];
  }
  expect(ticks).toBe(3);
});
