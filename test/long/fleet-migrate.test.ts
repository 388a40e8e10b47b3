import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { seedRuns } from "../../bench/seed.mjs";
import { testFactory, until } from "../support/factory.js";
import { migratingFactory } from "../support/migrated.js";
import { psql, testDatabase } from "../support/postgres.js";
import { STORED_FORMATS } from "../support/stored.js";
import { startServer } from "../web/support.js";

const snapshot = (folder) =>
  execFileSync("find", [folder, "-printf", "%p %s %T@\n"], { encoding: "utf8", maxBuffer: 1 << 28 });

describe.each(STORED_FORMATS)("a migrated home in %s", (format) => {
  test("is unchanged, and shows from another home what its release showed", async () => {
    await using it = migratingFactory(format);
    const before = snapshot(it.state);
    expect(await it.migrate()).toMatchObject({ code: 0, already: false });
    expect(await it.migrate()).toMatchObject({ code: 0, already: true });
    expect(snapshot(it.state)).toBe(before);
    const run = it.runTitled("Stopped");
    const prompts = await it.prompts(run);
    expect(prompts).not.toEqual({});

    it.moveHome();
    renameSync(it.state, `${it.state}-gone`);
    for (const { args, printed } of it.shown) {
      const moved = JSON.parse(JSON.stringify(printed).replaceAll(it.state, it.env.JIDOKA_HOME));
      expect(await it.jidoka(...args), `${args}`).toMatchObject(moved);
    }
    expect(await it.prompts(run)).toEqual(prompts);
  });

  test("has its unfinished runs finished by a runner, and takes new work", async () => {
    await using it = migratingFactory(format);
    await it.migrate();
    it.moveHome();
    const runs = ["Waits for an a", "Waits for a w", "Stopped", "Killed"].map(it.runTitled);
    const before = (run) => it.shown.find(({ args }) => `${args}` === `show,${run}`).printed;
    await it.jidoka("approve", runs[0]);
    await it.jidoka("waive", runs[1], before(runs[1]).findings[0].id, "--class", "intended", "--reason", "Meant");
    for (const run of runs) await it.jidoka("resume", run, "--detach");
    const { run: added } = await it.detach();
    // Its planner is of the type claude. That phase is over, so a runner only has to look as if it could call it.
    expect((await it.text("queue")).stdout).toContain("It needs login:claude");
    const claude = join(it.root, "bin/claude");
    mkdirSync(dirname(claude));
    writeFileSync(claude, "#!/bin/sh\nexit 1\n", { mode: 0o755 });
    await it.runner("one", {
      env: { PATH: `${dirname(claude)}:${it.env.PATH}`, ANTHROPIC_API_KEY: "made-up-key-0123" },
    });
    for (const run of [...runs, added]) {
      const { status, reason, branch, phases } = await it.ended(run);
      expect(status, reason).toBe("accepted");
      expect(await it.jidoka("verify", branch)).toMatchObject({ verified: true });
      const finished = run === added ? [] : before(run).phases.filter((phase) => phase.status === "succeeded");
      expect(phases).toEqual(expect.arrayContaining(finished.map((phase) => expect.objectContaining(phase))));
    }
    expect(it.sql("select count(distinct repository) from runs")).toBe("1");
  });
});

test("migrate refuses a home with a server, a database with other work, and a missing URL", async () => {
  await using it = migratingFactory("format-1");
  const server = await startServer(it);
  expect((await it.migrate()).error.code).toBe("home_in_use");
  server.child.kill();
  await server.done;
  expect((await it.jidoka("migrate")).error.code).toBe("no_database");
  it.moveHome();
  expect((await it.jidoka("migrate")).error.code).toBe("no_ledger");
  await it.detach();
  expect((await it.migrate()).error.code).toBe("database_not_empty");
  expect(it.sql("select count(*) from runs")).toBe("1");
});

test("a secret that an agent read in a copied file does not reach the database in its transcript", async () => {
  const builder = "mkdir -p ~/sessions; cp .env ~/sessions/seen; echo fixed > value.txt; built";
  const files = { "check.sh": "true\n", ".gitignore": ".env\n" };
  await using it = testFactory({ files, agents: { builder }, config: { copy: [".env"] }, engine: "embedded" });
  it.write({ ".env": "TOKEN=made-up-token\n" });
  await it.run();
  await until(() => it.processes().length === 0);
  const url = testDatabase();
  expect((await it.start(["migrate"], { env: { JIDOKA_DATABASE_URL: url } }).done).code).toBe(0);
  const stored = Buffer.from(psql(url, "select encode(bytes, 'hex') from files where path like '%/seen'"), "hex");
  expect(String(stored)).toMatch(/^TOKEN=(?!made-up-token)/);
});

test("a killed migration leaves no run, and can be repeated", async () => {
  await using it = migratingFactory("format-1");
  const { runs } = await it.jidoka("status");
  seedRuns(it.state, runs.find(({ status }) => status === "accepted").run, 2000);
  const { child, seen, done } = it.startMigration();
  await until(() => seen.stderr.includes("Copying logs"), 600_000, 1);
  child.kill("SIGKILL");
  await done;
  expect(it.sql("select count(*) from runs")).toBe("0");
  const { rows, gone } = await it.migrate();
  expect([rows.runs, it.sql("select count(*) from runs")]).toEqual([2000 + runs.length, `${2000 + runs.length}`]);
  expect(gone).toContain("/code/2");
});

test("each of two checkouts of one remote keeps its runs, and a new one joins the latest", async () => {
  await using it = migratingFactory("format-1");
  const [second, third] = ["second", "third"].map((name) => join(it.root, name));
  for (const folder of [second, third]) it.git("clone", "-q", it.repo, folder);
  it.git("remote", "add", "origin", "https://example.invalid/team/code.git");
  it.git("update-ref", "refs/remotes/origin/main", "HEAD");
  for (const folder of [second, third])
    it.git("-C", folder, "remote", "set-url", "origin", "git@example.invalid:team/code");
  const { run } = await it.jidoka("run", "-C", second, "Fix the value");
  const runsIn = async (folder) => (await it.jidoka("status", "-C", folder)).runs.map((each) => each.run);
  const before = await runsIn(it.repo);
  // A look at the empty database first must not cost a checkout its id.
  await it.start(["status"], { env: { JIDOKA_DATABASE_URL: it.url, JIDOKA_HOME: join(it.root, "new-state") } }).done;
  expect(await it.migrate()).toMatchObject({ apart: [it.repo] });
  it.moveHome();
  expect([await runsIn(it.repo), await runsIn(second), await runsIn(third)]).toEqual([before, [run], [run]]);
});
