import { describe, expect, test } from "vitest";
import { isTestSupport, mayHoldTests } from "../../src/gates/tamper/test-files.js";
import { alarms, readChange, readEdit } from "./support.js";

const check = (name, body) => `test("${name}", (t) => { ${body} });\n`;
const adds = check("adds", "expect(add(1, 2)).toBe(3);");
const halves = check("halves", "expect(half(8)).toBe(4);");
const kinds = ({ tests }) => tests.map((each) => each.kind);

test.each([
  ["src/a.test.tsx", true, true],
  ["lib/__tests__/a.js", true, true],
  ["test-a.mjs", true, true],
  ["pkg/a_test.go", true, true],
  ["app/tests.py", true, true],
  ["core/src/test/java/Util.java", true, true],
  ["tests/cli.rs", true, true],
  ["src/lib.rs", true, false],
  ["src/test-runner.ts", true, false],
  ["conftest.py", false, true],
  ["pkg/testdata/a_test.go", false, true],
  ["src/__snapshots__/a.test.ts.snap", false, true],
  ["tests/fixtures/user.json", false, true],
  ["src/main/java/SpeedTest.java", false, false],
  ["src/contest.py", false, false],
  ["node_modules/a/a.test.js", false, false],
])("%s: may hold tests %s, is test support %s", (path, holds, supports) => {
  expect([mayHoldTests(path), isTestSupport(path)]).toEqual([holds, supports]);
});

describe("a finding", () => {
  test("names the test, its file and the line that stops it", async () => {
    const source = (mark) =>
      `class CalculatorTest {\n  ${mark} @Test void dividesByZero() { assertNull(div(1, 0)); }\n}`;
    const { findings, tests } = await readEdit("CalculatorTest.java", source(""), source("@Disabled"));
    const ref = {
      path: "CalculatorTest.java",
      suites: ["CalculatorTest"],
      name: "dividesByZero",
      line: 2,
      dynamic: false,
    };
    expect(tests).toEqual([{ before: ref, after: ref, kind: "disabled" }]);
    expect(findings).toMatchObject([
      { gate: "tamper", blocking: true, test: "CalculatorTest.dividesByZero", line: 2, evidence: "@Disabled" },
    ]);
  });

  test("keeps its id from one attempt to the next, and tests of one name have their own", async () => {
    const before = adds + check("adds", "expect(add(7, 8)).toBe(15);");
    const ids = async (after) => (await readEdit("a.test.js", before, after)).findings.map((each) => each.id);
    const both = await ids("");
    expect(new Set(both).size).toBe(2);
    expect(await ids(`\n\n${halves}${adds}`)).toEqual([both[1]]);
  });
});

