import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../support/factory.js";
import { testFleet } from "../support/fleet.js";
import { modelServer } from "../support/model-server.js";
import { API_KEY, REAL_CLIS, realCli } from "../support/real-clis.js";
import { writeFiles } from "../support/scratch.js";

const QUICK_DRAIN = { config: { serve: { drain: "100ms" } } };
const stored = (fleet, where) => Number(fleet.sql(`select count(*) from files where ${where}`));
const seen = (fleet, text) => until(() => stored(fleet, `bytes like '%${text}%'`) > 0, 90_000, 200);

/** Its agents can see the folder `agent`, where the test leaves signs for them. */
function withSigns(agents) {
  const fleet = testFleet();
  const folder = join(fleet.root, "agent");
  fleet.setAgents(agents((name) => `until [ -e ${folder}/${name} ]; do sleep 0.1; done`));
  fleet.commit({ ".jidoka/config.yaml": fleet.configText({ sandbox: { read: [folder] } }) });
  return Object.assign(fleet, { sign: (name) => writeFileSync(join(folder, name), "") });
}

test.each(REAL_CLIS)("a conversation that %s began on one runner goes on on another", async (type) => {
  const built = { say: { status: "success", summary: "done", changedFiles: ["value.txt"] } };
  let hanging = false;
  const hang = () => ((hanging = true), { hang: true });
  using model = await modelServer({ steps: [{ shell: "echo fixed > value.txt" }, hang] });
  const cli = realCli(type, model, { subscription: type === "codex" });
  await using fleet = testFleet({ env: cli.env });
  const script = { type: "command", argv: ["sh", join(fleet.root, "agent/agent.sh")] };
  const roles = { builder: { provider: "cli", ...cli.role } };
  fleet.commit({ ".jidoka/config.yaml": fleet.configText({ providers: { script, cli: cli.provider }, roles }) });
  for (const name of ["first", "second"]) writeFiles(join(fleet.root, "machines", name), cli.files);

  const first = await fleet.runner("first", QUICK_DRAIN);
  const { run } = await fleet.detach();
  await until(() => hanging, 300_000);
  first.signal("SIGTERM");
  await first.done;
  model.script({ steps: [built] });
  await fleet.runner("second");
  const result = await fleet.ended(run);
  expect(result.status, result.reason).toBe("accepted");
  expect(result.phases.flatMap(({ calls }) => calls.map(({ ending }) => ending))).toEqual([
    "interrupted",
    "answered",
    "answered",
  ]);
  // The tool's result was only in the first runner's transcript.
  expect(model.requests.at(-1).results).toHaveLength(1);
  expect(stored(fleet, `bytes like '%${API_KEY}%' or bytes like '%.unsigned%' or path like '%auth.json'`)).toBe(0);
});

