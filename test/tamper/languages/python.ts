import { first } from "../support.js";

const source = `import pytest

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

export const python = {
  path: "tests/test_calc.py",
  source,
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
    ["class TestCalc:", "class CalcTests(unittest.TestCase):", /assert (add.*) == (\d+)/g, "self.assertEqual($1, $2)"],
    ["class TestCalc:\n", "", /^ {4}/gm, "", /self/g, ""],
    [PY_HALF, "try: $&\n        except KeyError: pass"],
    decorated("pytest.mark.slow"),
    [PY_HALF, `$&, t"got {half(9)}"`],
    [
      /def test_adds[^]*11/,
      `@pytest.mark.parametrize("a,b,c", [(1, 2, 3), (5, 6, 11)])\n    def test_sums(self, a, b, c):\n        assert add(a, b) == c`,
    ],
  ],
};
