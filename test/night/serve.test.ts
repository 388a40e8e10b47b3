import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../../src/factory/serve.js";
import { BIN, until } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";
import { limitFor, nightFactory } from "./support.js";

const FIX = "echo fixed > value.txt; built";

test("a detached run goes on after its shell is closed, and its server then ends", async () => {
  await using factory = nightFactory({ agents: { builder: `await go; ${FIX}` } });
  const script = '"$0" "$1" run --detach "Fix it" && touch "$2/handed"; sleep 600';
  const options = { cwd: factory.repo, env: factory.env, detached: true, stdio: "ignore" };
  const shell = spawn("sh", ["-c", script, process.execPath, BIN, factory.notes], options);
  await until(() => factory.noted("handed"));
  process.kill(-shell.pid, "SIGHUP");
  await once(shell, "exit");
  factory.note("go");
  await factory.statuses("accepted");
  await until(() => factory.processes().length === 0);
});

test("a server recovers a killed run, and leaves one that was cancelled while the host was down", async () => {
  await using factory = nightFactory({ agents: { builder: `await go; ${FIX}` } });
  const [kept, dropped] = await factory.queue(2);
  const first = factory.start(["serve", "--port", "0"]);
  await until(() => factory.calls().length === 2);
  first.child.kill("SIGKILL");
  await first.done;
  await factory.jidoka("cancel", dropped.id);
  factory.note("go");
  factory.start(["serve", "--port", "0"]);
  await factory.statuses("accepted", "cancelled");
  expect(factory.calls("builder")).toHaveLength(3);
  expect(factory.git("branch", "--list", "jidoka/*").split("\n")).toHaveLength(1);
  expect((await factory.jidoka("report")).ready).toMatchObject([{ run: kept.id }]);
});

test("SIGTERM drains: the run goes back to the queue, and the machine may sleep again", async () => {
  const env = { DBUS_SYSTEM_BUS_ADDRESS: "unused" };
  const user = { serve: { drain: "10ms", keepAwake: true } };
  await using factory = nightFactory({ agents: { builder: "await never" }, user, env });
  const inhibit = `#!/bin/sh\ntouch ${factory.notes}/awake; cat; touch ${factory.notes}/asleep\n`;
  writeFiles(factory.root, { "bin/systemd-inhibit": inhibit });
  chmodSync(join(factory.root, "bin/systemd-inhibit"), 0o755);
  await factory.queue(1);
  const server = factory.start(["serve", "--port", "0"], { env: { PATH: `${factory.root}/bin:${factory.env.PATH}` } });
  await until(() => factory.calls().length === 1 && factory.noted("awake"));
  expect(factory.noted("asleep")).toBe(false);
  server.child.kill("SIGTERM");
  expect((await server.done).code).toBe(0);
  await factory.statuses("queued");
  await until(() => factory.noted("asleep"));
});

test("a pause and the cap on work awaiting review hold the queue, and each says so", async () => {
  await using factory = nightFactory({ user: { serve: { awaitingReview: 1 } } });
  const holds = async () => (await factory.jidoka("queue")).runs.map(({ hold }) => hold);
  await factory.jidoka("pause");
  await factory.queue(2);
  const server = factory.start(["serve", "--port", "0"]);
  await until(() => server.seen.stderr.includes("Serving"));
  expect(await holds()).toEqual(["paused", "paused"]);
  await factory.jidoka("unpause");
  await factory.statuses("accepted", "queued");
  expect(await holds()).toEqual(["review"]);
  factory.git("merge", "-q", (await factory.runs())[0].branch);
  await factory.statuses("accepted", "accepted");
});

test("quota under ten parallel runs, with a restart during the wait, costs none of them an attempt", async () => {
  const builder = `if [ -e $notes/reset ]; then ${FIX}; else await all; ${limitFor(7200)}; fi`;
  const user = { serve: { parallel: 10, perRepository: 10 } };
  await using factory = nightFactory({ agents: { builder }, config: { limits: { attempts: 1 } }, user });
  await factory.queue(10);
  const first = factory.start(["serve", "--port", "0"]);
  await until(() => factory.calls().length === 10);
  factory.note("all");
  await factory.statuses(...Array(10).fill("waiting"));
  first.child.kill("SIGKILL");
  await until(() => factory.processes().length === 0);
  factory.start(["serve", "--port", "0"]);
  factory.note("reset");
  await factory.jidoka("unpause", "--providers");
  await factory.statuses(...Array(10).fill("accepted"));
  expect(factory.calls("builder 1 1")).toHaveLength(10);
  expect(factory.calls("builder")).toHaveLength(20);
});

