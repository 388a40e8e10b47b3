import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { testFactory } from "../support/factory.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

test("the Action's check step fails on a red change, with an annotation and its outputs", async () => {
  await using factory = testFactory();
  const base = "x$(touch${IFS}pwned)";
  factory.git("branch", base);
  factory.commit({ "value.txt": "broken\n" });
  const { run } = parse(readFileSync(join(ROOT, "action.yml"), "utf8")).runs.steps.find(({ id }) => id === "check");
  const output = join(factory.root, "output");
  const runner = { GITHUB_ACTIONS: "true", GITHUB_ACTION_PATH: ROOT, GITHUB_OUTPUT: output, RUNNER_TEMP: factory.root };
  const options = { cwd: factory.repo, env: { ...factory.env, ...runner, BASE: base, REF: "HEAD" } };
  const [code, stderr] = await new Promise((resolve) =>
    execFile("bash", ["-eo", "pipefail", "-c", run], options, (error, _, said) => resolve([error?.code, said])),
  );
  expect([code, stderr]).toEqual([1, expect.stringContaining("::error ")]);
  expect(readFileSync(output, "utf8")).toContain("status=rejected\n");
  expect(factory.git("status", "--porcelain")).toBe("");
});
