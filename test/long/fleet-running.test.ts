import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../support/factory.js";
import { testFleet } from "../support/fleet.js";
import { program, psql, startPostgres, testDatabase } from "../support/postgres.js";

test("a dump taken while runs are under way is all that new machines need to finish them", async () => {
  await using fleet = testFleet({ agents: { reviewer: "sleep 3; pass" } });
  const runs = [];
  for (const task of ["Over", "Under way", "Queued"]) runs.push((await fleet.detach(task)).run);
  const old = await fleet.runner("old", { args: ["--capacity", "1"], config: { serve: { lease: "6s" } } });
  await until(() => old.seen.stderr.includes(`${runs[1]} attempt 1/review/review`));
  const [dump, restored] = [join(fleet.root, "jidoka.dump"), testDatabase()];
  execFileSync(program("pg_dump"), ["--format=custom", `--file=${dump}`, fleet.url]);
  old.signal("SIGKILL");
  execFileSync(program("pg_restore"), ["--no-owner", `--dbname=${restored}`, dump]);

  const env = { JIDOKA_DATABASE_URL: restored };
  await fleet.runner("new", { env });
  await until(() => psql(restored, "select count(*) from runs where status = 'accepted'") === "3", 90_000, 200);
  for (const run of runs) expect((await fleet.start(["verify", run], { env }).done).code).toBe(0);
  expect(psql(restored, "select count(*) from calls where role = 'builder'")).toBe("3");
});

test("a cap on a repository holds over runners of different kinds, and a run goes where its clone is", async () => {
  await using fleet = testFleet({ agents: { reviewer: "sleep 1; pass" } });
  const config = { serve: { perRepository: 2 } };
  await fleet.runner("warm", { config });
  await fleet.ended((await fleet.detach()).run);
  await fleet.runner("cold", { config });
  await fleet.runner("labelled", { config, args: ["--label", "spare"] });
  for (let again = 0; again < 3; again++) await fleet.ended((await fleet.detach()).run);
  expect(fleet.sql("select count(distinct home) from runs")).toBe("1");

  await fleet.jidoka("pause");
  const runs = [];
  for (let more = 0; more < 6; more++) runs.push((await fleet.detach()).run);
  await fleet.jidoka("unpause");
  for (const run of runs) expect((await fleet.ended(run)).status).toBe("accepted");
  const steps = `select id, case when body like '%"to":"running"%' then 1 when body like '%"from":"running"%' then -1 else 0 end as step from events`;
  expect(fleet.sql(`select max(sum) from (select sum(step) over (order by id) from (${steps}) steps) sums`)).toBe("2");
});

test("a budget holds over all runners", async () => {
  await using fleet = testFleet({ config: { limits: { callsPerDay: 5 } } });
  const runs = [];
  for (let more = 0; more < 6; more++) runs.push((await fleet.detach()).run);
  await Promise.all(["one", "two"].map((name) => fleet.runner(name)));
  for (const run of runs) await fleet.ended(run);
  expect(fleet.sql("select count(*) from calls")).toBe("5");
});

test("a runner rides out a database that crashes just as it starts, and again in the middle of a run", async () => {
  await using postgres = await startPostgres();
  await using fleet = testFleet({ url: postgres.database(), agents: { reviewer: "sleep 2; pass" } });
  const crash = () => postgres.stop("SIGQUIT").then(postgres.start);
  const { run } = await fleet.detach();
  const runner = await fleet.runner("one");
  await postgres.stop("SIGQUIT");
  await until(() => runner.seen.stderr.includes("Cannot use the database"));
  await postgres.start();
  await until(() => runner.seen.stderr.includes("review/review"));
  await crash();
  expect((await fleet.ended(run)).status).toBe("accepted");
  expect(fleet.sql("select count(*) from calls where role = 'builder'")).toBe("1");
});
