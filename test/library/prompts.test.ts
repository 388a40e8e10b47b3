import { expect, test } from "vitest";
import { testFactory } from "../support/factory.js";
import { rehearse } from "./support.js";

const files = { "AGENTS.md": "Use tabs.\r\nNo classes.\r\n", ".jidoka/config.yaml": "checks: { test: make check }" };

async function promptsOf(task, more) {
  const { phases } = await rehearse("change", {
    task,
    files: { ...files, ...more },
    checks: { test: [{ exitCode: 1 }, {}] },
  });
  return Object.fromEntries(phases.map(({ key, prompt }) => [key, prompt]));
}

function sharedStart(one, other) {
  const length = [...one].findIndex((character, at) => character !== other[at]);
  return one.slice(0, length);
}

test("all that is the same for every task comes first, and a further attempt only adds to the end", async () => {
  const [first, second] = [await promptsOf("Add a total", { a: "1" }), await promptsOf("Drop the tax", { b: "2" })];
  const shared = (key) => sharedStart(first[key], second[key]);
  expect(shared("attempt 1/build")).toMatch(
    /^You are the builder[^]*Use tabs.\nNo classes[^]*make check[^]*"changedFiles": [^]*# Files[^]*# Task\n\n$/,
  );
  expect(shared("attempt 2/review/review")).toMatch(/reviewer[^]*Use tabs[^]*"verdict"[^]*- scope: .*\n\n# Task\n\n$/);
  expect(first["attempt 2/build"].startsWith(`${first["attempt 1/build"]}\n\n# Input`)).toBe(true);
  expect(first["attempt 2/review/review"]).not.toContain('"artifacts"');
});

test("a task file with Windows line ends gives the prompt that a clean one does", async () => {
  await using factory = testFactory();
  const input = "\ufeffAdd a total\r\n\r\n- rounded\r\n";
  const { json } = await factory.start(["run", "--rehearse", "--json", "-w", "scout", "--file", "-"], { input }).done;
  expect(json.phases[0].prompt).toContain("# Task\n\nAdd a total\n\n- rounded\n");
});
