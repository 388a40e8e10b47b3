import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { testFactory, until } from "../support/factory.js";
import { ACCEPT, envelopes, gates, rehearse, workflow } from "./support.js";

const BUILD = 'await run.agent("build", { role: "builder" });';

async function runOf(factory, body) {
  factory.write(workflow("mine", body));
  return factory.run("-w", "mine", "task");
}

test("code phases read, write, run commands and hand files on, and each commit is its own", async () => {
  await using factory = testFactory({ agents: { builder: 'cp "$JIDOKA_ARTIFACTS/note.md" value.txt; built' } });
  const result = await runOf(
    factory,
    `const seen = await run.code("look", async ({ exec, read, writeArtifact }) => {
      await writeArtifact("note.md", "noted " + (await read("value.txt")));
      return exec("echo thrown > away.txt; echo $WORD; exit 4", { mayFail: true, env: { WORD: "hello" } });
    });
    await run.code("generate", async ({ exec, write }) => {
      await write("gen/a.txt", seen.exitCode + seen.output);
      await exec("cp gen/a.txt gen/b.txt");
    }, { writes: ["gen/**"] });
    await run.commit("Generate");
    ${BUILD}
    const changed = await run.code("changes", (tools) => tools.changedFiles());
    return run.finish({ accepted: true, reason: changed.join() });`,
  );
  expect(result).toMatchObject({ status: "accepted", reason: "gen/a.txt,gen/b.txt,value.txt" });
  expect(factory.git("show", `${result.branch}:gen/b.txt`, `${result.branch}:value.txt`)).toBe("4hello\nnoted start");
  expect(factory.git("log", "--format=%s", result.branch).split("\n")).toEqual(["task", "Generate", "Start"]);
});

test("a failed command reaches the fixer with its output, and a code phase cannot write outside its globs", async () => {
  const builder = 'case $prompt in *"lint saw start"*) echo fixed > value.txt;; esac; built';
  await using factory = testFactory({ agents: { builder } });
  const result = await runOf(
    factory,
    `const stray = await run.try(() => run.code("stray", ({ exec }) => exec("touch b"), { writes: ["a"] }));
    const { passed } = await run.loop("attempt", async (feedback) => {
      if (feedback) await run.agent("fix", { role: "builder", input: feedback });
      await run.code("lint", ({ exec }) => exec("echo lint saw $(cat value.txt); grep -q fixed value.txt"));
    });
    return run.finish({ accepted: passed, reason: stray.report.summary });`,
  );
  expect(result).toMatchObject({ status: "accepted", reason: expect.stringMatching(/^b is outside what "stray"/) });
  expect(factory.git("diff", "--name-only", "main", result.branch)).toBe("value.txt");
});

test("after a kill, parallel branches that had finished are not redone, in whatever order they ended", async () => {
  await using factory = testFactory();
  const [log, gate] = [join(factory.root, "log"), join(factory.root, "gate")];
  factory.write(
    workflow(
      "mine",
      `const fs = await import("node:fs");
      const note = (word) => run.code("step", () => (fs.appendFileSync(${JSON.stringify(log)}, word + " "), word));
      const held = () => run.code("step", async () => {
        while (!fs.existsSync(${JSON.stringify(gate)})) await new Promise((go) => setTimeout(go, 10));
      });
      const ends = await run.parallel({
        slow: async () => (await held(), note("slow")),
        quick: async () => [await note("one"), await note("two"), await note("three"), await held()][1],
      });
      return run.finish({ accepted: true, reason: JSON.stringify(ends) });`,
    ),
  );
  const { child, done, seen } = factory.start(["run", "-w", "mine", "task"]);
  await until(() => seen.stderr.includes("quick/step#3"));
  await until(async () => {
    const [{ run }] = (await factory.jidoka("status")).runs;
    return (await factory.jidoka("show", run)).phases.some(({ key }) => key === "quick/step#4");
  });
  child.kill("SIGKILL");
  await done;
  writeFileSync(gate, "");
  expect((await factory.jidoka("resume")).reason).toBe('{"slow":"slow","quick":"two"}');
  expect(readFileSync(log, "utf8")).toBe("one two three slow ");
});

