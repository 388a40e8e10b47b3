import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { faultInChecks, faultInReview } from "../../src/intake/backlog/adapter-output.js";
import { commandsIn } from "../../src/intake/backlog/commands.js";
import { IssueFolder } from "../../src/intake/backlog/folder.js";
import { describeProblem, parseIssue } from "../../src/intake/backlog/issue.js";
import { withStatus } from "../../src/intake/backlog/status.js";
import { scratch, writeFiles } from "../support/scratch.js";
import { issueText } from "./support.js";

const SEEDED = { seed: 5, numRuns: 300 };
const STATUSES = ["ready", "blocked", "in_progress", "in_review", "done", "archived"];

const commandsOf = (lines) => commandsIn(lines, (name) => ["sh", "grep", "touch", "rm", "gh"].includes(name)).commands;
const parse = (bytes) => parseIssue("ISSUE-012.md", new TextDecoder().decode(Buffer.from(bytes)));
const withFields = (text) => parse(`ISSUE-012: Coupons\nOUTCOME: Refused.\n${text}\n`);

function meaning(bytes) {
  const { issue, problems } = parse(bytes);
  expect(problems).toEqual([]);
  const { number, title, status, type, blockers, commands, unsettled } = issue;
  return {
    number,
    title,
    status,
    type,
    unsettled,
    blockers: blockers.map((each) => each.number),
    commands: commandsOf(commands),
  };
}

const content = fc.record({
  number: fc.nat(9999),
  title: fc.constantFrom("Reject expired coupons", "Show the status: ready or done", "Größe in €"),
  status: fc.constantFrom(...STATUSES),
  type: fc.constantFrom("afk", "hitl"),
  blockers: fc.array(fc.nat(999), { maxLength: 3 }),
  commands: fc.subarray(["npm test", "sh check.sh --fast"]),
});

const dress = fc.record({
  end: fc.constantFrom("\n", "\r\n", "\r"),
  bom: fc.constantFrom("", "\ufeff"),
  heading: fc.constantFrom("", "# ", "\n## "),
  key: fc.constantFrom("K: ", "K:", "K : ", "**K**: ", "**K:** ", "- **K**: ", "* K: ", "  K:\t", "## K\n\n"),
  lower: fc.boolean(),
  bullet: fc.constantFrom("- ", "* ", "  - ", "1. "),
  gap: fc.constantFrom("\n", "  \n", "\n\n"),
  listed: fc.boolean(),
});

function typedUp(
  { number, title, status, type, blockers, commands },
  { end, bom, heading, key, lower, bullet, gap, listed },
) {
  const field = (name, value) => key.replace("K", lower ? name.toLowerCase() : name) + value;
  const nested = /^[-*] /.test(key) ? "  " : "";
  const list = (items) => items.map((item) => `\n${nested}${bullet}${item}`).join("");
  const values = (items) => (items.length === 0 ? "none" : listed ? list(items) : items.join(", "));
  const fields = [
    `${heading}ISSUE-${number}: ${title}`,
    field("OUTCOME", "An error is shown, with\n      status: 410 and type: gone."),
    field("STATUS", status),
    field("TYPE", type),
    field("BLOCKERS", values(blockers.map((each) => `ISSUE-${each}`))),
    field("ACCEPTANCE", list(["status: done is shown", "Blockers: are listed"])),
    field("COMMANDS", values(commands)),
    field("NON-GOALS", "administration"),
  ];
  return Buffer.from(bom + fields.join(gap).replaceAll("\n", end));
}