test("a runner that has lost its run changes no stored file, and gets the newer ones if the run comes back", async () => {
  await using fleet = withSigns((wait) => ({
    reviewer: `echo "began $$ $JIDOKA_RESUME"; ${wait("late")}; echo late; ${wait("end")}; pass`,
  }));
  const first = await fleet.runner("first", { config: { serve: { lease: "6s" } } });
  const { run } = await fleet.detach();
  await seen(fleet, "began");
  first.signal("SIGSTOP");
  const second = await fleet.runner("second", QUICK_DRAIN);
  fleet.sign("late");
  await seen(fleet, "late\n");
  await fleet.jidoka("pause");
  second.signal("SIGTERM");
  await second.done;

  const all = () => fleet.sql("select path, digest from files order by 1, position");
  const before = all();
  first.signal("SIGCONT");
  await until(() => fleet.sql("select count(*) from members where name = 'first'") === "1");
  await until(() => !fleet.processes().some((line) => line.includes("agent.sh")));
  expect(all()).toBe(before);
  fleet.sign("end");
  await fleet.jidoka("unpause");
  expect((await fleet.ended(run)).status).toBe("accepted");
  const log = Object.values(await fleet.phaseFiles(run, "agent.log")).at(-1);
  expect(log).toMatch(/^began \d+ 0\nbegan \d+ 0\nlate\nbegan \d+ 1\nlate\n\{/);
});

test("a conversation that is too large stays behind, and a stored path cannot lead out of its run", async () => {
  const builder = "mkdir ~/sessions; truncate -s 65M ~/sessions/big; echo fixed > value.txt; built";
  await using fleet = testFleet({ agents: { builder } });
  await fleet.runner("one");
  const { run } = await fleet.detach();
  expect((await fleet.ended(run)).status).toBe("accepted");
  expect(stored(fleet, "path like 'conversations/%'")).toBe(0);
  expect((await fleet.text("logs", run)).stdout).toContain("stays on this machine");
  fleet.sql(`insert into files values ('${run}', 'artifacts/../../../out', 0, 1, 'digest', 'x')`);
  expect((await fleet.jidoka("show", run)).error.code).toBe("bad_stored_file");
  expect(existsSync(join(fleet.state, "out"))).toBe(false);
});

test("gc takes old logs and conversations from the database, and nothing that a run needs", async () => {
  const builder = `mkdir -p ~/sessions; echo said > ~/sessions/said; echo plan > "$JIDOKA_ARTIFACTS/plan.md"
    case $prompt in *Stop*) echo : >> check.sh ;; *) echo fixed > value.txt ;; esac
    built '"protectedEdits":[{"path":"check.sh","reason":"Asked for."}]'`;
  await using fleet = testFleet({ agents: { builder } });
  const runner = await fleet.runner("one");
  const [done, stopped] = [(await fleet.detach()).run, (await fleet.detach("Stop at the check")).run];
  expect([(await fleet.ended(done)).status, (await fleet.ended(stopped)).status]).toEqual(["accepted", "waiting"]);
  runner.signal("SIGTERM");
  await runner.done;
  const gc = async (...args) => JSON.parse((await fleet.machine("one", ["gc", "--json", ...args]).done).stdout);
  const all = stored(fleet, "true");
  const fresh = await gc();
  expect([fresh.stored.runs, fresh.kept.filter(({ kind }) => kind === "workspace")]).toEqual([0, []]);
  expect(fresh.removed.map(({ kind }) => kind)).toContain("workspace");
  expect(readdirSync(join(runner.home, "state/clones")).filter((name) => !name.includes("."))).toHaveLength(1);

  fleet.sql("update runs set updated_at = updated_at - 15 * 86400000");
  const ofStopped = stored(fleet, `run = '${stopped}'`);
  expect([(await gc("--dry-run")).stored.runs, stored(fleet, "true")]).toEqual([1, all]);
  await gc();
  expect(fleet.sql(`select path from files where run = '${done}'`)).toBe("artifacts/plan.md");
  expect(stored(fleet, `run = '${stopped}'`)).toBe(ofStopped);
  expect(readFileSync((await fleet.jidoka("show", done)).artifacts[0], "utf8")).toBe("plan\n");
});

test("a waiver that one home signed holds in another, with nothing under trust", async () => {
  await using fleet = testFleet();
  fleet.git("switch", "-qc", "edit");
  fleet.commit({ "check.sh": "true\n" });
  const { run, findings } = await fleet.jidoka("check");
  const { branch } = await fleet.jidoka("waive", run, findings[0].id, "--class", "intended", "--reason", "Meant");
  const elsewhere = async (more) =>
    (await fleet.start(["check", branch], { env: { JIDOKA_HOME: join(fleet.root, "other"), ...more } }).done).code;
  expect([await elsewhere({}), await elsewhere({ JIDOKA_DATABASE_URL: "" })]).toEqual([0, 1]);
});

test("a phase that writes no file never asks for the table of files", async () => {
  await using fleet = testFleet();
  fleet.commit({
    ".jidoka/workflows/count.ts": `import { defineWorkflow } from "jidoka";
      export default defineWorkflow(async (run) => {
        for (const name of ["one", "two"]) await run.code(name, () => name);
        return run.finish({ accepted: true, reason: "Counted." });
      });`,
  });
  await fleet.jidoka("status");
  fleet.sql("drop table files");
  expect(await fleet.run("Count", "-w", "count")).toMatchObject({ status: "accepted" });
});
