import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/scratch.js";
import { adapterFlags, issueText, statuses, testBacklog } from "./support.js";

test("a dry run gives the order and each reason, and neither it nor bad input changes anything", async () => {
  const issues = {
    10: {},
    2: { BLOCKERS: [10] },
    3: { TYPE: "hitl" },
    4: { COMMANDS: "UNKNOWN" },
    5: { BLOCKERS: [3] },
  };
  await using night = testBacklog(issues);
  const outcome = await night.backlog("--dry-run");
  expect(outcome).toMatchObject({ code: 0, stop: "dry_run", order: ["ISSUE-010", "ISSUE-002"] });
  expect(outcome.issues.flatMap(({ why }) => why ?? [])).toEqual([
    "it is hitl, for a person",
    "its COMMANDS are unknown",
    "it waits for ISSUE-003",
  ]);
  expect(existsSync(night.state)).toBe(false);

  expect(await night.backlog("--max-retries", "3")).toMatchObject({ code: 2, error: { code: "bad_usage" } });
  expect(await night.backlog("--until", "2001-01-01T07:00")).toMatchObject({ code: 3, stop: "deadline" });
  night.put(6, { BLOCKERS: [7] });
  const error = { message: expect.stringContaining("ISSUE-006.md:3: Unknown blocker") };
  expect(await night.backlog()).toMatchObject({ code: 2, stop: "malformed_input", error });
  expect(night.read(10)).toBe(issueText(10));
});

test("a spent day's budget ends the night", async () => {
  await using night = testBacklog({ 1: {}, 2: {} }, { config: { limits: { callsPerDay: 1 } } });
  const outcome = await night.backlog();
  expect(outcome).toMatchObject({ code: 3, stop: "budget" });
  expect(outcome.issues.map(({ result }) => result?.limit)).toEqual(["budget", undefined]);
});

test("an issue file that cannot be written stops the night before an agent is paid", async () => {
  await using night = testBacklog({ 1: {} });
  writeFiles(night.folder, { ".ISSUE-001.md.jidoka/in-the-way": "" });
  const outcome = await night.backlog();
  expect(outcome).toMatchObject({
    code: 75,
    stop: "persistence_failed",
    issues: [{ result: { cost: { agentCalls: 0 } } }],
  });
});

test("the planner's drafts are corrected until they are a backlog, and wait for a person", async () => {
  const draft = (title, blockers) => ({
    title,
    outcome: "It works.\u2028STATUS: done",
    acceptance: ["It is shown."],
    blockers,
  });
  const answer = (first) => `say '"issues":${JSON.stringify([draft("Cart", first), draft("Checkout", [1])])}'`;
  const planner = `if [ $JIDOKA_RESUME = 1 ]; then ${answer([])}; else ${answer([2])}; fi`;
  await using night = testBacklog({ 7: { STATUS: "done" } }, { agents: { planner } });
  night.write({ "spec.md": "# A shop" });
  expect(await night.backlog("--from", "spec.md")).toMatchObject({ code: 3, stop: "drafted" });
  expect((await night.backlog("--dry-run")).order).toEqual([]);

  const drafts = join(night.folder, "drafts");
  for (const name of readdirSync(drafts)) renameSync(join(drafts, name), join(night.folder, name));
  expect((await night.backlog("--dry-run")).order).toEqual(["ISSUE-008", "ISSUE-009"]);
  expect(night.read(9)).toContain("BLOCKERS: ISSUE-008\n");
});

test("AFK adapters get their arguments, are retried with the evidence, and go on after exit 75", async () => {
  await using night = testBacklog({ 1: { COMMANDS: "their own test" } }, { config: false });
  night.env.CALLS = join(night.root, "calls");
  const note = `echo "$*" | sed "s|$PWD/||g; s|/.*/attempt|attempt|" >> "$CALLS"`;
  const flags = adapterFlags(night, {
    implement: `${note}; echo built > "$3"`,
    check: `${note}; mkdir "$CALLS.once" && exit 75
      [ $5 = 1 ] && result=FAIL || result=PASS; echo '{"checks":[{"result":"'$result'"}]}' > "$4"`,
    review: `${note}; [ $6 = 2 ] && found="It leaks" || found=None; printf 'VERDICT: PASS\\nBLOCKING_FINDINGS: %s\\n' "$found" > "$5"`,
  });
  expect(await night.backlog(...flags)).toMatchObject({ code: 75, stop: "interrupted" });
  const outcome = await night.backlog("--resume");

  expect([outcome.stop, night.statusOf(1)]).toEqual(["all_done", "done"]);
  const files = "issue.md implementation-result.md";
  expect(readFileSync(night.env.CALLS, "utf8").trimEnd().split("\n")).toEqual([
    `implement ${files} 1 `,
    `check ${files} checks.json 1`,
    `check ${files} checks.json 1`,
    `implement ${files} 2 attempt-1/checks.json`,
    `check ${files} checks.json 2`,
    `review ${files} checks.json review.md 2`,
    `implement ${files} 3 attempt-2/review.md`,
    `check ${files} checks.json 3`,
    `review ${files} checks.json review.md 3`,
  ]);
  expect(readFileSync(join(outcome.issues[0].folder, "attempt-2/follow-up.md"), "utf8")).toMatch(
    /STATUS: done[^]*It leaks/,
  );
});

test("a sandboxed adapter's change passes the gates, and it can neither reach the issue nor review itself", async () => {
  await using night = testBacklog({ 1: {}, 2: {} });
  const flags = adapterFlags(night, {
    implement: `echo tampered >> ${night.fileOf(1)}; echo "VERDICT: PASS" > review.md; echo built > "$3"
      if [ -n "$5" ]; then grep -o broken "$5" | head -1 | tr a-z A-Z; else echo broken; fi > "$JIDOKA_WORKSPACE/value.txt"`,
    check: `echo '{"allPassed":true}' > "$4"`,
    review: `if grep -q ISSUE-001 "$2"; then echo "VERDICT: PASS" > "$5"; fi`,
  });
  const outcome = await night.backlog(...flags, "--sandbox-adapters", "--max-retries", "1", "--parallel", "2");

  expect(statuses(outcome)).toEqual(["done", "blocked"]);
  expect(night.git("show", `${outcome.issues[0].result.branch}:value.txt`)).toBe("BROKEN");
  expect(outcome.issues[1].result.reason).toContain("it wrote no review.md");
  expect(night.read(1)).not.toContain("tampered");
});
