import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { addRun } from "../night/engine-conformance.js";
import { nightFactory } from "../night/support.js";
import { until } from "../support/factory.js";

const IDLE_SECONDS = 60;

/** User and system time of a process and its reaped children, in seconds. Linux counts it in hundredths. */
function cpuOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / 100;
}

test("a server with 1,000 parked runs, 1,000 ended ones and a schedule is one process, and nearly idle", async () => {
  await using factory = nightFactory();
  const schedules = { yearly: { cron: "0 3 29 2 *", repository: factory.repo, task: "Tidy" } };
  factory.setUser({ schedules, notify: { command: "true" } });
  const { ledger } = await factory.open();
  const reset = Date.now() + 86_400_000;
  const parked = {
    status: "waiting",
    wake_at: reset,
    wait: JSON.stringify({ for: "time", until: reset, cause: "quota" }),
  };
  await ledger.transaction().execute(async (transaction) => {
    for (let count = 0; count < 2000; count++) await addRun(transaction, count % 2 ? parked : { status: "accepted" });
  });
  const { child, seen } = factory.start(["serve", "--port", "0"]);
  await until(() => seen.stderr.includes("Serving"));
  await sleep(10_000);
  const before = cpuOf(child.pid);
  await sleep(IDLE_SECONDS * 1000);
  const share = (cpuOf(child.pid) - before) / IDLE_SECONDS;
  const memory = /VmRSS:\s*(.*)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1];
  console.log(`idle: ${(share * 100).toFixed(2)}% of a core, ${memory}`);
  expect(factory.processes()).toHaveLength(1);
  expect(share).toBeLessThan(0.01);
  expect((await factory.jidoka("queue")).runs).toHaveLength(1000);
});

test("twenty runs that each leave 10 MB of ignored output do not fill the disk", async () => {
  const builder = "head -c 10000000 /dev/urandom > junk; echo fixed > value.txt; built";
  const user = { serve: { parallel: 10, perRepository: 10 }, disk: { cap: "30MB" } };
  await using factory = nightFactory({ agents: { builder }, user });
  factory.commit({ ".gitignore": "junk\n" });
  await factory.queue(20);
  await factory.text("serve", "--until-idle");
  await factory.statuses(...Array(20).fill("accepted"));
  await until(() => factory.processes().length === 0);
  const sizes = readdirSync(factory.state, { recursive: true }).map(
    (path) => statSync(join(factory.state, path), { throwIfNoEntry: false })?.size ?? 0,
  );
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(30 << 20);
});

test("a run that is always interrupted is given up after one stored limit, over restarts", async () => {
  await using factory = nightFactory({ agents: { builder: "exit 75" }, user: { serve: { recoveries: 3 } } });
  await factory.queue(1);
  for (const calls of [2, 3]) {
    const { child, done } = factory.start(["serve", "--port", "0"]);
    await until(() => factory.calls().length >= calls);
    child.kill("SIGKILL");
    await done;
  }
  factory.start(["serve", "--port", "0"]);
  await factory.statuses("blocked");
  expect(factory.calls().length).toBeLessThanOrEqual(4);
  expect((await factory.jidoka("report")).needsYou[0].reason).toContain("picked up 3 times");
});

test("the cap on checks holds between foreground runs", async () => {
  await using factory = nightFactory({ user: { serve: { checks: 1 } } });
  const alone = join(factory.notes, "checking");
  factory.commit({ "check.sh": `mkdir ${alone} || touch ${factory.notes}/overlap; sleep 1; rmdir ${alone}; true\n` });
  const results = await Promise.all(["One", "Two", "Three", "Four"].map((task) => factory.run(task)));
  expect(results.map(({ status }) => status)).toEqual(Array(4).fill("accepted"));
  expect(factory.noted("overlap")).toBe(false);
});

test("a backlog stops at the cap on work awaiting review, and goes on when a branch is dealt with", async () => {
  await using factory = nightFactory({ user: { serve: { awaitingReview: 1 } } });
  const issue = (number) => [`issues/ISSUE-${number}.md`, `ISSUE-${number}: Fix it\nOUTCOME: It is fixed.\n`];
  factory.commit(Object.fromEntries([1, 2].map(issue)));
  const night = factory.start(["backlog", "issues", "--parallel", "2"]);
  await factory.statuses("accepted", "queued");
  await sleep(3000);
  expect(factory.calls("builder")).toHaveLength(1);
  factory.git("branch", "-D", (await factory.runs())[0].branch);
  expect((await night.done).code).toBe(0);
});

test("a run that was stopped with Ctrl-C does not move to a running server, and resume --detach hands it over", async () => {
  await using factory = nightFactory({ agents: { builder: "await go; echo fixed > value.txt; built" } });
  const server = factory.start(["serve", "--port", "0"]);
  await until(() => server.seen.stderr.includes("Serving"));
  expect(await factory.jidoka("serve", "--port", "0")).toMatchObject({ code: 2, error: { code: "server_running" } });
  const { child, done } = factory.start(["run", "Fix it"]);
  await until(() => factory.calls().length === 1);
  child.kill("SIGINT");
  await done;
  await sleep(4000);
  expect(factory.calls()).toHaveLength(1);
  factory.note("go");
  expect((await factory.jidoka("resume", "--detach")).stderr).toContain("already running");
  await factory.statuses("accepted");
});
