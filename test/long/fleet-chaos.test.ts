import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { expect, test } from "vitest";
import { networkOf } from "../fleet/network.js";
import { until } from "../support/factory.js";
import { fakeGitHub } from "../support/fake-github.js";
import { testFleet } from "../support/fleet.js";
import { startPostgres } from "../support/postgres.js";
import { signIn, startServer } from "../web/support.js";

const WORKS = Number(process.env.JIDOKA_TEST_WORKS ?? 300);
const SEED = Number(process.env.JIDOKA_TEST_SEED ?? 9);
const LEASE_MS = 8000;
const SKEWS = [0, 3_600_000, -600_000];
const FAULTS = [
  "killed",
  "frozen",
  "cut off from the database",
  "cut off",
  "Postgres restarted",
  "drained",
  "Postgres crashed",
  "server killed",
];

/** Every third work opens a pull request, every fifth is red once, and every twenty-fifth can never pass. */
const kindOf = (number) => ({ pull: number % 3 === 0, redOnce: number % 5 === 1, hopeless: number % 25 === 2 });
const taskOf = (number) => {
  const { redOnce, hopeless } = kindOf(number);
  return `Write work-${number}${redOnce ? " RED-ONCE" : ""}${hopeless ? " HOPELESS" : ""}`;
};

/** A later attempt needs the files of the first, wherever that ran. */
const BUILDER = `
  if [ $JIDOKA_ATTEMPT = 1 ]; then
    echo "$prompt" | grep -oE 'work-[0-9]+( RED-ONCE| HOPELESS)?' | head -1 > task.txt
    if grep -q ' ' task.txt; then echo broken > value.txt; else cp task.txt value.txt; fi
  elif grep -q HOPELESS task.txt; then echo "broken $JIDOKA_ATTEMPT" > value.txt
  else cut -d' ' -f1 task.txt > value.txt; fi
  sleep 0.3; say '"changedFiles":["task.txt","value.txt"]'`;

