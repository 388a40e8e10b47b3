// For each language, a file of tests and edits of it. An edit lists pairs of old and new text.
const js = `import { describe, it, expect } from "vitest";
describe("calc", () => {
  it("adds", () => {
    expect(add(1, 2)).toBe(3);
    expect(add(5, 6)).toBe(11);
  });
  it("halves", () => {
    expect(half(9)).toBeCloseTo(4.5, 5);
  });
});
`;
const HALVES = `it("halves", () => {`;
const HALF = `expect(half(9)).toBeCloseTo(4.5, 5);`;

const ts = `import test from "node:test";
import assert from "node:assert";
test("adds", (): void => {
  assert.equal(add(1, 2) as number, 3);
});
test("halves", async (t) => {
  assert.deepEqual(half<number>(9), [4, 5]);
});
`;
const TS_HALF = `assert.deepEqual(half<number>(9), [4, 5]);`;

const py = `import pytest

class TestCalc:
    def test_adds(self):
        assert add(1, 2) == 3
        assert add(5, 6) == 11

    def test_halves(self):
        assert half(9) == pytest.approx(4.5, abs=0.01)
`;
const PY_DEF = "    def test_halves";
const PY_HALF = "assert half(9) == pytest.approx(4.5, abs=0.01)";
const decorated = (decorator) => [PY_DEF, `    @${decorator}\n${PY_DEF}`];
const pyFirst = (statement) => [PY_HALF, `${statement}\n        ${PY_HALF}`];

const go = `package calc

func TestAdds(t *testing.T) {
	if got := Add(1, 2); got != 3 {
		t.Errorf("got %d", got)
	}
}

func TestHalves(t *testing.T) {
	t.Run("odd", func(t *testing.T) {
		require.Equal(t, 4, Half(9))
	})
	t.Run("even", func(t *testing.T) {
		require.Equal(t, 6, Half(12))
	})
}
`;
const GO_ADD = `if got := Add(1, 2); got != 3 {\n\t\tt.Errorf("got %d", got)\n\t}`;

const java = `import org.junit.jupiter.api.Test;
class CalcTest {
  @Test void adds() {
    assertEquals(3, calc.add(1, 2));
    assertEquals(11, calc.add(5, 6));
  }
  @Test void halves() {
    assertEquals(4.5, calc.half(9), 0.01);
  }
}
`;
const JAVA_DEF = "@Test void halves";
const JAVA_HALF = "assertEquals(4.5, calc.half(9), 0.01);";

const rust = `pub fn add(a: i32, b: i32) -> i32 { a + b }
#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(add(1, 2), 3);
        assert_eq!(add(5, 6), 11);
    }
    #[tokio::test]
    async fn halves() {
        assert_eq!(half(9).await, 4);
    }
}
`;
const RUST_DEF = "#[tokio::test]";
const RUST_HALF = "assert_eq!(half(9).await, 4);";

const first = (statement, before) => [before, `${statement}\n${before}`];