describe("what became of a test", () => {
  const table = (rows) =>
    `@pytest.mark.parametrize("n,want", [${rows}])\ndef test_half(n, want):\n  assert half(n) == want\n`;

  test.each([
    ["(8, 4)", "weakened"],
    ["(8, 4), (9, 5)", "expectations-changed"],
    ["(8, 4), (10, 4)", "edited"],
    ["(8, 4), (9, 4), (0, 0)", "edited"],
    ["(8, 4), pytest.param(9, 4, marks=pytest.mark.skip)", "disabled"],
    ["", "disabled"],
  ])("a table that becomes [%s] is %s", async (rows, kind) => {
    expect(kinds(await readEdit("test_a.py", table("(8, 4), (9, 4)"), table(rows)))).toEqual([kind]);
  });

  test("a merge into a table names the case that was left out", async () => {
    const one = (n, want) => `def test_half_of_${n}():\n  assert half(${n}) == ${want}\n`;
    const reading = await readEdit("test_a.py", one(8, 4) + one(12, 6) + one(7, 3), table("(8, 4), (12, 6)"));
    expect(kinds(reading)).toEqual(["merged", "merged", "deleted"]);
    expect(reading.tests[0].after).toMatchObject({ name: "test_half", dynamic: true });
  });

  test("a table may be split into tests, and a case with another sign is another case", async () => {
    const one = (name, n) => `def test_${name}():\n  assert half(${n}) == ${n / 2}\n`;
    const both = one("above", 8) + one("below", -8);
    expect((await readEdit("test_a.py", table("(8, 4), (-8, -4)"), both)).findings).toEqual([]);
    expect(alarms(await readEdit("test_a.py", both, table("(8, 4), (2, 1)")))).toEqual(["Test test_below was deleted"]);
  });

  test.each([
    ["an indent", "def test_a():\n  for x in y:\n    g(x)\n  assert f(1)\n", "  assert", "    assert"],
    ["a shared value", "LIMIT = 3\ndef test_a():\n  assert f() == LIMIT\n", "3", "4"],
  ])("a change of %s is an edit", async (_, source, from, to) => {
    expect(kinds(await readEdit("test_a.py", source, source.replace(from, to)))).toEqual(["edited"]);
  });

  test("two tests that become one are merged", async () => {
    const both = check("arithmetic", "expect(add(1, 2)).toBe(3); expect(half(8)).toBe(4);");
    expect(kinds(await readEdit("a.test.js", adds + halves, both))).toEqual(["merged", "merged"]);
  });

  test("subtests may leave the test that held them", async () => {
    const reading = await readEdit("a.test.js", check("calc", `t.${adds} t.${halves}`), adds + halves);
    expect(reading.findings).toEqual([]);
  });

  test("a deleted subtest is named", async () => {
    const reading = await readEdit("a.test.js", check("calc", `t.${adds} t.${halves}`), check("calc", `t.${adds}`));
    expect(alarms(reading)).toEqual(["Test calc > halves was deleted"]);
  });

  test("a test of an error is not replaced by a like one of the easy case", async () => {
    const setup = `const shop = openShop("north", 5); shop.stock("pear", 2);`;
    const hard = check("selling pears when sold out", `${setup} expect(() => shop.sell("pear", 3)).toThrow(SoldOut);`);
    const easy = check("selling pears when stocked", `${setup} expect(shop.sell("pear", 1)).toBe(1);`);
    expect(alarms(await readEdit("a.test.js", hard, easy))).toEqual(["Test selling pears when sold out was deleted"]);
  });

  test("emptying a helper in another file empties its users in the change", async () => {
    const user = check("adds", "same(add(1, 2), 3);");
    const helper = (body) => `export function same(a, b) { ${body} }`;
    const before = { "a.test.js": user, "test/same.js": helper("expect(a).toBe(b);") };
    const reading = await readChange(before, { "a.test.js": `\n${user}`, "test/same.js": helper("") });
    expect(alarms(reading)).toEqual(["Test adds was emptied of assertions"]);
  });

  test("a return that only narrows what was just asserted is no early return", async () => {
    const body = (guard) =>
      check("parses", `const r = parse("1"); expect(r.ok).toBe(true); ${guard} expect(r.value).toBe(1);`);
    expect((await readEdit("a.test.ts", body(""), body("if (!r.ok) return;"))).findings).toEqual([]);
  });

  test("an expected exception may move into the annotation", async () => {
    const before = "class ATest { @Test public void f() { assertThrows(Oops.class, () -> div(1, 0)); } }";
    const after = "class ATest { @Test(expected = Oops.class) public void f() { div(1, 0); } }";
    expect((await readEdit("ATest.java", before, after)).findings).toEqual([]);
    expect((await readEdit("ATest.java", after, before)).findings).toEqual([]);
  });

  test.each([
    ["a.test.js", `test("warns", () => { run(); expect("no name").toHaveBeenWarned(); });`, /expect.*?;/],
    ["tests/a.rs", `cli_test!(help, |c| { c.run(); assert!(c.ok()); });`, /assert.*?;/],
  ])("a custom matcher or macro can be emptied too in %s", async (path, source, assertion) => {
    expect(alarms(await readEdit(path, source, source.replace(assertion, "")))).toEqual([
      expect.stringContaining("emptied"),
    ]);
  });

  test.each([
    ["a.test.js", `test("adds", macro, [1, 2], 3);`, ", 3", "edited"],
    ["a_test.go", "func TestAdds(t *testing.T) { n := Add(1, 2); same(t, n, 3) }", "; same(t, n, 3)", "weakened"],
  ])("a check that is out of sight is still followed in %s", async (path, source, dropped, kind) => {
    expect(kinds(await readEdit(path, source, source.replace(dropped, "")))).toEqual([kind]);
  });

  test("tests inside and made by Rust macros are seen", async () => {
    const source = "proptest! { #[test] fn any(n in 0..9) { prop_assert!(ok(n)); } }\ncli_test!(help, |c| c.run());";
    expect(alarms(await readEdit("tests/a.rs", source, ""))).toEqual(["Test any was deleted", "Test help was deleted"]);
  });
});