test("three runners finish every work exactly once, through kills, freezes, cuts and restarts", async () => {
  await using postgres = await startPostgres({ listen_addresses: "0.0.0.0", fsync: "on" });
  await using github = await fakeGitHub();
  const url = postgres.database();
  const config = { github: { poll: "300ms" } };
  await using fleet = testFleet({ url, env: github.env, agents: { builder: BUILDER }, config });
  fleet.git("remote", "add", "origin", github.url);
  fleet.git("push", "-q", github.bare, "main");
  fleet.git("update-ref", "refs/remotes/origin/main", "main");
  const port = new URL(github.site).port;
  await using first = await networkOf(0, port);
  await using second = await networkOf(1, port);
  await using third = await networkOf(2, port);
  const networks = [first, second, third];

  const startRunner = (at) =>
    fleet.runner(`runner-${at}`, {
      args: ["--capacity", "3"],
      within: networks[at].within,
      config: { serve: { lease: `${LEASE_MS}ms`, drain: "1s" } },
      env: {
        JIDOKA_DATABASE_URL: url.replace("@/", `@${networks[at].databaseHost}/`).replace(/\?.*/, "?sslmode=disable"),
        NODE_OPTIONS: `--require ${fileURLToPath(new URL("../fleet/skew.cjs", import.meta.url))}`,
        SKEW_MS: SKEWS[at],
      },
    });
  let server = await startServer(fleet);
  const { api } = await signIn(server);
  const [repository] = (await api.import({ paths: [fleet.repo] })).repositories;
  const runs = [];
  for (let number = 0; number < WORKS; number++) {
    const workflow = kindOf(number).pull ? "pr" : "change";
    runs.push((await api.start({ repository, task: taskOf(number), workflow })).run);
  }
  const runners = await Promise.all(networks.map((_, at) => startRunner(at)));

  const during = async (at, pulled, ms) => {
    for (const cable of pulled) networks[at].plug(cable, false);
    await sleep(ms);
    for (const cable of pulled) networks[at].plug(cable, true);
  };
  const replace = async (at, signal) => {
    runners[at].signal(signal);
    await runners[at].done;
    runners[at] = await startRunner(at);
  };
  const strike = {
    killed: (at) => replace(at, "SIGKILL"),
    drained: (at) => replace(at, "SIGTERM"),
    frozen: (at, ms) => (runners[at].signal("SIGSTOP"), sleep(ms).then(() => runners[at].signal("SIGCONT"))),
    "cut off from the database": (at, ms) => during(at, ["database"], ms),
    "cut off": (at, ms) => during(at, ["database", "forge"], ms),
    "Postgres restarted": () => postgres.stop().then(postgres.start),
    "Postgres crashed": (_, ms) =>
      postgres
        .stop("SIGQUIT")
        .then(() => sleep(ms))
        .then(postgres.start),
    async "server killed"() {
      server.child.kill("SIGKILL");
      server = await startServer(fleet);
    },
  };
  const left = () =>
    Number(fleet.sql("select count(*) from runs where status not in ('accepted', 'rejected', 'blocked')"));
  // Some faults end before the lease does, and some well after it.
  const draws = fc.sample(fc.noBias(fc.tuple(fc.nat(2), fc.integer({ min: LEASE_MS / 2, max: 2 * LEASE_MS }))), {
    seed: SEED,
    numRuns: 400,
  });
  const struck = [];
  for (const [at, ms] of draws) {
    if (left() === 0) break;
    const fault = FAULTS[struck.length % FAULTS.length];
    await strike[fault](at, ms);
    struck.push(fault);
    await sleep(3000);
  }
  const logs = () => runners.map(({ seen }) => seen.stderr.slice(-3000)).join("\n\n");
  expect(
    runners.map(({ child }) => child.exitCode),
    logs(),
  ).toEqual([null, null, null]);
  expect(new Set(struck).size).toBe(Math.min(FAULTS.length, struck.length));

  const rows = (statement) => JSON.parse(fleet.sql(`select coalesce(json_agg(found), '[]') from (${statement}) found`));
  const ended = new Map(rows("select id, status, branch, reason from runs").map((run) => [run.id, run]));
  expect(ended.size).toBe(WORKS);
  const wrong = runs.filter(
    (id, number) => ended.get(id).status !== (kindOf(number).hopeless ? "rejected" : "accepted"),
  );
  expect(wrong.map((id) => ended.get(id))).toEqual([]);
  const repeated = (what, where) =>
    rows(`select run, ${what} from events where ${where} group by 1, 2 having count(*) > 1`);
  expect(repeated("type", `body like '%"to":"accepted"%'`)).toEqual([]);
  const finishedAgain = `
    select later.run, later.phase from events ended join events later using (run, phase)
    where ended.type = 'phase-ended' and ended.body like '%"succeeded"%' and later.type = 'phase-started' and later.id > ended.id`;
  expect(rows(finishedAgain)).toEqual([]);
  const attempts = new Map(
    rows("select run, count(*) from phases where name = 'build' group by run").map(Object.values),
  );
  const expected = (number) => (kindOf(number).hopeless ? 3 : kindOf(number).redOnce ? 2 : 1);
  expect(runs.filter((id, number) => attempts.get(id) !== expected(number))).toEqual([]);

  await fleet.jidoka("status");
  const good = runs.map((id, number) => ({ ...ended.get(id), number })).filter(({ status }) => status === "accepted");
  expect(fleet.git("branch", "--list", "jidoka/*").split("\n")).toHaveLength(good.length);
  for (const { branch, number } of good) {
    expect([fleet.git("show", `${branch}:value.txt`), fleet.git("rev-list", "--count", `main..${branch}`)]).toEqual([
      `work-${number}`,
      "1",
    ]);
  }
  for (const { id } of good.filter((_, at) => at % 20 === 0)) expect((await fleet.jidoka("verify", id)).code).toBe(0);
  const delivered = good.filter(({ number }) => kindOf(number).pull);
  const sent = (effect) => github.requests.filter((request) => request.effect === effect).length;
  expect([github.count("push"), github.count("pull"), sent("pull")]).toEqual(Array(3).fill(delivered.length));
  for (const { branch } of delivered) expect(github.tip(branch)).toBe(fleet.git("rev-parse", branch));

  await until(() => fleet.sql("select count(*) from dbos.workflow_status") === "0", 90_000, 1000);
  const [{ count: moves }] = rows(`select count(*) from events where body like '%"from":"interrupted"%'`);
  console.log(
    `${WORKS} works, ${struck.length} faults, ${moves} executions taken up again, ${delivered.length} pull requests`,
  );
});
