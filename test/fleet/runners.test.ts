import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../support/factory.js";
import { testFleet } from "../support/fleet.js";

const SHORT_LEASE = { config: { serve: { lease: "6s" } } };

/** A reviewer that waits until the test lets it go, through a file beside the agent's script. */
function withHeldReviewer(more = {}) {
  const fleet = testFleet(more);
  const gate = join(fleet.root, "agent/go");
  fleet.setAgents({ reviewer: `until [ -e ${gate} ]; do sleep 0.1; done; pass` });
  fleet.commit({ ".jidoka/config.yaml": fleet.configText({ sandbox: { read: [join(fleet.root, "agent")] } }) });
  const reviewing = (run) =>
    until(() => fleet.sql(`select count(*) from calls where run = '${run}' and role = 'reviewer'`) !== "0");
  return Object.assign(fleet, { reviewing, letGo: () => writeFileSync(gate, "") });
}

const builderCalls = (fleet) => fleet.sql("select count(*) from calls where role = 'builder'");

test("a runner with no shared disk gives the checkout its branch, by the person who asked", async () => {
  await using fleet = testFleet();
  const queued = await fleet.detach();
  expect(queued.reason).toContain("No runner");
  await fleet.runner("one");
  const { status, branch } = await fleet.ended(queued.run);
  expect(status).toBe("accepted");
  await fleet.jidoka("status");
  expect(fleet.git("show", `${branch}:value.txt`)).toBe("fixed");
  expect(fleet.git("log", "-1", "--format=%an", branch)).toBe("Test User");
  expect(fleet.git("fsck", "--no-dangling")).toBe("");
  fleet.git("branch", "-D", branch);
  await fleet.jidoka("status");
  expect((await fleet.text("diff", queued.run)).stdout).toContain("+fixed");
  expect(fleet.git("branch", "--list", branch)).toBe("");

  // A new clone in its place has seen none of the branches.
  const folder = join(fleet.repo, ".git");
  fleet.git("clone", "-q", ".", join(fleet.root, "anew"));
  rmSync(folder, { recursive: true });
  renameSync(join(fleet.root, "anew/.git"), folder);
  fleet.git("remote", "remove", "origin");
  await fleet.jidoka("status");
  expect(fleet.git("show", `${branch}:value.txt`)).toBe("fixed");
});

test("a run goes only to a runner that has its label", async () => {
  await using fleet = testFleet({ config: { labels: ["GPU"] } });
  const plain = await fleet.runner("plain");
  const { run, reason } = await fleet.detach();
  expect(reason).toContain("label:gpu");
  await fleet.runner("labelled", { args: ["--label", "gpu"] });
  expect((await fleet.ended(run)).status).toBe("accepted");
  expect(existsSync(join(plain.home, "state/clones"))).toBe(false);
});

test("a frozen runner's run moves on from its last phase, and the runner changes nothing when it thaws", async () => {
  await using fleet = withHeldReviewer();
  const first = await fleet.runner("first", SHORT_LEASE);
  const { run } = await fleet.detach();
  await fleet.reviewing(run);
  first.signal("SIGSTOP");
  await fleet.runner("second");
  fleet.letGo();
  expect((await fleet.ended(run)).status).toBe("accepted");
  const written = () => fleet.sql("select (select count(*) from events), (select max(updated_at) from runs)");
  const before = written();
  first.signal("SIGCONT");
  await until(() => fleet.sql("select count(*) from members where name = 'first'") === "1");
  first.signal("SIGTERM");
  expect((await first.done).code).toBe(0);
  expect([written(), builderCalls(fleet)]).toEqual([before, "1"]);
});

test("a drained runner hands its run on", async () => {
  await using fleet = withHeldReviewer();
  const first = await fleet.runner("first", { config: { serve: { drain: "100ms" } } });
  const { run } = await fleet.detach();
  await fleet.reviewing(run);
  first.signal("SIGTERM");
  expect((await first.done).code).toBe(0);
  fleet.letGo();
  await fleet.runner("second");
  expect([(await fleet.ended(run)).status, builderCalls(fleet)]).toEqual(["accepted", "1"]);
});