test("a schedule's missed ticks run once, never twice, and a failing duty stops nothing", async () => {
  await using factory = nightFactory();
  factory.setUser({
    schedules: { tidy: { cron: "0 3 1 1 *", timezone: "Asia/Tokyo", repository: factory.repo, task: "Tidy" } },
  });
  const opened = await factory.open();
  const facts = opened.ledger.selectFrom("facts").select("value").where("key", "=", "schedule tidy");
  const handled = async () => JSON.parse((await facts.executeTakeFirst())?.value ?? "{}");
  const said = [];
  async function serveUntil(condition) {
    const stop = new AbortController();
    const duties = { broken: () => Promise.reject(new Error("no luck")) };
    const serving = serve({ ...opened }, { signal: stop.signal, duties, say: (line) => said.push(line) });
    await Promise.race([condition(), serving]).finally(() => stop.abort());
    await serving;
  }
  const rewind = async () => {
    const value = JSON.stringify({ timing: (await handled()).timing, handledUntil: Date.UTC(2020, 5) });
    await opened.ledger.updateTable("facts").set({ value }).where("key", "=", "schedule tidy").execute();
  };
  await serveUntil(() => until(async () => (await handled()).timing));
  expect(await factory.runs()).toEqual([]);
  await rewind();
  await serveUntil(() => factory.statuses("accepted"));
  // As if the server had died between queueing the run and noting the tick.
  await rewind();
  await serveUntil(() => until(async () => (await handled()).run));
  expect(await factory.runs()).toHaveLength(1);
  expect(said).toContain("broken: no luck");
});

test.each([
  [{ cron: "61 * * * *" }, /config.yaml:3: schedules.tidy.cron/],
  [{ timezone: "Mars/Olympus" }, /schedules.tidy.timezone: expected a time zone/],
  [{ repository: "here" }, /schedules.tidy.repository/],
])("a schedule with %j is refused by its line", async (wrong, message) => {
  await using factory = nightFactory({
    user: { schedules: { tidy: { cron: "0 3 * * *", repository: "~/x", task: "T", ...wrong } } },
  });
  await expect(serve(await factory.open(), { signal: AbortSignal.abort(), say() {} })).rejects.toThrow(message);
});

test("a foreground run that needs a person notifies once, as text, and the report has the command", async () => {
  const posts = [];
  const hook = createServer(async (request, response) =>
    response.end(void posts.push(JSON.parse(await text(request)))),
  );
  await once(hook.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void hook.close());
  const notify = {
    webhook: `http://127.0.0.1:${hook.address().port}/`,
    command: 'printf %s "$JIDOKA_MESSAGE" >> told',
  };
  await using factory = nightFactory({ config: { limits: { callsPerRun: 1 } }, user: { notify } });
  const task = "Fix $(touch pwned) <!channel>";
  const { run } = await factory.run(task);
  await factory.jidoka("resume");
  expect(posts).toMatchObject([
    { run, title: task, limit: "budget", text: expect.stringContaining("&lt;!channel&gt;") },
  ]);
  expect(readFileSync(join(factory.home, "told"), "utf8")).toBe(posts[0].message);
  expect(posts[0].message).toContain(task);

  const { stdout } = await factory.text("report");
  expect(stdout).toContain(`$ jidoka resume ${run} --budget 2calls`);
  expect(stdout).toContain("1 agent call, cost unknown");
});

test("a backlog obeys the pause, and a server does not revive an issue that was closed while the host was down", async () => {
  await using factory = nightFactory();
  const issues = join(factory.root, "issues");
  const write = (status) =>
    writeFiles(issues, { "ISSUE-1.md": `ISSUE-1: Fix it\nSTATUS: ${status}\nOUTCOME: It is fixed.\n` });
  write("ready");
  await factory.jidoka("pause");
  const night = factory.start(["backlog", issues]);
  await until(() => night.seen.stderr.includes("The queue is paused"));
  night.child.kill("SIGKILL");
  await night.done;
  write("archived");
  await factory.jidoka("unpause");
  factory.start(["serve", "--port", "0"]);
  await factory.statuses("cancelled");
  expect(factory.calls()).toEqual([]);
});
