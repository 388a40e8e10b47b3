// Counts the tokens of each role's first message: npm run bench:prompts. See docs/speed.md.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { rehearse } from "../dist/testing.js";

const { countTokens } = createRequire(join(process.argv[2], "/"))("gpt-tokenizer/encoding/o200k_base");
const task = "Fix the date parser";
const files = { "date.js": "export const parse = Date;\n", ".jidoka/config.yaml": "checks:\n  test: sh check.sh\n" };
const builder = { files: { "date.js": "export const parse = Date.parse;\n" }, envelope: { changedFiles: ["date.js"] } };
// A sceptic is called only for a blocking finding.
const objection = { envelope: { verdict: "fail", findings: [{ blocking: true, message: "It drops the time zone." }] } };

const rows = new Map();
for (const workflow of ["change", "sdlc", "scout", "sprint"]) {
  const answers = workflow === "change" ? { builder, reviewer: [objection, {}] } : {};
  for (const { role, prompt } of (await rehearse(workflow, { task, files, answers })).phases) {
    if (!prompt || rows.has(role)) continue;
    const own = readFileSync(new URL(`../prompts/${role}.md`, import.meta.url), "utf8");
    const counts = [own, prompt.slice(0, prompt.indexOf(task)), prompt].map((text) => countTokens(text));
    rows.set(role, { workflow, "its file": counts[0], "before the task": counts[1], whole: counts[2] });
  }
}
console.table(Object.fromEntries(rows));
