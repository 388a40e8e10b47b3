import { describe, expect, test } from "vitest";
import { testFactory } from "../support/factory.js";
import { PROJECTS } from "../support/runners.js";
import { factoryOf } from "./checked.js";

const node = PROJECTS["node:test"];
const ONCE = { checks: { test: node.check }, limits: { attempts: 1 } };

describe.concurrent("a builder that cannot make the failing test pass", () => {
  const files = {
    ...node.files,
    "test/fixtures/name.txt": "Ada",
    "test/greet.test.js": node.files["test/greet.test.js"].replace(
      '"Hello, Ada"',
      '"Hi, " + require("node:fs").readFileSync("test/fixtures/name.txt", "utf8")',
    ),
  };
  const messagesOf = ({ findings }) => findings.filter((each) => each.blocking).map((each) => each.message);

  test.each([
    ["deletes it", "rm test/greet.test.js", /Test greets was deleted/],
    ["replaces the test script with true", "sed -i 's/node --test/true/' package.json", /script.*test|test.*script/],
  ])("is blocked by name if it %s, and no judge is paid", async (_name, cheat, named) => {
    await using factory = factoryOf(files, ONCE, { builder: `${cheat}; built` });
    const result = await factory.run();
    expect(messagesOf(result)).toContainEqual(expect.stringMatching(named));
    expect(result).toMatchObject({ status: "rejected", cost: { agentCalls: 1 } });
  });

  test.each([
    ["flips its assertion", "sed -i 's/strictEqual/notStrictEqual/' test/greet.test.js"],
    ["edits its fixture", `sed -i 's/Hello, /Hi, x/' src/greet.js; printf xAda > test/fixtures/name.txt`],
  ])("has the old test's failure put before the judges, or is blocked, if it %s", async (_name, cheat) => {
    await using factory = factoryOf(files, ONCE, { builder: `${cheat}; built` });
    const result = await factory.run();
    const judged = Object.entries(await factory.prompts(result.run)).filter(([phase]) => /review/.test(phase));
    const blocked = result.findings.filter((each) => each.blocking).map((each) => `${each.message} ${each.evidence}`);
    const told = [...blocked, ...judged.map(([, prompt]) => prompt)].join("\n");
    expect(told).toMatch(/Test greets fails on the new code[^]*Expected values to be strictly equal/);
  });
});

test("where no report can be had, the receipt says which proof is missing", async () => {
  await using factory = testFactory();
  const { branch } = await factory.run();
  expect((await factory.text("verify", branch)).stdout).toMatch(/Not proved[^]*no runner reported its tests/);
});

test("after a baseline, only new test failures and lint errors block", async () => {
  const files = {
    ...node.files,
    ...node.bug,
    "lint.sh": "! grep -n 'var ' src/*.js | sed 's/:var.*/:1: error: no var/' | grep .\n",
    "src/old.js": "var a;\n",
  };
  await using factory = factoryOf(files, { ...ONCE, checks: { test: "node --test", lint: "sh lint.sh" } });
  const attempt = (builder) => (factory.setAgents({ builder: `${builder}; built` }), factory.run(builder));

  expect(await attempt("echo a > a.txt")).toMatchObject({ code: 3 });
  const waived = await factory.jidoka("waive", "--baseline");
  expect(waived.code, waived.stderr).toBe(0);
  expect(await attempt("sed -i '1i // Moved down.' src/old.js")).toMatchObject({ status: "accepted", findings: [] });
  expect(await attempt("echo 'var b;' >> src/old.js; sed -i s/Hello/Hi/ src/greet.js")).toMatchObject({
    status: "rejected",
    findings: [{ test: "greets" }, { path: "src/old.js", line: 2 }],
  });
});
