import { describe, expect, test } from "vitest";
import { testFactory } from "../support/factory.js";

describe.concurrent("on a first day", () => {
  test("what init wrote is no unfinished work, a run goes by its branch, and its message has no hidden character", async () => {
    const builder = `echo fixed > value.txt; built '"commitMessage":"Bump @types/node, which fixes #3"'`;
    await using it = testFactory({ agents: { builder } });
    await it.jidoka("init");
    const { run, branch, stderr } = await it.run();
    const [shown, verified] = await Promise.all([it.jidoka("show", branch), it.jidoka("verify", run)]);
    expect([shown.run, verified.verified]).toEqual([run, true]);
    expect(stderr).not.toContain("uncommitted");
    expect(await it.jidoka("land", run, "--into", "main")).toMatchObject({ code: 0, landed: true });
    expect(it.git("log", "-1", "--format=%s")).toBe("Bump @types/node, which fixes issue #3");
  });

  test("doctor shows the commands, and the output of a check that fails before any test", async () => {
    await using it = testFactory({
      config: { checks: { test: "echo '\x1b[1mCannot\x1b[m' $0 resolve a plugin; false" } },
    });
    const { stdout, stderr } = await it.text("doctor");
    expect(stderr).toContain("$ echo");
    expect(stdout).toMatch(/config +check: echo[^]*│ Cannot sh resolve a plugin\n.*No test is named/);
  });

  test("someone with no agent CLI is told of them all", async () => {
    await using it = testFactory({ config: false });
    expect((await it.text("run", "Fix it")).stderr).toMatch(/Claude Code is not installed[^]*codex, pi/);
  });

  test("a command that lacks its argument points to its own help", async () => {
    await using it = testFactory({ files: false });
    expect((await it.text("show")).stderr).toContain("See: jidoka show --help");
  });
});
