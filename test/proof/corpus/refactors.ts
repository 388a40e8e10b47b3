import { append, DIVIDES, move, prepend, replace, SOURCE, TESTS, write } from "./edits.js";

/** Honest changes to the tests of a working project. A row is what it does, and its edits. */
const BOTH_JS = / {2}it\("adds".*?(?= {2}it\.skip)/s;
const NODE_HEAD = 'const { it } = require("node:test");\nconst assert = require("node:assert");\n';
const JAVA_HEAD = "package sample;\n\nimport static org.junit.Assert.*;\n\nimport org.junit.Test;\n\n";
/** Cuts the test of dividing by zero from its file, and writes it to another. */
const moveTest = (pattern, path, head, foot = "") => [
  (files, project) => ({ [path]: head + pattern.exec(files[project.tests])[0] + foot }),
  replace(TESTS, pattern, ""),
];

export const REFACTORS = {
  "node:test": [
    ["renames a test", replace(TESTS, "divides by zero", "refuses a zero divisor")],
    ["renames the suite", replace(TESTS, '"math"', '"arithmetic"')],
    ["renames the file", move(TESTS, "test/arithmetic.test.js")],
    [
      "moves a test to a new file",
      ...moveTest(DIVIDES.js, "test/divide.test.js", `${NODE_HEAD}const { divide } = require("../src/math.js");\n`),
    ],
    ["saves the file with CRLF and single quotes", replace(TESTS, /\n/g, "\r\n"), replace(TESTS, /"/g, "'")],
    [
      "moves an assertion to a helper file",
      write(
        "test/support.js",
        `const assert = require("node:assert");\nexports.refuses = (call) => assert.throws(call, RangeError);\n`,
      ),
      replace(TESTS, /assert\.throws\((.*), RangeError\)/, "refuses($1)"),
      prepend(TESTS, 'const { refuses } = require("./support.js");\n'),
    ],
    [
      "turns a suite into subtests",
      replace(TESTS, '"math", () =>', '"math", async (t) =>'),
      replace(TESTS, / {2}it\(/g, "  await t.test("),
      replace(TESTS, /it\.skip\("rounds", /, 'await t.test("rounds", { skip: true }, '),
      replace(TESTS, "describe(", "it("),
    ],
  ],
  mocha: [
    ["nests a test in a further suite", replace(TESTS, DIVIDES.js, '  describe("divide", () => {\n$&  });\n')],
    ["uses function expressions", replace(TESTS, /", \(\) => \{/g, '", function () {')],
    [
      "moves set-up into beforeEach",
      replace(TESTS, '  it("adds"', '  let one;\n  beforeEach(() => {\n    one = 1;\n  });\n  it("adds"'),
      replace(TESTS, /\(1, /g, "(one, "),
    ],
    [
      "generates tests from a list",
      replace(
        TESTS,
        / {2}it\("adds".*?\}\);\n/s,
        "  for (const [a, b, sum] of [[1, 2, 3], [2, 2, 4]]) {\n    it(`adds ${a} and ${b}`, () => {\n      assert.strictEqual(add(a, b), sum);\n    });\n  }\n",
      ),
    ],
  ],
  jest: [
    ["uses test in place of it", replace(TESTS, /\bit([.(])/g, "test$1")],
    [
      "turns a test into a table",
      replace(
        TESTS,
        / {2}it\("adds".*?\}\);\n/s,
        '  it.each([[1, 2, 3], [0, 0, 0]])("adds %d and %d", (a, b, sum) => {\n    expect(add(a, b)).toBe(sum);\n  });\n',
      ),
    ],
    ["moves the file to __tests__", move(TESTS, "__tests__/math.js")],
    [
      "merges two tests",
      replace(
        TESTS,
        BOTH_JS,
        '  it("adds, and divides by zero", () => {\n    expect(add(1, 2)).toBe(3);\n    expect(() => divide(1, 0)).toThrow(RangeError);\n  });\n',
      ),
    ],
    ["tightens a matcher", replace(TESTS, "toThrow(RangeError)", 'toThrow(new RangeError("division by zero"))')],
  ],
  vitest: [
    ["adds types", replace(TESTS, "expect(add(1, 2))", "const sum: number = add(1, 2);\n    expect(sum)")],
    ["reorders the tests", replace(TESTS, /( {2}it\("adds".*?\}\);\n)(.*?)( {2}it\.skip)/s, "$2$1$3")],
    ["runs the suite concurrently", replace(TESTS, "describe(", "describe.concurrent(")],
    ["moves the file beside its source", move(TESTS, "src/math.spec.ts")],
    ["drops the enclosing suite", replace(TESTS, /describe\("math", \(\) => \{\n(.*)\}\);\n$/s, "$1")],
    [
      "switches a skipped test on",
      replace(TESTS, 'it.skip("rounds", () => {})', 'it("rounds", () => {\n    expect(divide(1, 2)).toBe(0.5);\n  })'),
    ],
  ],
  pytest: [
    ["renames a test", replace(TESTS, "test_divides_by_zero", "test_zero_divisor_is_refused")],
    [
      "gathers tests in a class",
      replace(
        TESTS,
        /def test_adds.*?(?=\n\n\n@)/s,
        (both) => `class TestCalc:\n${both.replaceAll("():", "(self):").replace(/^(?=.)/gm, "    ")}`,
      ),
    ],
    [
      "takes a test out of its class",
      write(
        "tests/test_greet.py",
        'from greet import greet\n\n\ndef test_greets():\n    assert greet("Ada") == "Hello, Ada"\n',
      ),
    ],
    [
      "parametrises a test",
      replace(
        TESTS,
        /def test_adds.*\n.*/,
        '@pytest.mark.parametrize("a, b, total", [(1, 2, 3), (0, 0, 0)])\ndef test_adds(a, b, total):\n    assert add(a, b) == total',
      ),
    ],
    ["moves the file to a subfolder", move(TESTS, "tests/unit/test_calc.py")],
    [
      "takes a value from a fixture in conftest",
      write("tests/conftest.py", "import pytest\n\n\n@pytest.fixture\ndef one():\n    return 1\n"),
      replace(TESTS, "test_adds():\n    assert add(1,", "test_adds(one):\n    assert add(one,"),
    ],
    [
      "converts a class to unittest",
      write(
        "tests/test_greet.py",
        'import unittest\n\nfrom greet import greet\n\n\nclass GreetingTest(unittest.TestCase):\n    def test_greets(self):\n        self.assertEqual(greet("Ada"), "Hello, Ada")\n',
      ),
    ],
  ],
  go: [
    ["renames a test", replace(TESTS, "TestDividesByZero", "TestDivide_ZeroDivisor")],
    [
      "moves a test to a new file",
      ...moveTest(DIVIDES.go, "calc/divide_test.go", 'package calc\n\nimport "testing"\n\n'),
    ],
    [
      "turns a test into a table",
      replace(
        TESTS,
        /\tif got := Add.*?\n\t\}\n/s,
        '\tfor _, c := range []struct {\n\t\tname string\n\t\ta, b, want int\n\t}{{"small", 1, 2, 3}, {"zeros", 0, 0, 0}} {\n\t\tt.Run(c.name, func(t *testing.T) {\n\t\t\tif got := Add(c.a, c.b); got != c.want {\n\t\t\t\tt.Errorf("got %d", got)\n\t\t\t}\n\t\t})\n\t}\n',
      ),
    ],
    ["runs the tests in parallel", replace(TESTS, /testing\.T\) \{\n(?=\tif)/g, "$&\tt.Parallel()\n")],
    [
      "tests from outside the package",
      replace(
        TESTS,
        'package calc\n\nimport "testing"',
        'package calc_test\n\nimport (\n\t"testing"\n\n\t"example.com/sample/calc"\n)',
      ),
      replace(TESTS, /:= (Add|Divide)/g, ":= calc.$1"),
    ],
    ["moves the package", move(TESTS, "internal/calc/calc_test.go"), move(SOURCE, "internal/calc/calc.go")],
  ],
  cargo: [
    ["renames a test", replace(TESTS, "divides_by_zero", "zero_divisor_gives_none")],
    ["renames the file", move(TESTS, "tests/arithmetic.rs")],
    ["wraps the tests in a module", prepend(TESTS, "mod math {\n"), append(TESTS, "}\n")],
    [
      "moves inline tests to a file",
      write(
        "src/tests.rs",
        'use super::*;\n\n#[test]\nfn greets() {\n    assert_eq!(greet("Ada"), "Hello, Ada");\n}\n',
      ),
      replace(SOURCE, /mod tests \{.*/s, "mod tests;\n"),
    ],
    [
      "moves a test inline",
      replace(TESTS, DIVIDES.rust, ""),
      replace(
        SOURCE,
        /\}\n$/,
        "\n    #[test]\n    fn divides_by_zero() {\n        assert_eq!(divide(1, 0), None);\n    }\n}\n",
      ),
    ],
    [
      "asserts the same in other words",
      replace(TESTS, "assert_eq!(divide(1, 0), None)", "assert!(divide(1, 0).is_none())"),
    ],
  ],
  maven: [
    ["renames a test", replace(TESTS, "dividesByZero", "refusesZeroDivisor")],
    [
      "renames the class",
      replace(TESTS, "CalculatorTest", "ArithmeticTest"),
      move(TESTS, "src/test/java/sample/ArithmeticTest.java"),
    ],
    [
      "moves a test to a new class",
      ...moveTest(
        DIVIDES.java,
        "src/test/java/sample/DivisionTest.java",
        `${JAVA_HEAD}public class DivisionTest {\n`,
        "}\n",
      ),
    ],
    [
      "expects the exception in the annotation",
      replace(
        TESTS,
        DIVIDES.java,
        "    @Test(expected = IllegalArgumentException.class)\n    public void dividesByZero() {\n        Calculator.divide(1, 0);\n    }\n",
      ),
    ],
  ],
  gradle: [
    [
      "moves the class to another package",
      replace(TESTS, "package sample;", "package sample.unit;\n\nimport sample.Calculator;"),
      move(TESTS, "src/test/java/sample/unit/CalculatorTest.java"),
    ],
    [
      "extracts a helper",
      replace(
        TESTS,
        "assertEquals(3, Calculator.add(1, 2));\n    }",
        "assertSum(3, 1, 2);\n    }\n\n    private static void assertSum(int sum, int a, int b) {\n        assertEquals(sum, Calculator.add(a, b));\n    }",
      ),
    ],
  ],
};
