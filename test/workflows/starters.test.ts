import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { STARTERS } from "../../src/factory/starters.js";
import { testFactory } from "../support/factory.js";
import { DOCUMENTER, PLANNER, rolesOf } from "./support.js";

const FOLDER = new URL("../../workflows/", import.meta.url);
const SCOUT = `echo "It is in value.txt:1" > $JIDOKA_ARTIFACTS/scout.md; summary="Found it" say '"artifacts":["scout.md"]'`;
const agents = { planner: PLANNER, scout: SCOUT, documenter: DOCUMENTER };
const BREAKS_FIRST = `if [ $JIDOKA_ATTEMPT = 1 ]; then echo broken; else echo fixed; fi > value.txt; built`;

test.each(readdirSync(FOLDER))("%s is registered, imports only from jidoka, and is short", (file) => {
  const source = readFileSync(new URL(file, FOLDER), "utf8");
  const imported = [...source.matchAll(/\b(?:from|import|require)\s*\(?"(.+?)"/g)].map((match) => match[1]);
  expect(imported).toEqual(["jidoka"]);
  expect(STARTERS).toHaveProperty([file.replace(".ts", "")]);
  expect(source.split("\n").length).toBeLessThan(file === "sprint.ts" ? 350 : 50);
});

describe.concurrent("a starter", () => {
  test.for([
    ["build", "builder", false],
    ["plan-build", "planner builder", false],
    ["build-review", "builder reviewer", false],
    ["build-test", "builder builder", true],
    ["plan-build-test", "planner builder builder", true],
  ])("%s calls: %s", async ([workflow, roles, checks]) => {
    await using it = testFactory({ agents: { ...agents, ...(checks && { builder: BREAKS_FIRST }) } });
    const result = await it.run("-w", workflow, "Fix the value");
    expect(result).toMatchObject({ code: 0, status: "accepted" });
    expect(it.git("show", `${result.branch}:value.txt`)).toBe("fixed");
    expect(rolesOf(result)).toBe(roles);
    expect(result.reason.includes("No check was run")).toBe(!checks);
  });

  test("plan-build-test-quality repairs the other checks once the tests pass", async () => {
    const builder = `case $prompt in *lint.sh*untidy*) echo fixed;; *) echo untidy;; esac > value.txt; built`;
    await using it = testFactory({
      files: { "value.txt": "start\n", "check.sh": "true\n", "lint.sh": "! grep untidy value.txt\n" },
      config: { checks: { lint: "sh lint.sh", test: "sh check.sh" } },
      agents: { ...agents, builder },
    });
    const result = await it.run("-w", "plan-build-test-quality", "Fix the value");
    expect(result.status).toBe("accepted");
    expect(result.stderr).toMatch(/✓ test 1\/check[^]*✗ quality 1\/check[^]*✓ quality 2\/check/);
    expect(it.git("show", `${result.branch}:value.txt`)).toBe("fixed");
  });

  test("document needs no check, and changes only documentation", async () => {
    await using it = testFactory({ agents, config: { checks: undefined } });
    const result = await it.run("-w", "document", "Describe the value");
    expect(it.git("diff", "--name-only", "main", result.branch)).toBe("README.md");
  });

  test.for([
    ["prompt", "It is in value.txt:1"],
    ["scout", "It is in value.txt:1"],
    ["plan", "Write fixed into value.txt"],
  ])("%s changes nothing, and prints what it found", async ([workflow, found]) => {
    await using it = testFactory({ agents });
    const { code, stdout } = await it.text("run", "-w", workflow, "Where is the value?");
    expect(code).toBe(0);
    expect(stdout).toContain(found);
    expect((await it.text("show", /jidoka show (\w+)/.exec(stdout)[1])).stdout).toContain(found);
    expect(it.git("branch", "--list", "jidoka/*")).toBe("");
  });

  test("quality needs no agent, and is rejected while any check is red and not waived", async () => {
    await using it = testFactory({
      config: { checks: { test: { run: "sh check.sh", paths: ["value.txt"] } }, providers: undefined },
    });
    expect(await it.run("-w", "quality", "Check")).toMatchObject({ code: 0, branch: null, cost: { agentCalls: 0 } });
    it.commit({ "value.txt": "broken\n" });
    const red = await it.run("-w", "quality", "Check");
    expect(red).toMatchObject({ code: 1, status: "rejected", findings: [{ gate: "checks" }] });
    await it.jidoka("waive", red.run, red.findings[0].id, "--class", "known-failure", "--reason", "Known");
    expect((await it.jidoka("resume", red.run)).status).toBe("accepted");
  });
});

describe.concurrent("a repair", () => {
  const IDLE = `echo '{"status":"nothing_to_do","summary":"It is meant to be so","changedFiles":[]}'`;

  test("has the gate's findings as its input; if it finds nothing wrong, the gate runs again and a person decides", async () => {
    const builder = `if [ $JIDOKA_ATTEMPT = 1 ]; then echo "broken on purpose" > value.txt; built; else ${IDLE}; fi`;
    await using it = testFactory({ agents: { builder } });
    const result = await it.run("-w", "build-test", "Fix the value");
    expect(result).toMatchObject({ code: 3, status: "blocked", findings: [{ gate: "checks" }] });
    expect(result.reason).toContain("It is meant to be so");
    expect(result.stderr).toContain("✗ attempt 2/check");
    expect((await it.prompts(result.run))["attempt 2/build"]).toMatch(/sent back[^]*broken on purpose/);

    await it.jidoka("waive", result.run, result.findings[0].id, "--class", "intended", "--reason", "So it is");
    const resumed = await it.jidoka("resume", result.run);
    expect(resumed).toMatchObject({ status: "accepted", cost: { agentCalls: 2 } });
    expect(it.git("show", `${resumed.branch}:value.txt`)).toBe("broken on purpose");
  });

  test("cannot get past a gate that it failed by finding nothing to do", async () => {
    const builder = `if [ $JIDOKA_ATTEMPT = 1 ]; then echo x > hidden.txt; say '"changedFiles":[]'; else ${IDLE}; fi`;
    await using it = testFactory({ agents: { builder } });
    const result = await it.run("-w", "build-test", "Fix the value");
    expect(result).toMatchObject({ branch: null, findings: [{ gate: "claims", path: "hidden.txt" }] });
  });
});
