import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseCargo } from "../../src/gates/reports/cargo.js";
import { parseGo } from "../../src/gates/reports/go.js";
import { parseJsonLines } from "../../src/gates/reports/json-lines.js";
import { parseJunit } from "../../src/gates/reports/junit.js";
import { parseTap } from "../../src/gates/reports/tap.js";
import { PROJECTS } from "../support/runners.js";
import { named, project } from "./reported.js";

const node = PROJECTS["node:test"];
const broken = (runner) => ({ ...PROJECTS[runner].files, ...PROJECTS[runner].bug });

describe.concurrent("a check's runners", () => {
  test.each([
    ["node:test", "node --test --test-reporter dot test/greet.test.js"],
    ["node:test", "node --test --experimental-test-coverage test/greet.test.js | grep -v duration"],
    ["mocha", "mocha --reporter min"],
    ["pytest", "/usr/bin/python3 -m pytest --tb=line"],
    ["go", "go test ./..."],
  ])("%s prints and exits as it does without the reporter", async (runner, run) => {
    using sample = project(broken(runner));
    const steady = ({ code, stdout, stderr }) => [
      code,
      ...[stdout, stderr].map((x) => x.replace(/[\d.]+m?s\b|=+/g, "")),
    ];
    const [plain, reported] = [await sample.plain(run), await sample.reported(run)];
    expect(reported.report.tests).not.toEqual([]);
    expect(steady(reported)).toEqual(steady(plain));
  });

  test("several runners in one command add up, and tests that share a name are counted", async () => {
    using sample = project({ ...node.files, ...PROJECTS.pytest.files });
    const { report } = await sample.reported(`node test/greet.test.js; node --test; ${PROJECTS.pytest.check}`);
    expect(named(report, "passed").filter((name) => /greets/.test(name))).toEqual([
      "TestGreeting.test_greets",
      "greets",
      "greets",
    ]);
  });

  test("a runner that a test starts does not count", async () => {
    const spawns = `require("node:test")("spawns", () => {
      require("node:child_process").execSync("node test/greet.test.js; ${PROJECTS.pytest.check}");
    });`;
    using sample = project({ ...node.files, ...PROJECTS.pytest.files, "outer.js": spawns });
    const { report } = await sample.reported("node --test outer.js");
    expect(report).toEqual({ tests: [expect.objectContaining({ file: "outer.js", path: ["spawns"] })], gaps: [] });
  });

  test("a JavaScript test sees the environment that it would see without the reporter", async () => {
    const prints =
      'it("prints", () => console.log(process.env.PATH, process.env.NODE_OPTIONS, process.env.PYTHONPATH));';
    using sample = project({ "test/env.js": prints });
    const run = "mocha --reporter xunit | head -1";
    expect((await sample.reported(run)).stdout).toBe((await sample.plain(run)).stdout);
  });

  test("a command that replaces NODE_OPTIONS or PYTHONPATH still reports", async () => {
    using sample = project({ ...node.files, ...PROJECTS.pytest.files });
    const { report } = await sample.reported("NODE_OPTIONS=--no-warnings node --test; PYTHONPATH=. pytest");
    expect(named(report, "passed")).toEqual(expect.arrayContaining(["greets", "test_adds"]));
  });

  test("an early exit(0) leaves a truncated report", async () => {
    using sample = project({ ...node.files, "src/math.js": "process.exit(0);" });
    const { code, report } = await sample.reported("node --test");
    expect([code, report.gaps]).toEqual([0, ["node:test did not finish in test/math.test.js"]]);
  });

  test("a file that cannot be loaded is a failure of that file", async () => {
    using sample = project({ ...node.files, "src/math.js": "throw new Error('at the top');" });
    const { report } = await sample.reported("node --test");
    expect(report.gaps).toEqual([]);
    expect(report.tests.filter((each) => each.status === "failed")).toMatchObject([
      { file: "test/math.test.js", path: [], message: expect.stringContaining("at the top") },
    ]);
  });

  test("a command with no runner has no report", async () => {
    using sample = project({});
    expect(await sample.reported("echo ok; node -e 0")).toMatchObject({ code: 0, report: undefined });
  });
});

