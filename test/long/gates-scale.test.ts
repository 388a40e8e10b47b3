import { expect, test } from "vitest";
import { markDeclared } from "../../src/gates/declarations.js";
import { concernedTests } from "../../src/gates/proof/concerned.js";
import { ownersAmong } from "../../src/gates/proof/link.js";
import { traceToSources } from "../../src/gates/reports/sources.js";
import { alarms, readEdit } from "../tamper/support.js";

// Each input is wide in two ways at once, so work that grows with their product passes this cap.
const MOST_CPU_SECONDS = 10;

const many = (length, make) => Array.from({ length }, (_, n) => make(n));
const ran = (file, name) => ({ runner: "vitest", file, path: [name], status: "passed" });

async function promptly(work) {
  const start = process.cpuUsage();
  const result = await work();
  expect(process.cpuUsage(start).user / 1e6).toBeLessThan(MOST_CPU_SECONDS);
  return result;
}

test("thousands of declared removals are matched with their findings", async () => {
  const findings = many(8000, (n) => ({ gate: "tamper", blocking: true, path: "a.js", test: `Sums > case ${n}` }));
  const tests = Object.fromEntries(many(7999, (n) => [n % 2 ? `case ${n}` : `a.js: sums, case ${n}`, `${n}`]));
  const marked = await promptly(() => markDeclared(findings, { tests, paths: {} }));
  const reasons = [...many(7999, (n) => `The builder declared it: ${n}`), undefined];
  expect(marked.map(({ needsWaiver }) => needsWaiver)).toEqual(reasons);
});

test("the cases of a table find their declaration among thousands", async () => {
  const declared = (name, dynamic) => ({ kind: "edited", after: { path: "a.js", suites: [], name, dynamic } });
  const changes = [...many(20_000, (n) => declared(`plain ${n}`, false)), declared("adds %d", true)];
  const results = many(50_000, (n) => ran("a.js", `adds ${n}`));
  const owners = await promptly(() => results.flatMap(ownersAmong(changes, "after")));
  expect([owners.length, [...new Set(owners)]]).toEqual([50_000, [changes.at(-1)]]);
});

test("thousands of built files of one name are traced to their own packages", async () => {
  const sources = many(10_000, (n) => `packages/p${n}/src/index.test.ts`);
  const tests = many(10_000, (n) => ran(`packages/p${n}/dist/index.test.js`, "works"));
  expect((await promptly(() => traceToSources(tests, sources))).map(({ file }) => file)).toEqual(sources);
});

test("changed fixtures in thousands of folders concern the tests beside each", async () => {
  const tests = many(50_000, (n) => ran(`p${n % 10_000}/a.test.js`, `case ${n}`));
  const changes = many(5000, (n) => ({ path: `p${n}/fixtures/data/a.json`, before: {}, after: {} }));
  const concerned = await promptly(() => concernedTests({ trees: {}, changes, tests: [] }, tests));
  expect(new Set(concerned)).toEqual(new Set(tests.filter((_, n) => n % 10_000 < 5000)));
});

test.each([
  ["loop over", (n) => `test("case ${n}", () => { for (const row of ROWS) expect(f${n}(row)).toBe(1); });`],
  ["nest in", (n) => `test.each(ROWS)("case ${n}", (a) => { for (const b of ROWS) expect(f${n}(a, b)).toBe(1); });`],
])("one deletion is found among thousands of tests that %s one long table", async (_, write) => {
  const file = (tests) => `const ROWS = [${many(5000, (n) => `[${n}, "a"]`)}];\n${many(tests, write).join("\n")}`;
  const reading = await promptly(() => readEdit("a.test.js", file(3000), file(2999)));
  expect(alarms(reading)).toEqual(["Test case 2999 was deleted"]);
});
