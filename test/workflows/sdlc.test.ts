import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { BIN, testFactory, until } from "../support/factory.js";
import { DOCUMENTER, PLANNER, rolesOf } from "./support.js";

const start = (it) => it.run("-w", "sdlc", "Fix the value");

async function approved(it, { run }, ...flags) {
  expect((await it.jidoka("approve", run, ...flags)).code).toBe(0);
  return it.jidoka("resume", run);
}

describe.concurrent("sdlc", () => {
  test("parks on its plan, redoes a rejected one with the reason, and needs a new approval for that", async () => {
    await using it = testFactory({ agents: { planner: PLANNER, documenter: DOCUMENTER } });
    const first = await start(it);
    expect(first).toMatchObject({ code: 3, status: "waiting", commit: null });
    expect(first.wait.shown).toContain("Write fixed into value.txt");

    await it.jidoka("reject", first.run, "--reason", "Mention the README");
    expect((await it.jidoka("approve", first.run)).error.code).toBe("already_decided");
    const second = await it.jidoka("resume", first.run);
    expect(second).toMatchObject({ status: "waiting", cost: { agentCalls: 2 } });
    expect(second.wait.shown).toContain("Mention the README");
    const stale = await it.jidoka("approve", first.run, "--shown", first.wait.subject);
    expect(stale).toMatchObject({ code: 2, error: { code: "changed_since_shown" } });

    const result = await approved(it, second, "--shown", second.wait.subject, "--reason", "Keep it short");
    expect(result.status).toBe("accepted");
    expect(rolesOf(result)).toBe("builder reviewer documenter reviewer");
    expect(it.git("diff", "--name-only", "main", result.branch)).toBe("README.md\nvalue.txt");
    expect((await it.prompts(result.run))["attempt 1/build"]).toContain("approved this plan. Keep it short");
  });

  test("asks at a terminal, and a cancel from elsewhere ends the question", async () => {
    await using it = testFactory({ agents: { planner: PLANNER } });
    const command = `"${process.execPath}" "${BIN}" run -w sdlc Fix`;
    const terminal = spawn("script", ["-qec", command, "/dev/null"], { cwd: it.repo, env: it.env });
    const closed = once(terminal, "close");
    let screen = "";
    terminal.stdout.setEncoding("utf8").on("data", (text) => (screen += text));

    await until(() => screen.includes('Approve "plan"?'));
    terminal.stdin.write("n\n");
    await until(() => screen.includes("Why not?"));
    terminal.stdin.write("Too long\n");
    await until(() => /│ Too long[^]*Approve "plan"\?/.test(screen));
    const { runs } = await it.jidoka("status");
    expect((await it.jidoka("cancel", runs[0].run)).status).toBe("cancelled");
    expect(await closed).toEqual([1, null]);
  });

  test("rolls back a documenter's shell write to the code, and keeps the builder's work", async () => {
    const documenter = `if [ $JIDOKA_ATTEMPT = 1 ]; then echo mine > value.txt; fi; ${DOCUMENTER}`;
    await using it = testFactory({ agents: { planner: PLANNER, documenter } });
    const result = await approved(it, await start(it));
    expect(result.stderr).toMatch(/✗ docs 1\/document .* value.txt is outside what the documenter may write/);
    expect(it.git("show", `${result.branch}:value.txt`)).toBe("fixed");
  });

  test("is not judged twice when there is nothing to document", async () => {
    const documenter = `echo '{"status":"nothing_to_do","summary":"It is all true"}'`;
    await using it = testFactory({ agents: { planner: PLANNER, documenter } });
    const result = await approved(it, await start(it));
    expect(result.status).toBe("accepted");
    expect(rolesOf(result)).toBe("builder reviewer documenter");
  });
});
