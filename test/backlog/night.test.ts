import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { builder, eventsOf, NUMBER, statuses, testBacklog } from "./support.js";

test("dependents build on their blockers, and the changes are gathered on one new branch", async () => {
  await using night = testBacklog({ 10: {}, 2: {}, 3: { BLOCKERS: [2, 10], STATUS: "blocked" }, 4: {} });
  const head = night.git("rev-parse", "HEAD");
  const outcome = await night.backlog("--parallel", "2", "--into", "morning");

  expect(outcome).toMatchObject({ code: 0, stop: "all_done" });
  expect([2, 3, 4, 10].map(night.statusOf)).toEqual(["done", "done", "done", "done"]);
  const selected = eventsOf(outcome).filter(({ event }) => event === "selected");
  expect(selected.map(({ issue }) => issue)).toEqual(["ISSUE-002", "ISSUE-004", "ISSUE-010", "ISSUE-003"]);
  expect(night.git("show", `${outcome.issues[1].result.branch}:f3.txt`)).toBe("f10.txt\nf2.txt");
  expect(night.filesOn("morning")).toEqual(["f10.txt", "f2.txt", "f3.txt", "f4.txt"]);
  expect((await night.jidoka("verify", "morning")).code).toBe(0);
  expect([night.git("rev-parse", "HEAD"), night.git("status", "--porcelain")]).toEqual([head, ""]);
});

test("a stuck issue holds up only its dependents, and its limit holds over restarts", async () => {
  const cases = `1) echo "broken $JIDOKA_ATTEMPT" > value.txt ;;
    3) echo '{"status":"fail","summary":"Which currency?","changedFiles":[]}'; exit ;;`;
  const issues = { 1: {}, 2: { BLOCKERS: [1] }, 3: {}, 4: { TYPE: "hitl" }, 5: {} };
  await using night = testBacklog(issues, { agents: { builder: builder(cases) } });
  const first = await night.backlog("--max-retries", "1");

  expect(first).toMatchObject({ code: 1, stop: "retries_exhausted" });
  expect(statuses(first)).toEqual(["blocked", "ready", "blocked", "ready", "done"]);
  expect(first.issues[0].result).toMatchObject({ status: "rejected", cost: { agentCalls: 2 } });
  expect(first.issues[1].why).toBe("it waits for ISSUE-001");
  expect(first.issues[2].why).toContain("Which currency?");

  const again = await night.backlog("--resume");
  expect(again).toMatchObject({ code: 3, stop: "only_blocked_or_hitl" });
  expect(again.issues).toEqual(first.issues);

  night.setAgents({ builder: builder() });
  night.edit(1, (text) => text.replace("blocked", "ready"));
  const reopened = await night.backlog("--max-iterations", "1");
  expect(reopened).toMatchObject({ code: 0, stop: "iteration_limit" });
  expect(reopened.issues[0].result).toMatchObject({ status: "accepted", work: first.issues[0].result.work });
  expect(night.statusOf(2)).toBeUndefined();
});

test("a blocking review reaches the next builder, and leaves a follow-up that closes with the fix", async () => {
  const agents = {
    builder: `case $prompt in *"No euro sign"*) echo euro ;; *) echo plain ;; esac > price.txt; built`,
    reviewer: `if grep -q euro price.txt; then pass; else fail "No euro sign"; fi`,
  };
  await using night = testBacklog({ 1: {} }, { agents });
  const { stop, issues } = await night.backlog();

  expect([stop, issues.length]).toEqual(["all_done", 1]);
  const read = (name) => readFileSync(join(issues[0].folder, name), "utf8");
  expect(read("attempt-1/follow-up.md")).toMatch(/STATUS: done[^]*No euro sign/);
  expect(read("attempt-1/review.md")).toMatch(/^VERDICT: FAIL/);
  expect(read("attempt-2/review.md")).toMatch(/^VERDICT: PASS/);
  expect(read("attempt-2/issue.md")).toContain("OUTCOME: File 1 exists.");
  expect(JSON.parse(read("attempt-2/checks.json"))).toMatchObject({ allPassed: true, checks: [{ name: "test" }] });
  expect(read(join("attempt-2/logs", "7-build-prompt.md"))).toContain("No euro sign");
  expect(existsSync(join(issues[0].folder, "attempt-2/follow-up.md"))).toBe(false);
});

test("an issue's commands are checks that the base need not pass, and its files are out of an agent's reach", async () => {
  const agents = {
    builder: `${NUMBER}
      case $n in
        1) echo "exit 0" > new-check.sh ;;
        2) echo idle > idle.txt ;;
        3) echo "STATUS: done" >> issues/ISSUE-002.md ;;
      esac; built`,
  };
  const issues = { 1: { COMMANDS: "run `sh new-check.sh` and touch pwned" }, 2: { COMMANDS: "./missing.sh" }, 3: {} };
  await using night = testBacklog(issues, { agents, inside: true });
  const outcome = await night.backlog("--max-retries", "0");

  expect(statuses(outcome)).toEqual(["done", "blocked", "blocked"]);
  expect(outcome.issues[1].result).toMatchObject({ status: "rejected", reason: expect.stringContaining("exited 127") });
  expect(outcome.issues[2].result.findings).toMatchObject([{ gate: "protected", path: "issues/ISSUE-002.md" }]);
  const { checks } = JSON.parse(readFileSync(join(outcome.issues[0].folder, "attempt-1/checks.json"), "utf8"));
  expect(checks.map(({ command }) => command)).toEqual(["sh check.sh", "sh new-check.sh"]);

  const retried = await night.jidoka("retry", outcome.issues[1].result.work);
  expect(retried.reason).toContain("exited 127");

  night.git("checkout", "issues/ISSUE-001.md");
  const restored = await night.backlog();
  expect(restored.issues[0]).toEqual(outcome.issues[0]);
});

test.each([
  ["is red", "echo oops; exit 1", "waive --baseline"],
  ["cannot run", "no-such-tool", "Install what it needs"],
])("a base that %s is named once, before any agent is paid", async (_, check, fix) => {
  await using night = testBacklog({ 1: {}, 2: {} }, { config: { checks: { test: check } } });
  const outcome = await night.backlog("--parallel", "2");
  expect(outcome).toMatchObject({ code: 3, stop: "base_red", detail: expect.stringContaining(fix) });
  expect(outcome.issues.map(({ result }) => result)).toEqual([undefined, undefined]);
  expect(night.statusOf(1)).toBeUndefined();
});