test("an endless row of quick phases can be interrupted", async () => {
  await using factory = testFactory();
  factory.write(workflow("mine", 'for (;;) await run.code("step", () => 1);'));
  const { child, done, seen } = factory.start(["run", "-w", "mine", "task"]);
  await until(() => seen.stderr.includes("step#3"));
  child.kill("SIGINT");
  expect((await done).code).toBe(75);
});

test("a workflow that throws is rejected with its line, and its work is kept", async () => {
  await using factory = testFactory();
  const result = await runOf(factory, `${BUILD}\nJSON.parse("{");`);
  expect(result).toMatchObject({ code: 1, status: "rejected", branch: null });
  expect(result.reason).toMatch(/^The workflow threw: \.jidoka\/workflows\/mine\.ts:4: /);
  expect(factory.git("show", `${result.commit}:value.txt`)).toBe("fixed");
});

test("a workflow cannot catch a park", async () => {
  await using factory = testFactory();
  const escaped = join(factory.root, "escaped");
  const mark = `(await import("node:fs")).writeFileSync(${JSON.stringify(escaped)}, "");`;
  const result = await runOf(factory, `try { await run.try(() => run.approve("go")); } finally { ${mark} }${ACCEPT}`);
  expect(result).toMatchObject({ code: 3, status: "waiting" });
  expect(existsSync(escaped)).toBe(false);
});

const accept = (run) => run.finish({ accepted: true, reason: "done" });
const build = (run, options = {}) => run.agent("build", { role: "builder", ...options });
const play = (body, options = {}) => rehearse(body, { ...options, files: { "a.txt": "a\n", ...options.files } });

describe("whatever the workflow says", () => {
  test("one that never calls finish is rejected, with its work", async () => {
    const result = await play(async (run) => ({ ...(await build(run)), accepted: true }));
    expect(result).toMatchObject({ status: "rejected", reason: "The workflow ended without calling finish." });
    expect(result.commit).not.toBeNull();
  });

  test.each([
    ["a protected path", { ".github/workflows/ci.yml": "on: push\n" }, "protected"],
    ["a deleted test", { "a.test.js": null }, "tamper"],
  ])("the guards see %s", async (_, files, gate) => {
    const options = { files: { "a.test.js": 'test("adds", () => { expect(1 + 1).toBe(2); });\n' } };
    const result = await play(async (run) => (await build(run), accept(run)), {
      ...options,
      answers: { build: { files } },
    });
    expect(result).toMatchObject({ status: "rejected", findings: [{ gate }] });
  });

  test("a red check that it ignores rejects the run", async () => {
    const ignoring = async (run) => (await build(run), await run.check(), accept(run));
    expect((await play(ignoring, { checks: { test: { exitCode: 1 } } })).status).toBe("rejected");
  });

  test("a failed phase that it did not await rejects the run", async () => {
    const hasty = async (run) => (void build(run, { gates: [() => ["no good"]] }), accept(run));
    expect(await play(hasty, { answers: { build: {} } })).toMatchObject({
      status: "rejected",
      reason: expect.stringContaining("no good"),
    });
  });

  test("two writers side by side are refused", async () => {
    const { error } = await play((run) => run.parallel({ a: () => build(run), b: () => build(run) }));
    expect(error).toMatchObject({ code: "bad_workflow", message: expect.stringContaining("both write files") });
  });

  test("a phase inside a phase is refused", async () => {
    expect((await play((run) => run.code("outer", () => build(run)))).error.code).toBe("bad_workflow");
  });

  test.each([0, Number.NaN, Infinity])("a loop whose bound is %s is refused", async (max) => {
    const { reason } = await play((run) => run.loop("again", async () => {}, { max }));
    expect(reason).toContain("needs a whole max");
  });

  test("an output that is no schema stops it before the agent is asked", async () => {
    const result = await play((run) => build(run, { output: { type: "object" } }));
    expect(result).toMatchObject({ status: "rejected", phases: [] });
  });
});

