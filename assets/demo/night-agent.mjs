#!/usr/bin/env node
// The agent of `jidoka demo --ui`. It is a script that speaks Claude Code's stream, so that the pages have tool calls,
// context and cost to show. It calls no model, and its tokens, prices and quota are made up.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

const COUPON = (comparison) => `import { total } from "./cart.mjs";

export class ExpiredCoupon extends Error {}

/** A coupon holds to the end of its last day. Dates are YYYY-MM-DD. */
export function totalWithCoupon(items, coupon, today) {
  if (coupon.lastDay ${comparison} today) {
    throw new ExpiredCoupon(\`\${coupon.code} expired on \${coupon.lastDay}\`);
  }
  return Math.max(0, total(items) - coupon.cents);
}
`;
const COUPON_CALL = 'totalWithCoupon([{ price: 900, quantity: 1 }], { code: "TEN", cents: 100, lastDay: "2030-05-01" }';

const PLAN = `# Gift cards

A card is a code with a balance in cents.

## Steps

1. Add payWithCard(due, balance) in src/cards.mjs.
2. Take the lesser of the two, so that no balance goes below zero.
3. Test a card that covers part of the total.

## Left out

Selling cards, and their expiry.
`;

/** By a word of the task: a module, its one export, and a call with the value that its test expects. */
const FEATURES = {
  "gift card": ["cards", "payWithCard", "(due, balance) => due - Math.min(due, balance)", "(900, 250), 650"],
  shipping: ["shipping", "shipping", "(cents) => (cents > 5000 ? 0 : 499)", "(5001), 0"],
  "sales tax": ["tax", "withTax", "(cents, rate) => Math.round(cents * (1 + rate))", "(999, 0.2), 1199"],
  "each order": ["orders", "orderNumber", '(count) => String(count).padStart(6, "0")', '(42), "000042"'],
};

if (process.argv.includes("--version")) {
  console.log("0.0.0 (a script)");
  process.exit();
}

const prompt = readFileSync(0, "utf8");
const flag = (name) => process.argv[process.argv.indexOf(name) + 1];
const part = (title) => new RegExp(`^#+ ${title}\\n([^]*?)(?=^#+ [A-Z]|$(?![^]))`, "m").exec(prompt)?.[1] ?? "";
const [model, task, step] = [flag("--model"), part("Task").toLowerCase(), part("This step")];
const asks = (field) => new RegExp(`\\b${field}"?:`).test(part("Your answer"));
const handOffs = /go in (\S+);/.exec(prompt)?.[1];
const send = (line) => console.log(JSON.stringify(line));
let context = 0;
let calls = 0;

function tool(name, input, act) {
  const id = `call-${++calls}`;
  const usage = { input_tokens: (context += prompt.length * 4), output_tokens: 400 };
  send({ type: "assistant", message: { id, usage, content: [{ type: "tool_use", id, name, input }] } });
  send({ type: "user", message: { content: [{ type: "tool_result", tool_use_id: id, content: act() ?? "Done" }] } });
}

const shell = (command) => execSync(command, { encoding: "utf8" });

const write = (path, text) =>
  tool("Write", { file_path: path }, () => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  });

const testOf = (module, name, tests) =>
  `import assert from "node:assert/strict";\nimport { test } from "node:test";\nimport { ${name} } from "../src/${module}.mjs";\n` +
  Object.entries(tests)
    .map(([title, body]) => `\ntest("${title}", () => {\n  ${body};\n});\n`)
    .join("");

function buildCoupons() {
  const again = existsSync("src/coupons.mjs");
  write("src/coupons.mjs", COUPON(again ? "<" : "<="));
  const tests = {
    "a coupon that expired yesterday is refused": `assert.throws(() => ${COUPON_CALL}, "2030-05-02"), /expired/)`,
    "a coupon that expires today is accepted": `assert.equal(${COUPON_CALL}, "2030-05-01"), 800)`,
  };
  write("test/coupons.test.mjs", testOf("coupons", "totalWithCoupon", tests));
  return again ? "A coupon now holds on its last day, which the failing test showed." : "Expired coupons are refused.";
}

