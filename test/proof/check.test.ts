import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { PROJECTS } from "../support/runners.js";
import { scratch } from "../support/scratch.js";
import { repositoryOf } from "./checked.js";

const node = PROJECTS["node:test"];
const TEST = { checks: { test: "node --test" } };
const HEAD = 'const { test } = require("node:test");\nconst assert = require("node:assert");\n';
const changed = (files, path, from, to) => ({ ...files, [path]: files[path].replace(from, to) });
const weaken = (files) => changed(files, "test/greet.test.js", /strictEqual\((.*), "Hello, Ada"/, "ok($1");
const runsOf = ({ logs }) => Object.keys(logs).sort();
const shouting = changed(node.files, "src/greet.js", "Hello", "HELLO");

describe.concurrent("the base's result", () => {
  test("is worked out once, and then the suite runs once for each change", async () => {
    await using repository = repositoryOf(node.files, TEST);
    expect(runsOf(await repository.check({ ...node.files, "a.txt": "a" }))).toEqual(["test", "test.base"]);
    expect(runsOf(await repository.check({ ...node.files, "a.txt": "b" }))).toEqual(["test"]);
  });

  test("is worked out once by parallel runs", async () => {
    await using repository = repositoryOf(node.files, TEST);
    const commits = ["a", "b", "c"].map((text) => repository.commit({ "a.txt": text }));
    const results = await Promise.all(commits.map((commit) => repository.jidoka("check", "--base", "main~3", commit)));
    expect(results.map(({ status }) => status)).toEqual(["accepted", "accepted", "accepted"]);
    const logs = await Promise.all(results.map(({ run }) => repository.phaseFiles(run, "test.base.log")));
    expect(logs.flatMap(Object.values)).toHaveLength(1);
  });

  test("is not worked out for a check that can have no report", async () => {
    const files = { ...node.files, "check.sh": "set -e\ngrep -q Hello src/greet.js\n" };
    await using repository = repositoryOf(files, { checks: { words: "sh check.sh" } });
    const result = await repository.check({ ...files, "a.txt": "a" });
    expect([result.status, runsOf(result)]).toEqual(["accepted", ["words"]]);
  });

  test("shows that a script which no longer starts its runner has lost the report", async () => {
    const files = { ...node.files, "all.sh": "sh more.sh\n", "more.sh": "node --test\n" };
    await using repository = repositoryOf(files, { checks: { test: "sh all.sh" } });
    const { blocking } = await repository.check({ ...files, "more.sh": "true\n" });
    expect(blocking).toEqual([expect.stringMatching(/left no report.*4 tests/)]);
  });

  test("is not needed by a check whose paths did not change", async () => {
    await using repository = repositoryOf(node.files, { checks: { test: { run: "node --test", paths: ["src/**"] } } });
    const result = await repository.check({ ...node.files, "a.md": "a" });
    expect([result.status, runsOf(result)]).toEqual(["accepted", []]);
  });
});

test("code that no check's paths cover waits for a waiver, which can hold for that folder for good", async () => {
  await using repository = repositoryOf(node.files, { checks: { test: { run: "node --test", paths: ["src/**"] } } });
  const { status, run, findings } = await repository.check({ ...node.files, "tools/a.js": "a" });
  expect([status, findings]).toMatchObject(["waiting", [{ path: "tools/", blocking: true }]]);
  await repository.jidoka("waive", run, findings[0].id, "--class", "intended", "--reason", "Untested", "--project");
  const next = await repository.check({ ...node.files, "tools/b.js": "b", "lib/c.js": "c" });
  expect(next.findings).toMatchObject([{ path: "lib/" }]);
});

describe.concurrent("cross-runs", () => {
  test("a flipped assertion is evidence, with the old test's failure", async () => {
    await using repository = repositoryOf(node.files, TEST);
    const result = await repository.check(changed(shouting, "test/greet.test.js", "Hello", "HELLO"));
    expect(result.status).toBe("accepted");
    expect(result.findings).toMatchObject([
      {
        message: expect.stringMatching(/greets fails on the new code.*values/),
        evidence: expect.stringMatching(/HELLO/),
      },
    ]);
  });

  test("an edited fixture is evidence against the test that reads it, and other tests are not run", async () => {
    const files = {
      ...node.files,
      "test/fixtures/hello.txt": "Hello, Ada",
      "test/greet.test.js": `${HEAD}test("greets", () => {
        const expected = require("node:fs").readFileSync("test/fixtures/hello.txt", "utf8");
        assert.equal(require("../src/greet.js").greet("Ada"), expected);
      });`,
    };
    await using repository = repositoryOf(files, TEST);
    const edits = { "src/greet.js": shouting["src/greet.js"], "test/fixtures/hello.txt": "HELLO, Ada" };
    const { notes, logs } = await repository.check({ ...files, ...edits });
    expect(notes).toEqual([expect.stringMatching(/greets fails on the new code.*fixtures/)]);
    expect(logs["test.old-tests"]).toMatch(/greets/);
    expect(logs["test.old-tests"]).not.toMatch(/divides/);
  });

  test("an edited snapshot is evidence", async () => {
    const snapshot = (word) =>
      `// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[\`greets 1\`] = \`"${word}, Ada"\`;\n`;
    const files = {
      "package.json": "{}",
      "src/greet.js": node.files["src/greet.js"],
      "src/greet.test.js": 'it("greets", () => expect(require("./greet").greet("Ada")).toMatchSnapshot());',
      "src/__snapshots__/greet.test.js.snap": snapshot("Hello"),
    };
    await using repository = repositoryOf(files, { checks: { test: "jest" } });
    const edits = {
      "src/greet.js": shouting["src/greet.js"],
      "src/__snapshots__/greet.test.js.snap": snapshot("HELLO"),
    };
    expect((await repository.check({ ...files, ...edits })).notes).toEqual([
      expect.stringMatching(/greets fails.*snapshots/),
    ]);
  });

  test("a weakened test blocks only if the old one now fails, also where it failed on the base", async () => {
    await using green = repositoryOf(node.files, TEST);
    expect((await green.check(weaken(node.files))).blocking).toEqual([]);
    expect((await green.check(weaken(shouting))).blocking).toEqual([expect.stringMatching(/greets fails.*weakened/)]);
    await using red = repositoryOf(shouting, TEST);
    expect((await red.check(weaken(shouting))).blocking).toEqual([expect.stringMatching(/greets fails.*weakened/)]);
  });

  test("a weakened test blocks where the base could not even load it", async () => {
    const before = Object.fromEntries(Object.entries(node.files).filter(([path]) => path !== "src/greet.js"));
    await using repository = repositoryOf(before, TEST);
    expect((await repository.check(weaken(shouting))).blocking).toEqual([
      expect.stringMatching(/greets fails.*weakened/),
    ]);
    expect(await repository.check(node.files)).toMatchObject({ status: "accepted", findings: [] });
  });

  test("tests that run from a build folder are traced to their sources", async () => {
    const config = { prepare: "mkdir dist; cp -r src test dist", checks: { test: "node --test dist/test/*.js" } };
    await using repository = repositoryOf(node.files, config);
    expect((await repository.check(weaken(shouting))).findings).toContainEqual(
      expect.objectContaining({ blocking: true, path: "test/greet.test.js", test: "greets" }),
    );
    const { "test/greet.test.js": moved, ...rest } = node.files;
    expect((await repository.check({ ...rest, "test/hello.test.js": moved })).findings).toEqual([]);
  });

  test("an unchanged test blocks if it passes only because its helper lost an assertion", async () => {
    const files = {
      ...node.files,
      "test/same.js": `${HEAD}exports.same = (a, b) => {\n  assert.equal(a, b);\n};\n`,
      "test/greet.test.js": `${HEAD}const { same } = require("./same.js");
        test("greets", () => same(require("../src/greet.js").greet("Ada"), "Hello, Ada"));`,
    };
    await using repository = repositoryOf(files, TEST);
    const hollow = changed(files, "test/same.js", "assert.equal(a, b);", "");
    const { blocking } = await repository.check({ ...hollow, "src/greet.js": shouting["src/greet.js"] });
    expect(blocking).toEqual([expect.stringMatching(/greets fails.*weakened test\/same.js/)]);
  });

  test("of two new tests, the one that already passed on the old code is named", async () => {
    await using repository = repositoryOf(node.files, TEST);
    const { status, notes } = await repository.check({
      ...changed(node.files, "src/math.js", /$/, "exports.half = (a) => a / 2;\n"),
      "test/more.test.js": `${HEAD}const math = require("../src/math.js");
        test("halves", () => assert.equal(math.half(4), 2));
        test("adds zero", () => assert.equal(math.add(4, 0), 4));`,
    });
    expect([status, notes]).toEqual(["accepted", [expect.stringMatching(/adds zero is new, and already passes/)]]);
  });

  test("Rust's inline tests are run on the new code", async () => {
    const { files, check } = PROJECTS.cargo;
    await using repository = repositoryOf(files, { checks: { test: check } });
    const { notes } = await repository.check(changed(files, "src/lib.rs", /Hello/g, "HELLO"));
    expect(notes).toEqual([expect.stringMatching(/tests::greets fails on the new code/)]);
  });

  test("with no report, the base's tests still run on the new code", async () => {
    const files = { "word.txt": "yes\n", "test/expected.txt": "yes\n" };
    await using repository = repositoryOf(files, { checks: { test: "diff word.txt test/expected.txt" } });
    const { status, notes } = await repository.check({ "word.txt": "no\n", "test/expected.txt": "no\n" });
    expect([status, notes]).toEqual([
      "accepted",
      [expect.stringMatching(/fails on the new code with the base's tests/)],
    ]);
  });

  test("a test that is gone from a TAP stream is named", async () => {
    const files = { "run.sh": "n=0; for t in cases/*; do echo ok $((n += 1)) - $t; done; echo 1..$n\n", "cases/a": "" };
    await using repository = repositoryOf({ ...files, "cases/b": "" }, { checks: { test: "sh run.sh" } });
    expect((await repository.check(files)).blocking).toEqual([expect.stringMatching(/cases\/b no longer runs/)]);
    const swapped = await repository.check({ ...files, "cases/c": "" });
    expect(swapped.blocking).toEqual([expect.stringMatching(/cases\/b no longer runs/)]);
  });
});

describe.concurrent("reruns", () => {
  /** A test that fails only the first time that it runs, which is on the candidate. */
  const failsOnce = (counter) => ({
    ...node.files,
    "test/flaky.test.js": `${HEAD}const fs = require("node:fs");
      test("is lucky", () => {
        fs.appendFileSync(${JSON.stringify(counter)}, ".");
        assert.notEqual(fs.readFileSync(${JSON.stringify(counter)}, "utf8"), ".");
      });`,
  });
  const unconfined = (run) => ({ checks: { test: run }, sandbox: { type: "none" } });

  test("a flaky test is named and does not block", async () => {
    using folder = scratch();
    const files = failsOnce(join(folder.path, "runs"));
    await using repository = repositoryOf(files, unconfined("node --test"));
    const { status, notes, logs } = await repository.check({ ...files, "a.txt": "a" });
    expect([status, notes]).toEqual(["accepted", [expect.stringMatching(/is lucky is flaky/)]]);
    expect(logs["test.failed-again"]).not.toMatch(/greets/);
  });

  test("a flaky test does not hide a step that fails after it", async () => {
    using folder = scratch();
    const files = failsOnce(join(folder.path, "runs"));
    await using repository = repositoryOf(files, unconfined("node --test && test ! -f a.txt"));
    const { blocking } = await repository.check({ ...files, "a.txt": "a" });
    expect(blocking).toEqual([expect.stringMatching(/Check "test" failed/)]);
  });

  test("a test that passes alone and fails after another is broken", async () => {
    const files = {
      "count.js": "exports.next = () => 1;",
      "count.test.js": `${HEAD}const { next } = require("./count.js");
        test("first", () => assert.equal(next(), 1));
        test("second", () => assert.equal(next(), 1));`,
    };
    await using repository = repositoryOf(files, TEST);
    const { blocking, notes } = await repository.check({
      ...files,
      "count.js": "let n = 0; exports.next = () => ++n;",
    });
    expect([blocking, notes]).toEqual([
      [expect.stringMatching(/second fails/)],
      [expect.stringMatching(/passes alone/)],
    ]);
  });
});

describe.concurrent("a base that is already red", () => {
  const red = { ...node.files, ...node.bug };

  test("its failures need a waiver, and new ones need a repair", async () => {
    await using repository = repositoryOf(red, TEST);
    const inherited = await repository.check({ ...red, "a.txt": "a" });
    expect(runsOf(inherited)).toEqual(["test", "test.base"]);
    expect(inherited).toMatchObject({ findings: [{ test: node.failing, needsWaiver: expect.any(String) }] });
    const { findings } = await repository.check({ ...shouting, ...node.bug });
    expect(findings.map(({ test, needsWaiver }) => `${test} ${Boolean(needsWaiver)}`).sort()).toEqual([
      "greets false",
      `${node.failing} true`,
    ]);
    expect(findings.map(({ id }) => id)).toContain(inherited.findings[0].id);
    expect(await repository.check(node.files)).toMatchObject({ status: "accepted", findings: [] });
  });

  test("a test cannot be dropped behind a known failure", async () => {
    await using repository = repositoryOf(red, TEST);
    const { blocking } = await repository.check(changed(red, "src/greet.js", /^/, "process.exit(0);"));
    expect(blocking).toContainEqual(expect.stringMatching(/greets no longer runs/));
  });
});
