import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openSqliteLedger } from "../../src/ledger/sqlite.js";
import { testFactory } from "../support/factory.js";
import { evidence, sprintAgents, verdict } from "./support.js";

const sprintFactory = (steps, config = {}) => testFactory({ agents: sprintAgents(steps), config });
const start = (it) => it.run("-w", "sprint", "Fix the value, and add a note");
const waive = (it, { run, findings }) =>
  it.jidoka("waive", run, findings[0].id, "--class", "intended", "--reason", "Fine");
const handOffs = (it, { run }) => join(it.state, "runs", run, "artifacts");
const sentBack = (file) => `grep -qs "Sent back" $JIDOKA_ARTIFACTS/${file}`;
const NEEDS_A_NOTE = `if [ -f note.txt ]; then ${verdict()}; else ${verdict("There is no note")}; fi`;

/** The ledger's rows, as "actor: from → to". */
async function movesOf(it, { run }) {
  const ledger = await openSqliteLedger(join(it.state, "ledger.db"));
  const rows = await ledger
    .selectFrom("events")
    .selectAll()
    .where("run", "=", run)
    .where("type", "=", "move")
    .orderBy("id")
    .execute();
  await ledger.destroy();
  return rows.map(({ body }) => JSON.parse(body)).map(({ actor, from, to }) => `${actor}: ${from} → ${to}`);
}

