import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/scratch.js";
import { limitFor, nightFactory } from "./support.js";

test("a reviewer whose only output is a limit notice is waited for, with exit 0 or 1, and no round is spent", async () => {
  const reviewer = `if first a; then ${limitFor(0.3)}; elif first b; then ${limitFor(0.3)}; exit 1; else pass; fi`;
  const limits = { backOff: "10ms", callsPerRun: 2 };
  await using factory = nightFactory({ agents: { reviewer }, config: { review: { rounds: 1 }, limits } });
  const result = await factory.run();
  expect(result).toMatchObject({ status: "accepted", code: 0 });
  const calls = factory.calls("reviewer").map((line) => line.split(" "));
  expect(calls.map(([, , resumed]) => resumed)).toEqual(["0", "1", "1"]);
  expect(new Set(calls.map(([, , , conversation]) => conversation)).size).toBe(1);
  expect(factory.calls("builder")).toHaveLength(1);
});

test("a limit with no reset time backs off ever longer, then stops with its text", async () => {
  const builder = `date +%s%3N >> $notes/times; echo "You've reached your moonlight limit"`;
  await using factory = nightFactory({ agents: { builder }, config: { limits: { backOff: "20ms" } } });
  const result = await factory.run();
  expect(result).toMatchObject({ status: "blocked", limit: "quota", code: 3 });
  expect(result.reason).toContain("You've reached your moonlight limit");
  expect(factory.calls().map((line) => line.slice(0, 9))).toEqual(Array(6).fill("builder 1"));
});

test("an answer that quotes a vendor's limit sentence and 429 is no wait", async () => {
  const builder = `echo "429: You've hit your usage limit. Try again in 3h" | tee /dev/stderr; echo fixed > value.txt; built`;
  await using factory = nightFactory({ agents: { builder } });
  expect(await factory.run()).toMatchObject({ status: "accepted", cost: { agentCalls: 2 } });
});

test("a long wait goes to the fallback with a hand-off, and the receipt names who judged", async () => {
  const onSpare = (body) =>
    `if [ -n "$SPARE" ]; then ${body}; else echo half > half.txt 2>/dev/null; ${limitFor(7200)}; fi`;
  const agents = { builder: onSpare("echo fixed > value.txt; built"), reviewer: onSpare("pass") };
  await using factory = nightFactory({ agents, env: { SPARE: "1" } });
  const argv = ["sh", join(factory.root, "agent/agent.sh")];
  const providers = { script: { type: "command", argv }, spare: { type: "command", argv, env: ["SPARE"] } };
  const defaults = { provider: "script", fallback: "spare", model: "only-the-first-knows" };
  factory.commit({ ".jidoka/config.yaml": factory.configText({ providers, defaults, sandbox: { type: "none" } }) });

  const { run, branch, status } = await factory.run();
  expect(status).toBe("accepted");
  expect(factory.git("show", `${branch}:half.txt`)).toBe("half");
  expect(Object.values(await factory.prompts(run))[0]).toContain("You take over this step");
  const { ledger } = await factory.open();
  expect(
    await ledger.selectFrom("calls").select(["role", "provider", "model"]).orderBy("started_at").execute(),
  ).toEqual([
    { role: "builder", provider: "script", model: "only-the-first-knows" },
    { role: "builder", provider: "spare", model: null },
    { role: "reviewer", provider: "spare", model: null },
  ]);
  expect(JSON.stringify(await factory.jidoka("verify", branch))).toContain('"provider":"spare"');
});

test("a pause holds for another repository and another process, which makes no call", async () => {
  await using factory = nightFactory({ agents: { builder: limitFor(7200) } });
  const other = join(factory.root, "other");
  factory.git("clone", "-q", ".", other);
  writeFiles(other, { "more.txt": "more" });
  const first = factory.start(["run", "Fix it"]);
  await factory.statuses("waiting");
  const second = factory.start(["run", "Fix that"], { cwd: other });
  await factory.statuses("waiting", "waiting");
  const runs = await factory.runs();
  expect(runs[0].repository).not.toBe(runs[1].repository);
  expect(runs.map(({ owner, wake_at }) => [owner, wake_at])).toEqual(Array(2).fill([null, runs[0].wake_at]));
  expect(factory.calls()).toHaveLength(1);
  for (const { child } of [first, second]) child.kill("SIGINT");
  expect((await second.done).code).toBe(75);
});

test("a spent budget blocks the run across resumes, until a person raises it", async () => {
  await using factory = nightFactory({
    config: { limits: { callsPerWork: 5 } },
    user: { limits: { callsPerWork: 1 } },
  });
  const stopped = await factory.run();
  expect(stopped).toMatchObject({ status: "blocked", limit: "budget", code: 3 });
  expect(stopped.reason).toContain(`jidoka resume ${stopped.run} --budget 2calls`);
  expect(await factory.jidoka("resume")).toMatchObject({ limit: "budget", cost: { agentCalls: 1 } });
  const resumed = await factory.jidoka("resume", stopped.run, "--budget", "2calls");
  expect(resumed).toMatchObject({ status: "accepted", cost: { agentCalls: 2 } });
  expect(resumed.limit).toBeUndefined();
});

test("parallel runs share a day's budget, and a killed call stays charged", async () => {
  const builder = `if first killed; then await never; fi; echo fixed > value.txt; built`;
  await using factory = nightFactory({ agents: { builder }, config: { limits: { callsPerDay: 2 } } });
  const doomed = factory.start(["run", "Fix it"]);
  await expect.poll(() => factory.noted("killed"), { timeout: 90_000 }).toBe(true);
  doomed.child.kill("SIGKILL");
  await doomed.done;
  factory.note("never");
  const results = await Promise.all([factory.run("One"), factory.run("Two")]);
  expect(results.map(({ limit }) => limit)).toEqual(["budget", "budget"]);
  expect(factory.calls()).toHaveLength(2);
});
