import fc from "fast-check";
import { expect, test } from "vitest";
import { soak } from "../backlog/soak.js";

const SEED = 5;
const ISSUES = 200;
const WEIGHTS = { plain: 66, shortQuota: 5, longQuota: 3, redOnce: 10, sentBack: 8, alwaysRed: 4, asks: 2, hitl: 2 };

test("a night of 200 issues with quota windows, a fallback, failures and 20 kills ends right", async () => {
  const sample = (arbitrary) => fc.sample(fc.noBias(arbitrary), { seed: SEED, numRuns: ISSUES });
  const fates = sample(
    fc.constantFrom(...Object.entries(WEIGHTS).flatMap(([fate, weight]) => Array(weight).fill(fate))),
  );
  const reaches = sample(fc.tuple(fc.nat(), fc.uniqueArray(fc.integer({ min: 1, max: 40 }), { maxLength: 2 })));
  const blockers = reaches.map(([, back], at) => back.map((steps) => at + 1 - steps).filter((number) => number > 0));

  const figures = await soak({ fates, blockers, kills: 20, linesPerLife: 90, seed: SEED, longWait: 20 });
  console.log(figures);
  expect(figures.done).toBeGreaterThan(ISSUES / 2);
  expect(Math.min(figures.quotaHits, figures.fallbackCalls, figures.callsCutShort)).toBeGreaterThan(0);
}, 3_600_000);
