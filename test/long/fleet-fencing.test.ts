import { expect, test } from "vitest";
import { onceAt } from "../delivery/support.js";
import { deliveringFleet, deployingFleet } from "../fleet/support.js";
import { until } from "../support/factory.js";

const SHORT_LEASE = { config: { serve: { lease: "8s" } } };

/** The first commit of an intent lingers, so that its owner can be frozen with the "yes" still on its way to it. */
const lingering = (intent) => `
create sequence lingered;
create function linger() returns trigger language plpgsql as $$ begin
  if nextval('jidoka.lingered') = 1 then perform pg_sleep(3); end if;
  return null;
end $$;
create constraint trigger linger after update on phases initially deferred for each row
  when (new.state like '%"intent":"${intent}%') execute function linger()`;

/** Freezes a runner between its intent and its act, has another finish the run, and lets the first go on. */
async function frozenAt(fleet, intent, start, beforeThaw = () => {}) {
  const first = await fleet.runner("first", SHORT_LEASE);
  fleet.sql(lingering(intent));
  const run = await start();
  await until(() => fleet.sql("select is_called from lingered") === "t", 200_000, 100);
  first.signal("SIGSTOP");
  await fleet.runner("second");
  await until(() => fleet.sql(`select status from runs where id = '${run}'`) === "accepted", 200_000, 200);
  beforeThaw();
  first.signal("SIGCONT");
  await until(() => fleet.sql("select count(*) from members where name = 'first'") === "1", 90_000, 200);
  first.signal("SIGTERM");
  expect((await first.done).code).toBe(0);
}

const ship = (fleet) => async () => (await fleet.detach("-w", "unplanned", "Fix the value")).run;
const writesSeen = ({ requests }) => requests.filter(({ effect }) => effect).length;

test.each(["Pushing", "Opening a pull", "Merging", "Deploying"])(
  "a runner frozen at the intent %s sends nothing when it thaws",
  async (intent) => {
    await using fleet = await deliveringFleet({ deploy: {} });
    const { github } = fleet;
    let before;
    await frozenAt(fleet, intent, ship(fleet), () => {
      // A late push would make it again.
      github.git("update-ref", "-d", github.git("for-each-ref", "--format=%(refname)", "refs/heads/jidoka"));
      before = writesSeen(github);
    });
    expect(writesSeen(github)).toBe(before);
    expect(["push", "pull", "merge", "deployment"].map(github.count)).toEqual([1, 1, 1, 1]);
  },
);

test("a runner frozen before its deploy command does not run it when it thaws", async () => {
  await using fleet = await deployingFleet();
  await frozenAt(fleet, "Deploying", fleet.release);
  expect(fleet.deployed()).toHaveLength(1);
});

test("a drain lets a merge that is on its way finish", async () => {
  await using fleet = await deliveringFleet();
  const runner = await fleet.runner("first", { config: { serve: { drain: "1ms" } } });
  onceAt(fleet.github, "merge", "before", async () => {
    runner.signal("SIGTERM");
    await until(() => fleet.sql("select draining from members where name = 'first'") === "1");
  });
  await ship(fleet)();
  expect((await runner.done).code).toBe(0);
  expect(fleet.sql("select status from phases where name = 'merge'")).toBe("succeeded");
});