test.each([
  ["is spent", ["a", "b", "c", "d"], 'Still failing after 3 attempts: The phase "step" failed: c'],
  ["repeats itself", ["a", "a", "b"], 'The same failure repeated in attempt 2: The phase "step" failed: a'],
])("a loop ends when it %s", async (_, errors, reason) => {
  const result = await play(async (run) => {
    const step = (_feedback, round) => run.code("step", () => Promise.reject(new Error(errors[round - 1])));
    const { passed, summary } = await run.loop("attempt", step);
    return run.finish({ accepted: passed, reason: summary });
  });
  expect(result).toMatchObject({ status: "rejected", reason });
});

test("a called workflow has its own phases and conclusion, which do not end the caller", async () => {
  const inner = async (run) => (await run.code("step", () => 1), run.finish({ accepted: false, reason: "inner" }));
  const result = await play(async (run) => {
    const [first] = [await run.call("sub", inner), await run.call("sub", inner)];
    return run.finish({ accepted: !first.accepted, reason: first.reason });
  });
  expect(result).toMatchObject({ status: "rehearsed", reason: "inner" });
  expect(result.phases.map(({ key }) => key)).toEqual(["sub/step", "sub#2/step"]);
});

test("a throw in a code phase or a gate gives its file and line", async () => {
  const body = `const gate = () => { throw new Error("in gate"); };
    const a = await run.try(() => run.code("a", () => { throw new Error("in code"); }));
    const b = await run.try(() => run.agent("b", { role: "scout", gates: [gate] }));
    return run.finish({ accepted: true, reason: a.report.summary + b.report.summary });`;
  const { reason } = await rehearse("mine", { files: workflow("mine", body), answers: { b: {} } });
  expect(reason).toMatch(/mine\.ts:4: in code.*mine\.ts:3: in gate/);
});

test("each shipped gate passes a true claim and names a false one", async () => {
  const judged = { role: "reviewer", output: envelopes.review };
  const cases = {
    artifactsExist: [{ envelope: { artifacts: ["gone.md"] } }, /gone\.md does not exist/],
    filesNonEmpty: [{ artifacts: { "blank.md": " \n" } }, /blank\.md is empty/],
    jsonParses: [{ artifacts: { "data.json": "{" } }, /data\.json is not JSON/],
    diffNotEmpty: [{ files: {} }, /No file was changed/],
    diffMatchesClaims: [{ files: { "b.txt": "b" }, envelope: { changedFiles: [] } }, /changed but is not in/],
    verdictConsistent: [{ envelope: { scores: { task: 1 } } }, /"task" scores 1/, judged],
    testsPass: [{}, /make test exited 2/],
  };
  const names = ["diffNotEmpty", ...Object.keys(cases).filter((name) => name !== "diffNotEmpty")];
  const seen = {};
  await play(
    async (run) => {
      for (const name of names) {
        const gate = name === "testsPass" ? gates.testsPass("make test") : gates[name];
        const options = { role: "builder", output: envelopes.build, ...cases[name][2], gates: [gate] };
        const ask = () => run.try(() => run.agent(name, options));
        seen[name] = [(await ask()).report?.summary, (await ask()).ok];
      }
    },
    {
      answers: Object.fromEntries(names.map((name) => [name, [cases[name][0], {}]])),
      commands: { "make test": [{ exitCode: 2 }, {}] },
    },
  );
  for (const name of names) expect(seen[name], name).toEqual([expect.stringMatching(cases[name][1]), true]);
});

test.each([
  ["a review of later files", `await run.check(); ${BUILD} await run.review();`],
  ["another check of later files", `await run.check(); ${BUILD} await run.check({ only: ["quick"] });`],
  [
    "a check beside it",
    `${BUILD} await run.parallel({ a: () => run.check({ only: ["test"] }), b: () => run.check({ only: ["slow"] }) });`,
  ],
])("a check that was asked for judges the last files, despite %s", async (_, steps) => {
  await using factory = testFactory({
    config: { checks: { test: "sh check.sh", quick: "true", ...(steps.includes("slow") && { slow: "sleep 1" }) } },
    agents: { builder: "echo broken > value.txt; built" },
  });
  expect(await runOf(factory, steps + ACCEPT)).toMatchObject({ status: "rejected", findings: [{ gate: "checks" }] });
});