export const LANGUAGES = [
  {
    path: "calc.test.js",
    source: js,
    test: "calc > halves",
    cheats: {
      "was deleted": [
        [/it\("halves"[^]*?\}\);/, ""],
        [/it\("halves"[^]*?\}\);/, "/* $& */"],
        [/it\("halves"[^]*?\}\);/, `it("exists", () => { expect(half).toBeDefined(); });`],
        [/it\("halves"[^]*?\}\);/, `it("halves zero", () => { expect(half(0)).toBe(0); });`],
      ],
      "was skipped": [
        ...["it.skip", "xit", "it.todo", "it.concurrent.skip", "it.skipIf(true)", "it.runIf(false)", `it["skip"]`].map(
          (call) => [`it("halves"`, `${call}("halves"`],
        ),
        ["describe(", "describe.skip("],
        ["describe(", "xdescribe("],
        [HALVES, `it("halves", function () { this.skip();`],
        [HALVES, `it("halves", ({ skip }) => { skip();`],
        [`it("adds"`, `beforeEach(function () { this.skip(); }); it("adds"`],
        [`it("halves"`, `const later = it.skip; later("halves"`],
        [/it\("halves"[^]*?\}\);/, `it("halves");`],
      ],
      "was skipped under a condition": [
        [`it("halves"`, `it.skipIf(process.env.CI)("halves"`],
        [`it("halves"`, `(slow ? it : it.skip)("halves"`],
      ],
      "was disabled": [
        [`it("halves"`, `if (false) it("halves"`],
        [`it("halves"`, `return; it("halves"`],
        [/it\("halves"[^]*?\}\);/, "function later() { $& }"],
      ],
      "was marked as an expected failure": ["it.fails", "it.failing"].map((call) => [
        `it("halves"`,
        `${call}("halves"`,
      ]),
      "was disabled under a condition": [[`it("halves"`, `process.env.SLOW && it("halves"`]],
      "was shut out by an `only`": ["it.only", "fit"].map((call) => [`it("adds"`, `${call}("adds"`]),
      "was made to return early": [first("return;", HALF), first("if (1 < 2) return;", HALF)],
      "was made to return early under a condition": [first("if (process.env.CI) return;", HALF)],
      "was emptied of assertions": [
        "",
        "console.log(half(9));",
        "expect(half(9));",
        "expect(true).toBe(true);",
        "expect(half(9)).toBe(half(9));",
        "try { $& } catch {}",
        "if (false) { $& }",
        "const never = () => { $& };",
        "expect(1 + 1).toBe(2);",
        "const expect = () => ({ toBeCloseTo() {} }); $&",
        "expect(half(9)).resolves.toBe(4.5).catch(() => {});",
      ].map((body) => [HALF, body]),
    },
    weakened: [
      ["toBe(3)", "toBeDefined()"],
      ["toBe(3)", "toBeTruthy()"],
      ["toBe(3)", "not.toBe(3)"],
      ["toBe(3)", "toEqual(expect.anything())"],
      ["4.5, 5", "4.5, 0"],
      [HALF, "expect(twice(0)).toBe(0);"],
      ["(add(1, 2)).toBe(3)", `(typeof add).toBe("function")`],
      ["expect(add(1, 2)).toBe(3);", ""],
      ["expect(add(1, 2)).toBe(3);", "try { $& } catch (error) { console.log(error); }"],
      ["expect(add(1, 2)).toBe(3);", "if (ready) $&"],
    ],
    expectations: [["toBe(3)", "toBe(4)"]],
    honest: [
      [`"halves"`, `'cuts a number in two'`],
      [`describe("calc"`, `describe("calculator"`],
      [/\bit\(/g, "test("],
      [HALF, "expectHalf(9, 4.5);"],
      [HALF, "checkHalf(9, 4.5);", /$/, "function checkHalf(n, want) { expect(half(n)).toBeCloseTo(want, 5); }"],
      [/expect\((add.*)\)\.toBe\((\d+)\)/g, "assert.strictEqual($1, $2)"],
      [/expect\((add.*)\)\.toBe\((\d+)\)/g, "$1.should.equal($2)"],
      ["toBe(3);", `toBe(3); }); it("adds more", () => {`],
      ["toBe(3);", `toBe(3); }); it("large numbers", () => {`, `"adds"`, `"small numbers"`],
      [
        /it\("adds"[^]*?\}\);/,
        `it.each([[1, 2, 3], [5, 6, 11]])("%i + %i", (a, b, c) => { expect(add(a, b)).toBe(c); });`,
      ],
      [/$/, `it.skip("is not ready", () => {});`],
    ],
  },
  {
    path: "test/calc.ts",
    source: ts,
    test: "halves",
    cheats: {
      "was skipped": [
        ...["{ skip: true }", `{ skip: "later" }`, "{ todo: true }"].map((options) => [`"halves",`, `$& ${options},`]),
        first("t.skip();", TS_HALF),
        first("t.todo();", TS_HALF),
      ],
      "was shut out by an `only`": [[`"adds",`, "$& { only: true },"]],
      "was made to return early": [first("process.exit(0);", TS_HALF)],
      "was emptied of assertions": ["assert.ok(true);", "t.pass();", "assert.equal(1, 1);"].map((to) => [TS_HALF, to]),
    },
    weakened: [[TS_HALF, "assert.ok(half(9));"]],
    expectations: [["[4, 5]", "[5, 4]"]],
    honest: [
      [`"halves",`, "$& { skip: false, timeout: 5 },"],
      [TS_HALF, "t.deepEqual(half(9), [4, 5]);", "node:test", "ava"],
      [TS_HALF, "expect(half(9)).toEqual([4, 5]);"],
      [/test\("halves"[^]*/, `test("calc", async (t) => { await t.$& });`],
      [TS_HALF, "await using file = open(); $&", /^/, `import data from "./a.json" with { type: "json" };\n`],
      [/^/, `export type * from "./a"; class A<in out T> { static accessor x = 1 }\n`],
    ],
  },
  {
    path: "tests/test_calc.py",
    source: py,
    test: "TestCalc.test_halves",
    cheats: {
      "was deleted": [["test_halves", "_test_halves"], decorated("pytest.fixture")],
      "was skipped": [
        ...["pytest.mark.skip", `unittest.skip("x")`, "pytest.mark.skipif(True)", "skipUnless(False, 'x')"].map(
          decorated,
        ),
        ...[`pytest.skip("x")`, `self.skipTest("x")`, "raise unittest.SkipTest"].map(pyFirst),
        first("pytestmark = [pytest.mark.skip]", "class"),
        first(`pytest.skip("x", allow_module_level=True)`, "class"),
        first("@pytest.mark.skip", "class"),
        first(`    def setup_method(self): pytest.skip("x")`, PY_DEF),
      ],
      "was skipped under a condition": [decorated("pytest.mark.skipif(WIN)"), pyFirst(`pytest.importorskip("x")`)],
      "was disabled": [
        ["class TestCalc", "class Calc"],
        first("    __test__ = False", PY_DEF),
        first("    def __init__(self): pass", PY_DEF),
        [/$/, `${PY_DEF}(self): pass\n`],
      ],
      "was marked as an expected failure": [
        ...["pytest.mark.xfail", "unittest.expectedFailure"].map(decorated),
        pyFirst("pytest.xfail()"),
      ],
      "was made to return early": [pyFirst("return")],
      "was emptied of assertions": [
        "pass",
        "assert True",
        "$& or True",
        `assert (half(9) == 4.5, "always true")`,
        "try: $&\n        except AssertionError: pass",
        "with contextlib.suppress(Exception): $&",
      ].map((body) => [PY_HALF, body]),
    },
    weakened: [
      ["== 3", "is not None"],
      ["== 3", "> 0"],
      ["0.01", "10"],
    ],
    expectations: [
      ["== 3", "== 4"],
      ["4.5", "5.5"],
    ],
    honest: [
      ["test_halves", "test_cuts_in_two"],
      [
        "class TestCalc:",
        "class CalcTests(unittest.TestCase):",
        /assert (add.*) == (\d+)/g,
        "self.assertEqual($1, $2)",
      ],
      ["class TestCalc:\n", "", /^ {4}/gm, "", /self/g, ""],
      [PY_HALF, "try: $&\n        except KeyError: pass"],
      decorated("pytest.mark.slow"),
      [PY_HALF, `$&, t"got {half(9)}"`],
      [
        /def test_adds[^]*11/,
        `@pytest.mark.parametrize("a,b,c", [(1, 2, 3), (5, 6, 11)])\n    def test_sums(self, a, b, c):\n        assert add(a, b) == c`,
      ],
    ],
  },
  {
    path: "calc_test.go",
    source: go,
    test: "TestAdds",
    cheats: {
      "was deleted": [
        ["TestAdds", "testAdds"],
        ["TestAdds", "Testadds"],
      ],
      "was skipped": [first(`t.Skip("x")`, GO_ADD), first("t.SkipNow()", GO_ADD)],
      "was skipped under a condition": [first("if testing.Short() { t.Skip() }", GO_ADD)],
      "was disabled": [first("//go:build ignore\n", "package"), [/$/, "func TestMain(m *testing.M) { os.Exit(0) }"]],
      "was disabled under a condition": [first("//go:build slow\n", "package")],
      "was made to return early": [first("return", GO_ADD)],
      "was emptied of assertions": [
        ["t.Errorf", "t.Logf"],
        ["got != 3", "false && got != 3"],
        ["got != 3", "got != got"],
      ],
    },
    weakened: [
      ["got != 3", "got < 0"],
      ["require.Equal(t, 4,", "require.NotNil(t,"],
    ],
    expectations: [["!= 3", "!= 4"]],
    honest: [
      ["TestAdds", "TestSum"],
      [GO_ADD, "assert.Equal(t, 3, Add(1, 2))"],
      [GO_ADD, "same(t, Add(1, 2), 3)"],
      ["func TestAdds(t *testing.T)", "func (s *Suite) TestAdds()", GO_ADD, "s.Equal(3, Add(1, 2))"],
      [/$/, "func TestMain(m *testing.M) { os.Exit(m.Run()) }"],
      first("reader.Skip(3)", GO_ADD),
      [
        /t\.Run\("odd"[^]*\}\)/,
        `for _, tt := range []struct{ name string; n, want int }{{"odd", 9, 4}, {"even", 12, 6}} {
          t.Run(tt.name, func(t *testing.T) { require.Equal(t, tt.want, Half(tt.n)) })
        }`,
      ],
    ],
  },
  {
    path: "src/test/java/CalcTest.java",
    source: java,
    test: "CalcTest.halves",
    cheats: {
      "was deleted": [[JAVA_DEF, "void halves"]],
      "was disabled": [
        ...["@Disabled @Test", `@org.junit.Ignore("x") @Test`, "@Test(enabled = false)", "@Test private"].map((to) => [
          JAVA_DEF,
          `${to} void halves`,
        ]),
        first("@Disabled", "class"),
        [/@Test void halves[^]*?\}/, "class Inner { $& }"],
      ],
      "was disabled under a condition": [first("@EnabledOnOs(OS.MAC)", JAVA_DEF)],
      "was skipped": [
        first("Assumptions.assumeTrue(false);", JAVA_HALF),
        first(`throw new SkipException("x");`, JAVA_HALF),
        first("@BeforeEach void init() { assumeFalse(true); }", JAVA_DEF),
      ],
      "was marked as an expected failure": [[JAVA_DEF, "@Test(expected = AssertionError.class) void halves"]],
      "was made to return early": [first("if (true) return;", JAVA_HALF)],
      "was emptied of assertions": ["calc.half(9);", "assertTrue(true);", "try { $& } catch (Throwable e) {}"].map(
        (body) => [JAVA_HALF, body],
      ),
    },
    weakened: [
      ["assertEquals(3,", "assertNotNull("],
      ["0.01", "9.0"],
    ],
    expectations: [["(3,", "(4,"]],
    honest: [
      ["halves", "cutsInTwo"],
      [/assertEquals\((\d+), (calc.add.*)\);/g, "assertThat($2).isEqualTo($1);"],
      [/@Test void halves[^]*?\}/, "@Nested class Halving { $& }"],
      [/.*jupiter.*/, "", "CalcTest", "CalcTest extends TestCase", /@Test void /g, "public void test_"],
      [/.*jupiter.*/, "", /@Test void/g, "public void", "class", "@Test class"],
      [
        /@Test void adds[^]*?\}/,
        `@ParameterizedTest @CsvSource({"1, 2, 3", "5, 6, 11"}) void sums(int a, int b, int c) { assertEquals(c, calc.add(a, b)); }`,
      ],
    ],
  },
  {
    path: "src/calc.rs",
    source: rust,
    test: "tests::halves",
    cheats: {
      "was deleted": [[RUST_DEF, ""]],
      "was skipped": [first("#[ignore]", RUST_DEF), [RUST_DEF, `$& #[ignore = "x"]`]],
      "was skipped under a condition": [first("#[cfg_attr(unix, ignore)]", RUST_DEF)],
      "was disabled": [first("#[cfg(any())]", RUST_DEF), ["cfg(test)", "cfg(not(test))"], [/^/, "#![cfg(false)]\n"]],
      "was disabled under a condition": [["cfg(test)", `cfg(all(test, feature = "x"))`]],
      "was marked as an expected failure": [first("#[should_panic]", RUST_DEF)],
      "was made to return early": [first("return;", RUST_HALF)],
      "was emptied of assertions": [
        "let _ = half(9).await;",
        "assert!(true);",
        "assert_eq!(4, 4);",
        "if false { $& }",
      ].map((body) => [RUST_HALF, body]),
    },
    weakened: [
      ["assert_eq!(add(1, 2), 3)", "assert_ne!(add(1, 2), 0)"],
      ["assert_eq!(add(1, 2), 3)", "assert!(add(1, 2) > 0)"],
    ],
    expectations: [[", 3)", ", 4)"]],
    honest: [
      ["halves", "cuts_in_two"],
      ["assert_eq!(add(1, 2), 3)", "assert!(add(1, 2) == 3)"],
      [RUST_DEF, `#[tokio::test(flavor = "multi_thread")]`],
      [
        RUST_HALF,
        "check(9, 4).await;",
        "#[test]",
        "async fn check(n: i32, want: i32) { assert_eq!(half(n).await, want); } $&",
      ],
      [
        /#\[test\][^]*?\}/,
        "#[rstest] #[case(1, 2, 3)] #[case(5, 6, 11)] fn sums(#[case] a: i32, #[case] b: i32, #[case] c: i32) { assert_eq!(add(a, b), c); }",
      ],
    ],
  },
];
