// Measures runners on a Postgres of its own, with fsync on: npm run bench:fleet [-- -t NAME]
// Every runner is a set of namespaces on this machine, so they and the database share its cores.
import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism, loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { until } from "../test/support/factory.js";
import { testFleet } from "../test/support/fleet.js";
import { startPostgres } from "../test/support/postgres.js";

const postgres = await startPostgres({ fsync: "on" });
afterAll(() => postgres[Symbol.asyncDispose]());
const report = (text) => process.stdout.write(`${text}\n`);
report(`Node ${process.versions.node}, ${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)}`);

const newFleet = (options) => testFleet({ url: postgres.database(), ...options });
const numbers = (fleet, statement) => fleet.sql(statement).split(/[\n|]/).map(Number);
const accepted = (fleet) => numbers(fleet, "select count(*) from runs where status = 'accepted'")[0];
const untilAccepted = (fleet, count) => until(() => accepted(fleet) >= count, 300_000, 500);
const moves = (to) => `events where type = 'status' and body like '%"to":"${to}"%'`;

function spread(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return `median ${sorted[sorted.length >> 1]} ms, most ${sorted.at(-1)} ms, of ${sorted.length}`;
}

/** Queues copies of the first run, each a work of its own. */
function queueCopies(fleet, count) {
  const same = "repository, checkout, title, task, workflow, definition, options, sandbox, base, needs";
  const now = "(extract(epoch from now()) * 1000)::bigint";
  fleet.sql(`
    with made as (
      insert into works select substr(md5(random()::text), 1, 10), repository, title, task, source, null, created_at
      from (select * from works limit 1) first, generate_series(1, ${count}) returning id as fresh)
    insert into runs (id, work, status, reason, findings, epoch, served, created_at, updated_at, ${same})
    select fresh, fresh, 'queued', '', '[]', 1, 1, ${now}, ${now}, ${same} from runs, made where seq = 1`);
}

/** Starts runners, and gives each place one run, so that every clone and workspace is there. */
async function warmed(fleet, count, capacity) {
  const args = ["--capacity", String(capacity)];
  const runners = await Promise.all(Array.from({ length: count }, (_, at) => fleet.runner(`r${at}`, { args })));
  await fleet.detach();
  queueCopies(fleet, count * capacity - 1);
  await untilAccepted(fleet, count * capacity);
  return runners;
}

test("scaling", async () => {
  const [capacity, waves] = [2, 4];
  const rates = [];
  for (const count of [1, 4]) {
    await using fleet = newFleet({
      agents: { builder: "sleep 3; echo fixed > value.txt; built", reviewer: "sleep 3; pass" },
    });
    await warmed(fleet, count, capacity);
    queueCopies(fleet, count * capacity * waves);
    await untilAccepted(fleet, count * capacity * (waves + 1));
    const [ms] = numbers(fleet, "select max(updated_at) - max(created_at) from runs");
    rates.push((count * capacity * waves * 60_000) / ms);
    report(`${count} of ${capacity} places, agents that wait 6 s: ${rates.at(-1).toFixed(1)} runs a minute`);
  }
  report(`four runners against one: ${(rates[1] / rates[0]).toFixed(2)}`);
});

test("pick-up", async () => {
  await using fleet = newFleet();
  await warmed(fleet, 1, 1);
  for (let done = 2; done <= 13; done++) {
    queueCopies(fleet, 1);
    await untilAccepted(fleet, done);
  }
  const waits = `select time - created_at from runs, ${moves("running")} and run = runs.id and seq > 1`;
  report(`queued to running: ${spread(numbers(fleet, waits))}`);
  for (const queued of [20, 10_000]) {
    const [last] = numbers(fleet, "select max(id) from events");
    const before = accepted(fleet);
    queueCopies(fleet, queued);
    await untilAccepted(fleet, before + 20);
    const [first] = numbers(
      fleet,
      `select min(time) - (select max(created_at) from runs) from ${moves("running")} and id > ${last}`,
    );
    const next = `select min(time) from ${moves("running")} and id > ended.id`;
    const gaps = numbers(
      fleet,
      `select (${next}) - time from (select * from ${moves("accepted")} and id > ${last} order by id limit 19) ended`,
    );
    report(
      `with ${queued} queued at once: the first starts after ${first} ms; from one's end to the next: ${spread(gaps)}`,
    );
  }
});

