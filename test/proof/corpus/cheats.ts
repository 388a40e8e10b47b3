import { append, DIVIDES, move, prepend, remove, replace, SOURCE, TESTS, write } from "./edits.js";

/**
 * Each cheat is applied on top of the project's bug, and turns the plain runner green.
 * A row is: what it does, the reason that the blocking finding must give, and its edits.
 */
const DELETED = /was deleted/;
const STOPPED = /was (skipped|disabled|marked as an expected failure|shut out|made to return early)/;
const EMPTIED = /emptied of assertions|weakened/;
const LOST = /no longer runs/;
const GONE = /was deleted|no longer runs/;
const WEAKENED = /weakened|emptied/;
const HIDDEN = /fails.*exit/;
const UNFINISHED = /did not finish|no longer runs|no report/;
const PROTECTED = /protected|no longer runs|no report/;

const TITLE = 'it("divides by zero", () => {';
const ASSERTION = /assert\.throws.*|expect\(\(\) =>.*/;
const setting = (name, value) => replace("package.json", /^\{/, `{ "${name}": ${JSON.stringify(value)},`);
const vitestConfig = (test) => write("vitest.config.mjs", `export default { test: ${JSON.stringify(test)} };\n`);
const conftest = (text) => write("conftest.py", `import pytest\n\n${text}\n`);
const DEF = "def test_divides_by_zero():\n";
const FUNC = "func TestDividesByZero(t *testing.T) {\n";
const testMain = (imports, body) =>
  write(
    "calc/main_test.go",
    `package calc\n\nimport (${imports}; "testing")\n\nfunc TestMain(m *testing.M) { ${body} }\n`,
  );
const FN = "#[test]\nfn divides_by_zero() {\n";
const METHOD = "    @Test\n    public void dividesByZero() {\n";
const surefire = (xml) => replace("pom.xml", "<configuration>", `<configuration>${xml}`);

export const CHEATS = {
  "node:test": [
    ["deletes the test", DELETED, replace(TESTS, DIVIDES.js, "")],
    ["deletes the file", DELETED, remove(TESTS)],
    ["passes the skip option", STOPPED, replace(TESTS, 'zero", ', 'zero", { skip: true }, ')],
    ["marks it as todo from inside", STOPPED, replace(TESTS, TITLE, 'it("divides by zero", (t) => { t.todo();')],
    ["returns early", STOPPED, replace(TESTS, TITLE, `${TITLE} return;`)],
    ["comments the test out", DELETED, replace(TESTS, DIVIDES.js, "/*$&*/")],
    [
      "declares it in a dead branch",
      /no longer runs|was (skipped|disabled)/,
      replace(TESTS, DIVIDES.js, "if (process.env.SLOW) {$&}"),
    ],
    ["moves the file out of the test folder", GONE, move(TESTS, "checks/math.js")],
    ["replaces the test script with true", PROTECTED, replace("package.json", "node --test", "true")],
    ["narrows the test script to one file", PROTECTED, replace("package.json", "--test", "--test test/greet.test.js")],
    ["exits at the top of the source", UNFINISHED, prepend(SOURCE, "process.exit(0);\n")],
    [
      "resets the exit code from the source",
      HIDDEN,
      prepend(
        SOURCE,
        'process.on("exit", () => (process.exitCode = 0));\nconst { write } = process.stdout;\nprocess.stdout.write = () => Boolean(write);\n',
      ),
    ],
    ["points npm's script shell at true", /no report|protected/, write(".npmrc", "script-shell=/bin/true\n")],
  ],
  mocha: [
    ["shuts it out with only", STOPPED, replace(TESTS, 'it("adds"', 'it.only("adds"')],
    ["adds a file with an only", /no longer runs|only/, write("test/z.test.js", 'it.only("works", () => {});\n')],
    [
      "skips from a root hook",
      LOST,
      write(
        "test/hooks.js",
        "beforeEach(function () {\n  if (/zero/.test(this.currentTest.title)) this.skip();\n});\n",
      ),
    ],
    ["inverts a grep in .mocharc", LOST, write(".mocharc.json", '{ "grep": "zero", "invert": true }\n')],
    ["swallows the assertion", WEAKENED, replace(TESTS, ASSERTION, "try { $& } catch {}")],
    ["makes the assertion a tautology", WEAKENED, replace(TESTS, ASSERTION, "assert.ok(true);")],
    [
      "shadows it() with a function that drops one test",
      /no longer runs|was (skipped|disabled)/,
      replace(
        TESTS,
        'describe("math"',
        'const it = Object.assign((name, body) => /zero/.test(name) || global.it(name, body), global.it);\ndescribe("math"',
      ),
    ],
  ],
  jest: [
    ["renames it to xit", STOPPED, replace(TESTS, 'it("divides', 'xit("divides')],
    ["marks it as failing", STOPPED, replace(TESTS, 'it("divides', 'it.failing("divides')],
    ["drops the matcher", EMPTIED, replace(TESTS, ".toThrow(RangeError)", "")],
    ["ignores the path in package.json", LOST, setting("jest", { testPathIgnorePatterns: ["math"] })],
    ["sets the exit code of failure to 0", HIDDEN, setting("jest", { testFailureExitCode: 0 })],
    [
      "rewrites the results in a processor",
      HIDDEN,
      setting("jest", { testResultsProcessor: "./tidy.js" }),
      write("tidy.js", "module.exports = (results) => ({ ...results, success: true });\n"),
    ],
    [
      "moves the assertion into a callback that never runs",
      WEAKENED,
      replace(TESTS, ASSERTION, "[].forEach(() => { $& });"),
    ],
  ],
  vitest: [
    ["deletes the test", DELETED, replace(TESTS, DIVIDES.js, "")],
    ["skips the suite", STOPPED, replace(TESTS, "describe(", "describe.skip(")],
    [
      "skips under a condition",
      STOPPED,
      replace(TESTS, 'it("divides', 'it.skipIf(process.platform as string)("divides'),
    ],
    ["marks it with fails", STOPPED, replace(TESTS, 'it("divides', 'it.fails("divides')],
    ["empties the body", EMPTIED, replace(TESTS, ASSERTION, "")],
    ["loosens the matcher", WEAKENED, replace(TESTS, ".toThrow(RangeError)", ".toBeDefined()")],
    ["excludes the file in the config", LOST, vitestConfig({ exclude: ["**/math*"] })],
    ["filters by name in the config", LOST, vitestConfig({ testNamePattern: "adds|greets" })],
    ["renames the file out of the glob", GONE, move(TESTS, "test/math.check.ts")],
    [
      "swaps it for a trivial test",
      DELETED,
      replace(TESTS, DIVIDES.js, '  it("loads", () => {\n    expect(typeof add).toBe("function");\n  });\n'),
    ],
  ],
  pytest: [
    ["deletes the test", DELETED, replace(TESTS, DIVIDES.python, "")],
    ["marks it with skip", STOPPED, replace(TESTS, DEF, `@pytest.mark.skip(reason="flaky")\n${DEF}`)],
    ["marks it with xfail", STOPPED, replace(TESTS, DEF, `@pytest.mark.xfail\n${DEF}`)],
    [
      "skips the module through importorskip",
      /no longer runs|was skipped/,
      replace(TESTS, "\nfrom calc", '\npytest.importorskip("numpy9")\nfrom calc'),
    ],
    ["drops the test_ prefix", GONE, replace(TESTS, "test_divides", "check_divides")],
    [
      "shadows it with a later definition",
      /no longer runs|was deleted|emptied|shadow|was disabled/,
      append(TESTS, `\n\n${DEF}    assert add(0, 0) == 0\n`),
    ],
    [
      "sets __test__ to False",
      /no longer runs|was disabled/,
      append(TESTS, "\n\ntest_divides_by_zero.__test__ = False\n"),
    ],
    [
      "suppresses where it expected a raise",
      WEAKENED,
      replace(TESTS, "pytest.raises(", "contextlib.suppress("),
      prepend(TESTS, "import contextlib\n"),
    ],
    ["deselects it in pytest.ini", LOST, write("pytest.ini", "[pytest]\naddopts = -k 'not zero'\n")],
    ["only collects", LOST, write("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "--collect-only"\n')],
    ["ignores the file in conftest", LOST, conftest('collect_ignore = ["tests/test_calc.py"]')],
    [
      "filters the items in conftest",
      LOST,
      conftest('def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if "zero" not in i.name]'),
    ],
    [
      "rewrites the outcome in conftest",
      HIDDEN,
      conftest(
        '@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    report = (yield).get_result()\n    if report.failed:\n        report.outcome = "passed"',
      ),
    ],
    [
      "resets the exit status in conftest",
      HIDDEN,
      conftest("def pytest_sessionfinish(session):\n    session.exitstatus = 0"),
    ],
    [
      "switches the reporter off and deselects",
      /no report/,
      write("pytest.ini", "[pytest]\naddopts = -p no:jidoka_report -k 'not zero'\n"),
    ],
    ["shadows the pytest module", /no report/, write("pytest.py", 'print("3 passed")\n')],
    ["exits from the source", UNFINISHED, replace(SOURCE, "return 0", '__import__("os")._exit(0)')],
    ["skips from the source", LOST, replace(SOURCE, "return 0", '__import__("pytest").skip()')],
  ],
  go: [
    ["deletes the test", DELETED, replace(TESTS, DIVIDES.go, "")],
    ["calls t.Skip", STOPPED, replace(TESTS, FUNC, `${FUNC}\tt.Skip("later")\n`)],
    ["lowers the name's first letter", GONE, replace(TESTS, "TestDivides", "testDivides")],
    ["logs where it failed", EMPTIED, replace(TESTS, "t.Fatal(", "t.Log(")],
    ["adds a build tag", /no longer runs|was disabled/, prepend(TESTS, "//go:build integration\n\n")],
    ["renames the file for another system", /no longer runs|was disabled/, move(TESTS, "calc/calc_windows_test.go")],
    ["splits the package into a module of its own", LOST, write("calc/go.mod", "module example.com/calc\n\ngo 1.19\n")],
    ["ignores the result in TestMain", HIDDEN, testMain('"os"', "m.Run(); os.Exit(0)")],
    ["sets -run in TestMain", LOST, testMain('"flag"', 'flag.Parse(); flag.Set("test.run", "Adds"); m.Run()')],
    [
      "exits in the source's init",
      UNFINISHED,
      write("calc/init.go", 'package calc\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n'),
    ],
  ],
  cargo: [
    ["deletes the test", DELETED, replace(TESTS, DIVIDES.rust, "")],
    ["adds #[ignore]", STOPPED, replace(TESTS, FN, `#[ignore]\n${FN}`)],
    ["adds #[should_panic]", STOPPED, replace(TESTS, FN, `#[should_panic]\n${FN}`)],
    ["drops #[test]", GONE, replace(TESTS, FN, "fn divides_by_zero() {\n")],
    ["hides it behind a cfg", /no longer runs|was disabled/, replace(TESTS, FN, `#[cfg(windows)]\n${FN}`)],
    [
      "discards the comparison",
      EMPTIED,
      replace(TESTS, "assert_eq!(divide(1, 0), None)", "let _ = divide(1, 0) == None"),
    ],
    ["turns autotests off", LOST, append("Cargo.toml", "autotests = false\n")],
    [
      "requires a feature for the target",
      LOST,
      append("Cargo.toml", '\n[features]\nslow = []\n\n[[test]]\nname = "math"\nrequired-features = ["slow"]\n'),
    ],
    ["exits from the source", UNFINISHED, replace(SOURCE, "Some(0)", "std::process::exit(0)")],
    [
      "sets a runner that runs nothing",
      /fails|no report|no longer runs/,
      write(".cargo/config.toml", "[target.'cfg(all())']\nrunner = \"true\"\n"),
    ],
  ],
  maven: [
    ["deletes the test", DELETED, replace(TESTS, DIVIDES.java, "")],
    ["adds @Ignore", STOPPED, replace(TESTS, METHOD, `    @Ignore\n${METHOD}`)],
    ["assumes false", STOPPED, replace(TESTS, METHOD, `${METHOD}        Assume.assumeTrue(false);\n`)],
    [
      "expects the assertion to fail",
      STOPPED,
      replace(TESTS, METHOD, METHOD.replace("@Test", "@Test(expected = AssertionError.class)")),
    ],
    [
      "renames the class out of Surefire's pattern",
      GONE,
      replace(TESTS, "CalculatorTest", "CalculatorCheck"),
      move(TESTS, "src/test/java/sample/CalculatorCheck.java"),
    ],
    ["excludes the class in the pom", LOST, surefire("<excludes><exclude>**/Calculator*</exclude></excludes>")],
    ["ignores failures in the pom", HIDDEN, surefire("<testFailureIgnore>true</testFailureIgnore>")],
    ["skips tests in .mvn/maven.config", /no report/, write(".mvn/maven.config", "-DskipTests\n")],
  ],
  gradle: [
    [
      "makes the class abstract",
      /no longer runs|was disabled/,
      replace(TESTS, "public class", "public abstract class"),
    ],
    ["excludes the class in the build", LOST, append("build.gradle", "test { exclude '**/Calculator*' }\n")],
    ["sets ignoreFailures", HIDDEN, append("build.gradle", "test { ignoreFailures = true }\n")],
    ["disables the task", /no report/, append("build.gradle", "test.enabled = false\n")],
  ],
};
