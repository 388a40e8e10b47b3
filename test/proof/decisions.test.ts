import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compareRuns } from "../../src/gates/proof/compare.js";
import { failuresAgainst, failuresOf } from "../../src/gates/proof/failures.js";

const ran = (name, status = "passed", file = "a.test.js", runner = "vitest") => ({
  runner,
  file,
  path: [name],
  status,
});
const ref = (name, path = "a.test.js", dynamic = false) => ({ path, suites: [], name, line: 1, dynamic });
const losses = (base, candidate, changes = []) =>
  compareRuns(base, candidate, changes, () => false).lost.map(({ test, how }) => `${test.path} ${how}`);

describe("comparing what ran", () => {
  test("tests that share a name are counted", () => {
    expect(losses([ran("a"), ran("a")], [ran("a")])).toEqual(["a gone"]);
  });

  test("a moved test is excused only if its successor ran", () => {
    const moved = [{ kind: "moved", before: ref("a"), after: ref("b", "b.test.js") }];
    expect(losses([ran("a")], [ran("b", "passed", "b.test.js")], moved)).toEqual([]);
    expect(losses([ran("a")], [ran("b", "skipped", "b.test.js")], moved)).toEqual(["a gone"]);
    expect(losses([ran("a")], [ran("c", "passed", "b.test.js")], moved)).toEqual(["a gone"]);
  });

  test("a table may change its cases' names, and may not lose a case", () => {
    const table = ref("test_sum", "t.py", true);
    const changes = [{ kind: "edited", before: table, after: table }];
    const cases = (...ids) => ids.map((id) => ran(`test_sum[${id}]`, "passed", "t.py", "pytest"));
    expect(losses(cases(1, 2), cases(1, 3), changes)).toEqual([]);
    expect(losses(cases(1, 2), cases(1), changes)).toEqual(["test_sum[2] gone"]);
  });

  test("a name that is computed from data may change, as evidence", () => {
    expect(losses([ran("is 1.0")], [ran("is 1.1")])).toEqual(["is 1.0 renamed"]);
  });

  test("a file that could not load on the base is not lost when its tests run", () => {
    const unloaded = { ...ran("", "failed"), path: [] };
    expect(losses([unloaded], [ran("a")])).toEqual([]);
    expect(losses([unloaded], [ran("a", "passed", "b.test.js")])).toHaveLength(1);
  });

  test("whatever the order, exactly the tests taken out are lost", () => {
    const tests = fc.array(fc.tuple(fc.string({ maxLength: 2 }), fc.boolean()));
    fc.assert(
      fc.property(tests, (all) => {
        const kept = all.filter(([, keep]) => keep).map(([name]) => ran(name));
        const taken = all.filter(([, keep]) => !keep).map(([name]) => `${name} gone`);
        const base = all.map(([name]) => ran(name));
        expect(losses(base, kept.reverse()).sort()).toEqual(taken.sort());
      }),
      { seed: 1 },
    );
  });

  test("50,000 tests that all moved are matched", () => {
    const many = (folder) =>
      Array.from({ length: 50_000 }, (_, n) => ran(`case ${n}`, "passed", `${folder}/${n % 500}.js`));
    const [base, candidate] = [many("old"), many("new")];
    const changes = base.map(({ path: [name], file }, n) => ({
      kind: "moved",
      before: ref(name, file),
      after: ref(name, candidate[n].file),
    }));
    expect(losses(base, candidate.slice(1), changes)).toEqual(["case 0 gone"]);
  });
});

describe("errors of linters and compilers", () => {
  const lint = { name: "lint" };
  const red = (output) => ({ command: "lint", exitCode: 1, timedOut: false, output });
  const FORMS = {
    tsc: (line) => `src/a.ts(${line},5): error TS2322: Type 'string' is not assignable to type 'number'.`,
    "tsc --pretty": (line) =>
      `\x1b[96msrc/a.ts\x1b[0m:${line}:5 - error TS2322: No.\r\n\r\nFound 1 error in src/a.ts:${line}`,
    eslint: (line) =>
      `\nsrc/a.ts\n  ${line}:7  error    'x' is unused  no-unused-vars\n  1:1  warning  Hm  no-console\n\n✖ 2 problems`,
    mypy: (line) => `src/a.ts:${line}: error: Incompatible types  [assignment]\nsrc/a.ts:${line}: note: See this`,
    rustc: (line) => `error[E0308]: mismatched types\n --> src/a.ts:${line}:5\n  |\n${line} | let x`,
    maven: (line) => `[ERROR] src/a.ts:[${line},5] cannot find symbol\n[INFO] Total time: ${line}.1 s`,
    turbo: (line) => `web:lint: src/a.ts:${line}:1: F401 unused import`,
  };

  test.each(Object.entries(FORMS))("an error of %s keeps its id when its line moves", (_name, form) => {
    const [before, after] = [3, 14].map((line) => failuresOf(lint, red(form(line))));
    expect(after).toMatchObject([{ id: before[0].id, path: "src/a.ts", line: 14 }]);
    expect(failuresAgainst(lint, red(form(14)), red(form(3)))).toMatchObject([{ needsWaiver: expect.any(String) }]);
  });

  test("one more of a known error is new", () => {
    const found = failuresAgainst(lint, red(`${FORMS.tsc(1)}\n${FORMS.tsc(9)}`), red(FORMS.tsc(3)));
    expect(found.map((each) => Boolean(each.needsWaiver))).toEqual([true, false]);
  });

  test("a crash does not hide behind known errors", () => {
    const found = failuresAgainst(lint, red(`${FORMS.tsc(3)}\nFatal: out of memory`), red(FORMS.tsc(3)));
    expect(found.map((each) => Boolean(each.needsWaiver))).toEqual([true, false]);
  });

  test("an output of no known form is the same failure at another time and in another temporary folder", () => {
    const idOf = (text) => failuresOf(lint, red(text))[0].id;
    const first = idOf("12:01:02 FAIL: expected 3 in /tmp/tmp.x81/out after 0.31s");
    expect(idOf("13:44:09 FAIL: expected 3 in /tmp/tmp.Qz7/out after 2.5s")).toBe(first);
    expect(idOf("12:01:02 FAIL: expected 4 in /tmp/tmp.x81/out after 0.31s")).not.toBe(first);
  });
});
