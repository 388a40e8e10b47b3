import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deliveringFleet, deployingFleet, elsewhere, onEverNewMachines } from "../fleet/support.js";
import { until } from "../support/factory.js";

test("ship goes from plan to deployment with every phase on a new machine, into the branch that it started from", async () => {
  await using fleet = await deliveringFleet({ github: {}, deploy: {} });
  const { github } = fleet;
  fleet.git("switch", "-qc", "release");
  fleet.git("push", "-q", github.bare, "release");
  const { run } = await fleet.detach("-w", "ship", "Fix the value");
  let approvals = 0;
  const ended = await onEverNewMachines(fleet, run, async ({ wait }) => {
    if (wait?.for !== "approval") return false;
    if (approvals++ === 0) {
      fleet.commit({ "other.txt": "theirs\n" });
      fleet.git("push", "-q", github.bare, "release");
    }
    return (await elsewhere(fleet, "approver", "approve", run)).code === 0;
  });
  expect(ended, ended.stderr).toMatchObject({ status: "accepted", reason: expect.stringContaining("healthy") });
  expect(ended.machines).toBeGreaterThan(15);
  expect(github.git("show", "release:value.txt", "release:other.txt")).toBe("fixed\ntheirs");
  expect(["push", "pull", "merge", "deployment"].map(github.count), String(github.effects)).toEqual([2, 1, 1, 1]);
});

test("ships on two runners merge in turn, each on the base that it was checked on", async () => {
  await using fleet = await deliveringFleet({
    agents: { builder: 'echo new > "file-$(od -An -N4 -tx4 /dev/urandom | tr -d " ").txt"; built' },
  });
  await Promise.all(["one", "two"].map((name) => fleet.runner(name, { args: ["--capacity", "1"] })));
  for (const task of ["First", "Second", "Third"]) await fleet.detach("-w", "unplanned", task);
  await until(
    () => fleet.sql("select count(*) from runs where status in ('accepted', 'blocked', 'rejected')") === "3",
    200_000,
    500,
  );
  expect(fleet.sql("select distinct status || reason from runs")).toBe("acceptedNo deployment is configured.");
  expect(fleet.sql(`select count(*) from phases where outcome like '%"checked":true%' and name = 'merge'`)).toBe("3");
  expect(fleet.github.git("ls-tree", "--name-only", "main").match(/file-/g)).toHaveLength(3);
});

test("a deploy command runs once though its run moves, and its verdict and the rollback reach the next runner", async () => {
  await using fleet = await deployingFleet();
  const good = fleet.git("rev-parse", "HEAD");
  expect((await fleet.jidoka("deploy")).status).toBe("accepted");
  const bad = fleet.commit({ "value.txt": "slow failure\n" });
  const run = await fleet.release();
  const first = await fleet.runner("first");
  await until(() => fleet.deployed().length === 2);
  first.signal("SIGSTOP");
  fleet.sql("delete from members where name = 'first'");
  await fleet.runner("second");
  const looks = () => Number(fleet.sql(`select epoch from runs where id = '${run}'`));
  const before = looks();
  await until(() => looks() > before + 4, 90_000, 200);
  writeFileSync(join(fleet.root, "go"), "");
  first.signal("SIGCONT");
  await until(() => fleet.sql(`select status from runs where id = '${run}'`) === "rejected", 90_000, 200);
  expect(await fleet.jidoka("show", run)).toMatchObject({
    reason: expect.stringContaining("rolled back"),
    findings: [{ evidence: expect.stringContaining("exited 4") }],
  });
  expect(fleet.deployed()).toEqual([good, bad, good]);
  expect(fleet.sql("select base from runs where workflow = 'change'")).toBe(bad);
});

test("a machine that has never seen the live commit does not deploy an older one over it", async () => {
  await using fleet = await deployingFleet();
  const older = await fleet.release();
  const newer = fleet.commit({ "value.txt": "newer\n" });
  await fleet.jidoka("deploy");
  expect((await elsewhere(fleet, "new", "resume", older)).reason).toContain("already has it");
  expect(fleet.deployed()).toEqual([newer]);
});
