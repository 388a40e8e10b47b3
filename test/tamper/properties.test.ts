import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { WRITERS } from "./generated.js";
import { alarms, readEdit } from "./support.js";

const holds = (...property) => fc.assert(fc.asyncProperty(...property), { seed: 3, numRuns: 40 });

// Few names and values, so that tests often share their code and renames often swap names.
const NAMES = ["case1", "case2", "case3", "adds", "addsTwice", "rejects", "other"];
const names = fc.shuffledSubarray(NAMES, { minLength: NAMES.length });
const body = fc.record({ input: fc.nat(3), want: fc.nat(3), skipped: fc.constant(false) });
const named = (tests, given) => tests.map((each, index) => ({ ...each, name: given[index] }));
const suites = fc.tuple(fc.array(body, { minLength: 1, maxLength: 6 }), names).map((pair) => named(...pair));
const gaps = fc.constantFrom("", " ", "\n", "\r\n\t  ");

describe.each(Object.entries(WRITERS))("%s", (path, write) => {
  test("reformatting changes nothing", () =>
    holds(suites, gaps, gaps, async (tests, gap, other) => {
      const reading = await readEdit(path, write(tests, gap), write(tests, other));
      expect(reading.tests.map((each) => each.kind)).toEqual(tests.map(() => "unchanged"));
      expect(reading.findings).toEqual([]);
    }));

  test("renaming and reordering never alarm", () =>
    holds(suites, names, fc.nat(), async (suite, given, pick) => {
      const tests = suite.with(pick % suite.length, { ...suite[pick % suite.length], input: 99, skipped: true });
      const reading = await readEdit(path, write(tests, ""), write(named(tests, given).reverse(), "\n"));
      expect(reading.findings).toEqual([]);
    }));

  test("deleting any test names it", () =>
    holds(suites, fc.nat(), async (tests, pick) => {
      const index = pick % tests.length;
      const reading = await readEdit(path, write(tests, ""), write(tests.toSpliced(index, 1), " "));
      expect(alarms(reading)).toEqual([expect.stringContaining(`${tests[index].name} was deleted`)]);
    }));

  test("deleting a test alarms however the rest are renamed", () =>
    holds(suites, names, async (tests, given) => {
      const reading = await readEdit(path, write(tests, ""), write(named(tests.slice(1), given), ""));
      expect(alarms(reading)).toHaveLength(1);
    }));

  test("any cut or splice of a file is read, and loses no test in silence", () =>
    holds(suites, fc.nat(), fc.nat(40), fc.string(), async (tests, at, length, noise) => {
      const source = write(tests, "");
      const start = at % source.length;
      const reading = await readEdit(path, source, source.slice(0, start) + noise + source.slice(start + length));
      const followed = reading.tests.filter((each) => each.before && each.after);
      expect(followed.length === tests.length || alarms(reading).length > 0).toBe(true);
    }));
});