const feature = Object.entries(FEATURES).find(([word]) => task.includes(word))?.[1];

function build() {
  if (task.includes("currency") && !part("Since then.*"))
    return {
      status: "fail",
      changedFiles: [],
      summary: "Which exchange rates should I use: the day's, or a fixed table?",
    };
  let summary = "This script cannot read a new task, so it only wrote the task down.";
  let protectedEdits = [];
  if (task.includes("coupon")) summary = buildCoupons();
  else if (task.includes("node 24")) {
    write(".nvmrc", "24\n");
    summary = "The project now asks for Node 24.";
    protectedEdits = [{ path: ".nvmrc", reason: "The task is to change the version of Node." }];
  } else if (feature) {
    const [module, name, body, call] = feature;
    write(`src/${module}.mjs`, `export const ${name} = ${body};\n`);
    write(
      `test/${module}.test.mjs`,
      testOf(module, name, { [`${name} gives the right amount`]: `assert.equal(${name}${call})` }),
    );
    summary = `Added ${name}, with a test.`;
  } else write("TASKS.md", task);
  const changedFiles = shell("git diff --name-only HEAD; git ls-files -o --exclude-standard")
    .split("\n")
    .filter(Boolean);
  return { summary, changedFiles, protectedEdits };
}

function review() {
  const doubt = {
    blocking: true,
    path: "src/coupons.mjs",
    line: 7,
    message: "Dates are compared as text, which can misorder them.",
  };
  const findings = task.includes("coupon") ? [doubt] : [];
  const summary =
    findings.length > 0
      ? "The tests cover both days, but I doubt the comparison."
      : "It does what was asked, and no more.";
  return { summary, findings, verdict: findings.length > 0 ? "fail" : "pass", scores: { task: 4, tests: 5, scope: 5 } };
}

function answer() {
  tool("Read", { file_path: "src/cart.mjs" }, () => readFileSync("src/cart.mjs", "utf8"));
  if (asks("refuted")) return { refuted: true, summary: "Both dates are YYYY-MM-DD, where text order is date order." };
  if (asks("scores")) return review();
  // A sprint's states name the files that they hand over.
  for (const name of new Set(step.match(/\b0\d-[a-z-]+\.md/g)))
    if (handOffs && !existsSync(`${handOffs}/${name}`)) write(`${handOffs}/${name}`, `# ${name}\n\nAC-1: ${task}`);
  if (asks("changedFiles")) return build();
  if (asks("criteria"))
    return { summary: "AC-1 is met.", criteria: [{ id: "AC-1", verdict: "pass", command: "node --test", output: "" }] };
  if (asks("faults")) return { summary: "It matches the requirements.", verdict: "pass", faults: [] };
  if (asks("files")) return { summary: "One module and its test.", files: ["src/", "test/"] };
  if (step.includes("Document")) return { status: "nothing_to_do", summary: "The README needs no change." };
  if (step) return { summary: "Wrote the requirements and one criterion." };
  const rejection = part("Input").trim() && "\nThe script has read your reason, and can offer only the same steps.\n";
  write(`${handOffs}/plan.md`, (task.includes("gift card") ? PLAN : `# A scripted plan\n\n${task}`) + rejection);
  return { summary: "One new module, with no change to the cart.", artifacts: ["plan.md"] };
}

send({
  type: "system",
  subtype: "init",
  model,
  session_id: flag(process.argv.includes("--resume") ? "--resume" : "--session-id"),
});
const window = (utilization, hours) => ({ utilization, resetsAt: Math.round(Date.now() / 1000) + hours * 3600 });
send({
  type: "rate_limit_event",
  rate_limit_info: { unifiedWindows: { five_hour: window(0.42, 3), seven_day: window(0.18, 100) } },
});
const result = JSON.stringify({ status: "success", ...answer() });
const used = { inputTokens: context * calls, costUSD: (context * calls) / (model.includes("large") ? 2e5 : 6e5) };
send({
  type: "result",
  subtype: "success",
  is_error: false,
  result,
  model_usage_since_last_result: { [model]: used },
  modelUsage: { [model]: { contextWindow: 200_000 } },
});