describe.concurrent("a sprint", () => {
  test("goes through every state, and hands over eight numbered files", async () => {
    await using it = sprintFactory({
      plan: `case $prompt in *"Name the test"*) echo "With a test." >> $JIDOKA_ARTIFACTS/05-build-plan.md;; esac
        touch value.txt 2>/dev/null || say '"files":["value.txt"]'`,
      approval: `if grep -q "With a test" $JIDOKA_ARTIFACTS/05-build-plan.md; then ${verdict()}; else ${verdict("Name the test")}; fi`,
      build: `if grep -q "AC-1 is not met" $JIDOKA_ARTIFACTS/07-qa-report.md; then echo fixed; else echo nearly; fi > value.txt
        echo stray > $JIDOKA_ARTIFACTS/08-audit.md; built`,
      qa: `if grep -q fixed value.txt; then echo scribble > value.txt && ${evidence("pass")}; else ${evidence("fail")}; fi`,
      audit: `[ "$(ls $JIDOKA_ARTIFACTS | xargs)" = "01-handoff.md 02-requirements.md 08-audit.md" ] &&
        eval "$(echo "$prompt" | grep -o 'git diff [0-9a-f]* HEAD')" | grep -q +fixed && ${verdict()}`,
    });
    const result = await start(it);
    expect(result, result.stderr).toMatchObject({ code: 0, status: "accepted" });
    expect(it.git("show", `${result.branch}:value.txt`)).toBe("fixed");
    expect(await movesOf(it, result)).toEqual([
      "code: intake → blueprint",
      "architect: blueprint → build-plan",
      "builder: build-plan → plan-approval",
      "architect: plan-approval → build-plan",
      "builder: build-plan → plan-approval",
      "architect: plan-approval → build",
      "builder: build → change-check",
      "code: change-check → qa",
      "qa: qa → qa-failed",
      "code: qa-failed → repair-plan",
      "builder: repair-plan → repair-approval",
      "architect: repair-approval → repair-plan",
      "builder: repair-plan → repair-approval",
      "architect: repair-approval → build",
      "builder: build → change-check",
      "code: change-check → reverify",
      "qa: reverify → audit",
      "auditor: audit → closed",
    ]);
    expect(readdirSync(handOffs(it, result)).join(" ").replaceAll(".md", "")).toBe(
      "01-handoff 02-requirements 03-blueprint 04-acceptance 05-build-plan 06-build-results 07-qa-report 08-audit",
    );
  });

  test("that meets every criterion but misses approved scope is blocked, until a person's waiver closes it", async () => {
    await using it = sprintFactory({
      audit: NEEDS_A_NOTE,
    });
    const result = await start(it);
    const blocked = {
      code: 3,
      status: "blocked",
      branch: null,
      findings: [{ gate: "audit" }],
      cost: { agentCalls: 6 },
    };
    expect(result).toMatchObject({ ...blocked, reason: "The audit failed: There is no note" });
    expect(await it.jidoka("resume", result.run)).toMatchObject(blocked);

    await waive(it, result);
    const { status, branch } = await it.jidoka("resume", result.run);
    expect(status).toBe("accepted");
    expect((await movesOf(it, result)).slice(-3)).toEqual([
      "qa: qa → audit",
      "code: audit → blocked",
      expect.stringMatching(/^Test User.*: blocked → closed$/),
    ]);
    expect((await it.text("verify", branch)).stdout).toContain("There is no note");
  });

  test("is blocked by a repeated failure, when the repair finds nothing wrong, and a rejection ends it", async () => {
    await using it = sprintFactory({
      build: `if ${sentBack("07-qa-report.md")}; then echo '{"status":"nothing_to_do","summary":"Fine","changedFiles":[]}'
        else echo broken > value.txt; built; fi`,
    });
    const result = await start(it);
    expect(result).toMatchObject({ status: "blocked", findings: [{ gate: "checks" }] });
    expect(result.reason).toMatch(/^The same failure repeated/);
    expect(readFileSync(join(handOffs(it, result), "07-qa-report.md"), "utf8")).toMatch(/\[checks\][^]*broken/);
    await it.jidoka("reject", result.run, "--reason", "Give up");
    expect(await it.jidoka("resume", result.run)).toMatchObject({
      code: 1,
      reason: expect.stringContaining("Give up"),
    });
  });

  test("that a bound has blocked goes past QA once a person has waived the criterion", async () => {
    await using it = sprintFactory({ build: "echo nearly > value.txt; built" }, { limits: { attempts: 1 } });
    const result = await start(it);
    expect(result.reason).toMatch(/^The iteration ceiling .*: AC-1 is not met/);
    await waive(it, result);
    const { status, stderr } = await it.jidoka("resume", result.run);
    expect([status, stderr]).toEqual(["accepted", expect.stringContaining("blocked → audit")]);
  });

  test("is blocked at the ceiling, and an approval starts the bound afresh, with the person's words", async () => {
    const approval = `say '"verdict":"fail","faults":["Fault '$JIDOKA_CONVERSATION'"]'`;
    await using it = sprintFactory({ approval }, { limits: { attempts: 2 } });
    const result = await start(it);
    const reason = expect.stringMatching(/^The iteration ceiling \(2\)/);
    expect(result).toMatchObject({ status: "blocked", reason, cost: { agentCalls: 5 } });
    await it.jidoka("approve", result.run, "--reason", "Keep it small");
    expect(await it.jidoka("resume", result.run)).toMatchObject({ status: "blocked", reason, cost: { agentCalls: 9 } });
    expect((await it.prompts(result.run))["build-plan#3"]).toContain("says: Keep it small");
  });

  test.for([
    {
      fault: "the builder edits the criteria",
      steps: { build: "echo 'AC-1: anything' > $JIDOKA_ARTIFACTS/04-acceptance.md; echo fixed > value.txt; built" },
      reason: /^build ran without advancing: The artefact 04-acceptance.md belongs to architect/,
    },
    {
      fault: "the architect rewrites the scope",
      steps: { approval: `echo Less > $JIDOKA_ARTIFACTS/02-requirements.md; ${verdict()}` },
      reason: /^plan-approval ran without advancing: The artefact 02-requirements.md is closed/,
    },
    {
      fault: "QA's evidence holds only on its own edits",
      steps: { build: "echo nearly > value.txt; built", qa: `echo fixed > value.txt; ${evidence("pass")}` },
      reason: /^qa ran without advancing: The evidence for AC-1 does not reproduce/,
    },
    {
      fault: "QA skips a criterion",
      steps: { qa: `say '"criteria":[]'` },
      reason: /^qa ran without advancing: AC-1 has no evidence/,
    },
    {
      fault: "a change is not declared",
      steps: { build: `echo fixed | tee value.txt > extra.txt; say '"changedFiles":["value.txt"]'` },
      reason: /^A change was not declared: extra.txt/,
    },
  ])("is blocked before the audit when $fault", async ({ steps, reason }) => {
    await using it = sprintFactory(steps, { limits: { corrections: 0 } });
    const result = await start(it);
    expect(result).toMatchObject({ code: 3, status: "blocked", reason: expect.stringMatching(reason) });
    expect(result.stderr).not.toContain("(auditor)");
  });

  test("whose audit failed goes to a repair on a person's approval, and is audited again", async () => {
    await using it = sprintFactory({
      plan: `say '"files":["value.txt","note.txt"]'`,
      build: `grep -qs "says: Add it" $JIDOKA_ARTIFACTS/07-qa-report.md && touch note.txt; echo fixed > value.txt; built`,
      audit: NEEDS_A_NOTE,
    });
    const { run } = await start(it);
    await it.jidoka("approve", run, "--reason", "Add it");
    const { branch, stderr } = await it.jidoka("resume", run);
    expect(stderr).toMatch(/blocked → qa-failed[^]*reverify → audit[^]*audit → closed/);
    expect(it.git("diff", "--name-only", "main", branch)).toBe("note.txt\nvalue.txt");
  });

  test("sends a file that no approved plan names back to the architect", async () => {
    await using it = sprintFactory({
      plan: `if ${sentBack("07-qa-report.md")}; then say '"files":["notes/"]'; else say '"files":["./value.txt"]'; fi`,
      build: "mkdir -p notes; echo fixed | tee value.txt > notes/a.txt; built",
    });
    const result = await start(it);
    expect(result.status).toBe("accepted");
    expect(result.stderr).toMatch(/change-check → qa-failed .* notes\/a.txt changed, and is in no approved plan/);
  });
});