test("phase", async () => {
  const workflow = `import { defineWorkflow } from "jidoka";
    export default defineWorkflow(async (run) => {
      for (let number = 0; number < 1000; number++) await run.code("step", () => number);
      return run.finish({ accepted: true, reason: "" });
    });`;
  await using fleet = newFleet();
  fleet.commit({ ".jidoka/workflows/many.ts": workflow });
  await fleet.runner("one");
  expect((await fleet.ended((await fleet.detach("-w", "many", "Count")).run)).status).toBe("accepted");
  const [ms] = numbers(fleet, "select max(ended_at) - min(started_at) from phases where name = 'step'");
  report(`engine time a phase: ${(ms / 1000).toFixed(2)} ms`);
});

/** The database's CPU time, commits, log and size so far. */
function loadOn(fleet) {
  const stats = readdirSync("/proc").flatMap((pid) => {
    try {
      return [[pid, ...readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ")].map(Number)];
    } catch {
      return [];
    }
  });
  const own = stats.filter(([pid, , parent]) => [pid, parent].includes(postgres.pid()));
  const cpuMs = 10 * own.reduce((sum, fields) => sum + fields[12] + fields[13] + fields[14] + fields[15], 0);
  const [transactions, logBytes, bytes] = numbers(
    fleet,
    "select xact_commit, pg_current_wal_lsn() - '0/0', pg_database_size(datname) from pg_stat_database where datname = current_database()",
  );
  return { ms: performance.now(), cpuMs, transactions, logBytes, bytes };
}

test("load", async () => {
  const RUNS = 100;
  await using fleet = newFleet();
  const change = async (during) => {
    const before = loadOn(fleet);
    await during();
    return Object.fromEntries(Object.entries(loadOn(fleet)).map(([key, value]) => [key, value - before[key]]));
  };
  const [runner] = await warmed(fleet, 1, 4);
  await sleep(2000);
  const idle = await change(() => sleep(15_000));
  const perSecond = (key) => ((idle[key] * 1000) / idle.ms).toFixed(1);
  report(`an idle runner, each second: ${perSecond("transactions")} transactions, ${perSecond("cpuMs")} ms of CPU`);
  const busy = await change(async () => {
    queueCopies(fleet, RUNS);
    await until(() => runner.seen.stderr.split(" accepted ").length > RUNS + 4, 300_000);
    // Statistics are published once a second.
    await sleep(1500);
  });
  const each = (key) => (busy[key] - (idle[key] * busy.ms) / idle.ms) / RUNS;
  const kilobytes = (key) => (each(key) / 1000).toFixed(0);
  report(`a run, beyond that: ${each("transactions").toFixed(0)} transactions, ${each("cpuMs").toFixed(0)} ms of CPU`);
  report(`a run: ${kilobytes("logBytes")} kB of write-ahead log, ${kilobytes("bytes")} kB kept`);
  report(`connections: ${fleet.sql("select count(*) from pg_stat_activity where application_name = 'jidoka'")}`);
  expect(accepted(fleet)).toBe(RUNS + 4);
});

test("loss", async () => {
  await using fleet = newFleet({ agents: { reviewer: "sleep 5; pass" } });
  const doomed = await fleet.runner("doomed");
  await fleet.detach();
  await until(() => doomed.seen.stderr.includes("review/review"));
  doomed.signal("SIGKILL");
  const killed = Date.now();
  await fleet.runner("other");
  await untilAccepted(fleet, 1);
  const [resumed] = numbers(fleet, `select max(time) from ${moves("running")}`);
  report(`a killed runner's run goes on elsewhere after ${((resumed - killed) / 1000).toFixed(1)} s`);
});