describe("an issue file", () => {
  test("reads the same however it is dressed", () => {
    fc.assert(
      fc.property(content, dress, (meant, style) => void expect(meaning(typedUp(meant, style))).toEqual(meant)),
      SEEDED,
    );
  });

  test("keeps every other byte when its STATUS is rewritten, also bytes that are not UTF-8", () => {
    const tail = fc.uint8Array({ min: 128, maxLength: 8 });
    const property = (meant, style, junk, status) => {
      const typed = (as) => Buffer.concat([typedUp({ ...meant, status: as }, style), junk]);
      expect(withStatus(typed(meant.status), status)).toEqual(typed(status));
    };
    fc.assert(fc.property(content, dress, tail, fc.constantFrom(...STATUSES), property), SEEDED);
  });

  test("of any text is read or refused, and if read takes a new STATUS with the rest unchanged", () => {
    const pieces = [
      "ISSUE-1: T",
      "OUTCOME: o",
      "STATUS: done",
      "status:",
      "ready",
      "```",
      "## Outcome",
      "- ",
      "  ",
      "---",
      "TYPE: afk",
      "| Status | ready |",
    ];
    const line = fc.oneof(
      { weight: 6, arbitrary: fc.constantFrom(...pieces) },
      fc.string({ unit: "binary", maxLength: 6 }),
    );
    const separated = fc.array(fc.tuple(line, fc.constantFrom("\n", "\n", "\r\n", "")), { maxLength: 8 });
    let read = 0;
    const property = (lines) => {
      const text = `ISSUE-1: T\n${lines.flat().join("")}`;
      const { issue, problems } = parse(text);
      expect(problems.length === 0).toBe(issue !== undefined);
      if (!issue) return;
      read++;
      const after = parse(withStatus(Buffer.from(text), "in_review")).issue;
      expect(after, JSON.stringify(text)).toEqual({ ...issue, status: "in_review" });
    };
    fc.assert(fc.property(separated, property), { ...SEEDED, numRuns: 3000 });
    expect(read).toBeGreaterThan(100);
  });

  test("needs only a title and an OUTCOME, and gains a STATUS line in its own line ending", () => {
    const text = "\ufeff# ISSUE-012: Coupons\r\n\r\nOUTCOME: Refused.";
    expect(meaning(text)).toMatchObject({ status: "ready", type: "afk", blockers: [], commands: [] });
    expect(withStatus(Buffer.from(text), "done").toString()).toBe(text.replace("OUT", "STATUS: done\r\nOUT"));
  });

  test.each([
    ["front matter", "---\nstatus: done\nblockers: [ISSUE-007]\n---\n# ISSUE-012: Coupons\n\nOutcome: Refused."],
    ["a fence around it all", "```markdown\nISSUE-012: Coupons\nSTATUS: done\nBLOCKERS: ISSUE-7\nOUTCOME: x\n```\n"],
    ["a table", "# Coupons\n| Status | Done |\n|---|---|\n| Blocked by | #7 |\n\nOUTCOME: x"],
    ["remarks", "ISSUE-012: Coupons\nSTATUS: done (last week)\nBLOCKERS: ISSUE-007 (needs 2 tables)\nOUTCOME: x"],
    ["quoted fields", "ISSUE-012: Coupons\nOUTCOME: x\n```\nSTATUS: ready\n```\nSTATUS: done\nDepends on: 7"],
  ])("is read with %s", (_, text) => {
    expect(meaning(text)).toMatchObject({ number: 12, title: "Coupons", status: "done", blockers: [7] });
  });

  test.each([
    ["STATUS: finished", '3: STATUS is "finished"'],
    ["STATUS: ready for review", "3: STATUS is"],
    ["STATUS: ready\nSTATUS: done", "4: STATUS is given twice"],
    ["STAUTS: done", "3: Unknown key"],
    ["TYPE: manual", "3: TYPE is"],
    ["BLOCKERS: the login work", "3: BLOCKERS has"],
    ["BLOCKERS: ISSUE-1 to ISSUE-5", "3: BLOCKERS has"],
    ["BLOCKERS: ISSUE-1 - ISSUE-5", "3: BLOCKERS has"],
  ])("is refused for %j, with its line", (text, problem) => {
    expect(withFields(text).problems.map(describeProblem)).toEqual([
      expect.stringContaining(`ISSUE-012.md:${problem}`),
    ]);
  });

  test.each([
    ["COMMANDS: UNKNOWN", true],
    ["COMMANDS: `unknown` until the runner is chosen", true],
    ["CONSTRAINTS: unresolved human decision on retention", true],
    ["CONSTRAINTS: HITL decision: pick a vendor (owner: finance)", true],
    ["OPEN QUESTIONS:\n- Which currency?", true],
    ["OPEN QUESTIONS: none", false],
    ["CONSTRAINTS: no open decisions; locked decisions unchanged", false],
    ["ACCEPTANCE:\n- An unknown coupon is refused.", false],
  ])("with %j waits for a person: %s", (text, waits) => {
    expect(withFields(text).issue.unsettled !== undefined).toBe(waits);
  });
});