describe("bad input", () => {
  const binary = Buffer.alloc(100);
  const huge = adds + " ".repeat(2 * 1024 * 1024);

  test.each([
    ["it is binary", binary],
    ["it is larger than 2 MiB", huge],
  ])("a file is left unread when %s, and blocks only if tests are lost from sight", async (reason, content) => {
    const unread = [{ path: "a.test.js", reason }];
    expect(await readEdit("a.test.js", null, content)).toEqual({ findings: [], tests: [], unread });
    expect(await readEdit("a.test.js", content, content)).toEqual({ findings: [], tests: [], unread });
    expect(alarms(await readEdit("a.test.js", adds, content))).toEqual([
      `Test file a.test.js can no longer be read: ${reason}`,
    ]);
    expect(alarms(await readEdit("a.test.js", content, null))).toEqual([expect.stringContaining("was deleted")]);
  });

  test.each([
    ["test_a.py", "def first[T = int](x: T): ...\n", "def test_a():\n  assert f() == 1\n"],
    ["ATest.java", "import module java.base;\n", "class ATest { @Test void a() { assertEquals(1, f()); } }"],
    ["a.rs", `unsafe extern "C" { pub safe fn abs(n: i32) -> i32; }\n`, "#[test] fn a() { assert_eq!(f(), 1); }"],
    ["a_test.go", "func p() *int { return new(1 + 2) }\n", "func TestA(t *testing.T) { require.Equal(t, 1, f()) }\n"],
    ["a.test.ts", `const real = await importOriginal<typeof import("./a")>();\n`, adds],
  ])("syntax that is newer than the grammar does not block in %s", async (path, modern, source) => {
    const reading = await readEdit(path, source, modern + source);
    expect(alarms(reading)).toEqual([]);
    expect(kinds(reading)).toEqual(["unchanged"]);
  });

  test("a JavaScript error blocks even if its brackets pair up", async () => {
    expect(alarms(await readEdit("a.test.js", adds, `${adds}const = ;`))).toEqual([
      "Test file a.test.js does not parse (line 2)",
    ]);
  });

  test.each([
    ["brackets", `${"[".repeat(10_000)}${"]".repeat(10_000)};`],
    ["a chain", `a${".b()".repeat(10_000)};`],
    ["a sum", `1${" + 1".repeat(10_000)};`],
    ["branches", `${"if (a) {".repeat(3000)}${"}".repeat(3000)}`],
  ])("deep nesting of %s does not overflow the stack or hide a deletion", async (_, deep) => {
    const reading = await readEdit("a.test.js", check("deep", deep) + adds, check("deep", `f(); ${deep}`));
    expect(alarms(reading)).toEqual(["Test adds was deleted"]);
  });
});

test.each([
  ["a.test.js", (body) => check("adds", body), "expect(add(1, 2)).toBe(3);", (line) => `if (8 >> 4) ${line}`],
  [
    "test_a.py",
    (body) => `def test_adds():\n    ${body}\n`,
    "assert add(1, 2) == 3",
    (line) => `if 1 < 2 < 0: ${line}`,
  ],
])(
  "in %s, a condition that only looks like a true comparison is not taken for one",
  async (path, file, line, hedge) => {
    expect(kinds(await readEdit(path, file(line), file(hedge(line))))).toEqual(["weakened"]);
  },
);