describe.concurrent("other runners", () => {
  const XML = `\uFEFF<?xml version="1.0"?>\r\n<testsuites><testsuite name="cart">
    <testcase classname="Cart" name="sums"/><testcase classname="Cart" name="1"><skipped/></testcase>
    <testcase classname="Cart" name="a &lt; b"><failure message="no"/></testcase></testsuite></testsuites>`;

  test("JUnit XML is read through a glob", async () => {
    using sample = project({ "api/made.txt": XML });
    const { report } = await sample.reported("mkdir api/out; cp api/made.txt api/out/a.xml", {
      cwd: "api",
      report: "out/*.xml",
    });
    expect(report.tests).toMatchObject([
      { path: ["Cart", "sums"], status: "passed" },
      { path: ["Cart", "1"], status: "skipped" },
      { path: ["Cart", "a < b"], status: "failed", message: "no" },
    ]);
  });

  test("a report that the check did not write is no report", async () => {
    using sample = project({ "report.xml": XML });
    expect((await sample.reported("true", { report: "report.xml" })).report).toBeUndefined();
  });

  test.each([
    ["cut short", "head -c 120 made.txt >out/r.xml", /cut short/],
    ["a link", "ln -s ../made.txt out/r.xml", /link/],
    ["behind a link", "mv out real; ln -s real out; cp made.txt out/r.xml", /link/],
    ["a pipe", "mkfifo out/r.xml", /regular file/],
    ["huge", "truncate -s 200M out/r.xml", /128 MB/],
  ])("a report that is %s is a gap", async (_name, run, reason) => {
    using sample = project({ "made.txt": XML, "out/.keep": "" });
    const { report } = await sample.reported(run, { report: "out/r.xml" });
    expect(report).toEqual({ tests: [], gaps: [expect.stringMatching(reason)] });
  });

  test("TAP on stdout needs no setting, and must meet its plan", async () => {
    using sample = project({});
    const tap = "TAP version 13\\n1..3\\nok 1 - sums\\nnot ok 2 - rounds\\n";
    const { report } = await sample.reported(`printf '${tap}ok 3 later # SKIP\\n'`);
    expect(report.tests.map(({ path, status }) => `${path} ${status}`)).toEqual([
      "sums passed",
      "rounds failed",
      "later skipped",
    ]);
    expect(report.gaps).toEqual([]);
    expect((await sample.reported(`printf '${tap}'`)).report.gaps).toHaveLength(1);
  });
});

const same = (path) => path;

test("with --nocapture, cargo's closing list says what failed", () => {
  const text =
    "crate\nlib\nrunning 2 tests\ntest a ... hello\nok\ntest b ... oops\nFAILED\n\nfailures:\n\nfailures:\n    b\n";
  const report = parseCargo(`${text}\ntest result: FAILED. 1 passed\n`, same);
  expect([named(report, "passed"), named(report, "failed"), report.gaps]).toEqual([["a"], ["b"], []]);
});

test("a report that lacks its end is never taken for a whole one", () => {
  const wholes = [
    [(text) => parseJsonLines(text, same), '{"runner":"jest"}\n{"path":["a"],"status":"passed"}\n{"finished":true}'],
    [(text) => parseGo(text, same), "pkg\n=== RUN   TestA\n--- PASS: TestA (0.00s)\nPASS"],
    [(text) => parseJunit(text, "r.xml", "junit"), '<testsuite><testcase name="a"/></testsuite>'],
    [(text) => parseTap(text, "r.tap"), "TAP version 13\nok 1 a\nok 2 b\n1..2"],
  ];
  for (const [parse, whole] of wholes) {
    expect(parse(whole).gaps).toEqual([]);
    for (let end = 0; end < whole.length; end++)
      expect(parse(whole.slice(0, end)).gaps, whole.slice(0, end)).toHaveLength(1);
  }
});

test("no text makes the readers of the reporters' own files throw", () => {
  const line = fc.oneof(fc.string(), fc.json(), fc.constantFrom("=== RUN   a", "--- FAIL: a (0s)", "failures:"));
  fc.assert(
    fc.property(fc.array(line), (lines) => {
      for (const parse of [parseJsonLines, parseGo, parseCargo]) {
        for (const each of parse(lines.join("\n"), same).tests) expect(each.path.join).toBeDefined();
      }
    }),
    { seed: 1 },
  );
});

test("a JUnit report with many escaped names is read whole, and one that defines entities stays small", () => {
  const cases = '<testcase classname="A" name="&lt;a&gt; &#10;"/>'.repeat(5000);
  expect(parseJunit(`<testsuite>${cases}</testsuite>`, "r.xml", "junit").tests).toHaveLength(5000);
  const entities = Array.from({ length: 9 }, (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`).join("");
  const nested = `<!DOCTYPE x [<!ENTITY e0 "ha">${entities}]><testsuite><testcase name="&e9;"/></testsuite>`;
  expect(JSON.stringify(parseJunit(nested, "r.xml", "junit")).length).toBeLessThan(1000);
});