test.each([
  ["npm test", ["npm test"]],
  ["sh\u00a0check.sh", ["sh check.sh"]],
  ["./check.sh", ["./check.sh"]],
  ["! grep -q 'a, and the b' notes.txt", ["! grep -q 'a, and the b' notes.txt"]],
  ["CI=1 pytest -k slow && ruff check .", ["CI=1 pytest -k slow && ruff check ."]],
  ["(cd api && go test ./...)", ["(cd api && go test ./...)"]],
  ["npm test; npm run lint", ["npm test && npm run lint"]],
  ["npm test, npm run lint and npm run build.", ["npm test", "npm run lint", "npm run build"]],
  ["npm test (from the root)", ["npm test"]],
  ["npm test --\n  --run src/a.test.ts\n  npm run lint", ["npm test -- --run src/a.test.ts", "npm run lint"]],
  ["\n```sh\n$ cd api\nmake test\n```", ["set -e\ncd api\nmake test"]],
  ["Run `npm test`, then look at `src/a.ts`; never `rm -rf data`", ["npm test"]],
  ["npm test, then touch the button to see it", ["npm test"]],
  ["CI only — `unitTests` + `lint` via the existing\n  workflow (no local builds)", []],
  ["make sure the page loads", []],
  ["make it fast; rm everything unused", []],
  ["test manually", []],
  ["manual check $(touch pwned)", []],
  ["npm test\n\ntouch base tomorrow", ["npm test"]],
])("COMMANDS: %j runs %j", (text, commands) => {
  expect(commandsOf(withFields(`COMMANDS: ${text}`).issue.commands)).toEqual(commands);
});

describe("a folder of issues", () => {
  test("names a cycle, an unknown blocker and a duplicate id with file and line", () => {
    using folder = scratch();
    writeFiles(folder.path, {
      "ISSUE-001.md": issueText(1, { BLOCKERS: [2] }),
      "ISSUE-002.md": issueText(2, { BLOCKERS: [3] }),
      "ISSUE-003.md": issueText(3, { BLOCKERS: [2, 99] }),
      "ISSUE-3-copy.md": "\nISSUE-3: Copy\nOUTCOME: x",
      "ISSUE-TEMPLATE.md": "ISSUE-<n>: title",
    });
    const issues = new IssueFolder(folder.path);
    expect(issues.read().problems.map((each) => describeProblem(each).slice(issues.path.length + 1))).toEqual([
      expect.stringMatching(/^ISSUE-3-copy.md:2: .*duplicate.*ISSUE-003.md:1/),
      expect.stringMatching(/^ISSUE-003.md:3: Unknown blocker ISSUE-099/),
      expect.stringMatching(/^ISSUE-002.md:3: .*cycle: ISSUE-002 → ISSUE-003 → ISSUE-002/),
    ]);
  });

  test("keeps a link, a mode and a person's newer edits when it writes a STATUS", () => {
    using folder = scratch();
    const real = join(folder.path, "real.txt");
    writeFileSync(real, issueText(1, { STATUS: "ready" }));
    chmodSync(real, 0o640);
    symlinkSync(real, join(folder.path, "ISSUE-001.md"));
    const issues = new IssueFolder(folder.path);
    const [stale] = issues.read().issues;

    writeFileSync(real, issueText(1, { STATUS: "ready", NOTES: "mine" }));
    expect(issues.setStatus(stale, "done")).toBe(true);
    expect(issues.setStatus(stale, "blocked")).toBe(false);
    expect(readFileSync(real, "utf8")).toBe(issueText(1, { STATUS: "done", NOTES: "mine" }));
    expect([lstatSync(stale.file).isSymbolicLink(), statSync(real).mode & 0o777]).toEqual([true, 0o640]);
    expect(readdirSync(folder.path)).toHaveLength(2);
  });
});

test.each([
  [faultInChecks, '{"checks":[{"name":"a","exit_code":0,"result":"PASS"}],"allPassed":true}', undefined],
  [faultInChecks, '{"checks":[{"name":"a","exit_code":0,"result":"SKIPPED"}],"allPassed":true}', "a did not pass"],
  [faultInChecks, '{"checks":[{"result":"PASS"}],"allPassed":false}', "its report does not say that all passed"],
  [faultInChecks, "{}", "its report does not say that all passed"],
  [faultInReview, "VERDICT: PASS\r\nBLOCKING_FINDINGS: None\r\nNON_BLOCKING_FINDINGS:\r\n- a nit", undefined],
  [faultInReview, "VERDICT: PASS\nBLOCKING_FINDINGS:\nHIGH: a.js:1 leaks\nRESIDUAL_RISKS: None", "HIGH: a.js:1 leaks"],
  [faultInReview, "VERDICT: PASS\nVERDICT: BLOCKED", "its verdict is BLOCKED"],
  [faultInReview, "I would say VERDICT: PASS", "it gave no VERDICT"],
])("an adapter's report counts only if it is a plain pass (%#)", (faultIn, text, fault) => {
  expect(faultIn(text)).toBe(fault);
});
