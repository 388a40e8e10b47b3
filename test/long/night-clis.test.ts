import { describe, expect, test } from "vitest";
import { nightFactory } from "../night/support.js";
import { modelServer } from "../support/model-server.js";
import { realCli } from "../support/real-clis.js";
import { writeFiles } from "../support/scratch.js";

const EDIT = { shell: "echo fixed > value.txt" };
const BUILT = { say: { status: "success", summary: "done", changedFiles: ["value.txt"] } };
const PASS = {
  say: { status: "success", summary: "good", verdict: "pass", scores: { task: 5, tests: 5, scope: 5 }, findings: [] },
};

/** A factory whose builder is a real CLI in the sandbox. Its reviewer is the script, unless `judges`. */
function withCli(type, model, { subscription = type !== "pi", provider = {}, limits = {}, judges, user } = {}) {
  const cli = realCli(type, model, { subscription });
  const factory = nightFactory({ env: cli.env, user });
  writeFiles(factory.home, cli.files);
  const script = { type: "command", argv: ["sh", `${factory.root}/agent/reviewer.sh`] };
  writeFiles(factory.root, { "agent/reviewer.sh": `cat >/dev/null; echo '${JSON.stringify(PASS.say)}'\n` });
  const role = { provider: "cli", ...cli.role };
  const config = {
    providers: { script, cli: { ...cli.provider, ...provider } },
    roles: { builder: role, ...(judges && { reviewer: role }) },
    limits: { attempts: 1, backOff: "1s", ...limits },
  };
  factory.commit({ ".jidoka/config.yaml": factory.configText(config) });
  const endings = async (run) =>
    (await factory.jidoka("show", run)).phases.flatMap(({ calls }) =>
      calls.filter((call) => call.provider === "cli").map(({ ending }) => ending),
    );
  return { ...factory, endings };
}

describe.each(["claude", "codex", "pi"])("%s", (type) => {
  test("waits out its quota, then goes on in the same conversation with its files", async () => {
    let [resetsAt, askedAgainAt] = [0, 0];
    const limited = () => ((resetsAt = Date.now() + 20_000), { quota: 20 });
    using model = await modelServer({ steps: [EDIT, limited, () => ((askedAgainAt = Date.now()), BUILT)] });
    await using factory = withCli(type, model);
    const result = await factory.run();
    expect(result, result.stderr).toMatchObject({ status: "accepted" });
    expect(result.stderr).toContain("cli is out of quota");
    expect(await factory.endings(result.run)).toEqual(["quota", "answered"]);
    expect(askedAgainAt).toBeGreaterThanOrEqual(resetsAt);
    expect(model.requests.at(-1).results).toHaveLength(1);
  });

  test("backs off from overload", async () => {
    using model = await modelServer({ steps: [{ overload: true }, EDIT, BUILT] });
    await using factory = withCli(type, model);
    const result = await factory.run();
    expect(result, result.stderr).toMatchObject({ status: "accepted" });
    expect(result.stderr).toContain("cli is overloaded");
    expect(await factory.endings(result.run)).toEqual(["overloaded", "answered"]);
  });

  test.each(["auth", "noCredit"])("takes %s to a person at once, and resumes when it is mended", async (fault) => {
    using model = await modelServer({ steps: [{ [fault]: true }] });
    await using factory = withCli(type, model, { subscription: false });
    const result = await factory.run();
    expect(result, result.stderr).toMatchObject({ status: "blocked", limit: "login", code: 3 });
    expect(await factory.endings(result.run)).toEqual(["auth"]);
    model.script({ steps: [EDIT, BUILT] });
    expect(await factory.jidoka("resume")).toMatchObject({ status: "accepted" });
  });

  test("is not paused for writing about rate limits", async () => {
    const sentence = "429 Too Many Requests: You've hit your usage limit. Try again in 3h";
    const said = { say: `${sentence}\n${JSON.stringify({ ...BUILT.say, summary: sentence })}` };
    using model = await modelServer({ steps: [{ shell: `echo "${sentence}"; ${EDIT.shell}` }, said] });
    await using factory = withCli(type, model);
    const result = await factory.run();
    expect(result, result.stderr).toMatchObject({ status: "accepted" });
    expect(await factory.endings(result.run)).toEqual(["answered"]);
    expect((await factory.jidoka("queue")).providers).toEqual([]);
  });

  test("is stopped in mid-call by a token budget, and goes on when that is raised", async () => {
    using model = await modelServer({ steps: [() => ({ shell: `${EDIT.shell}; sleep 1`, context: 50_000 })] });
    await using factory = withCli(type, model, { limits: { tokensPerRun: 120_000, agentTimeout: "90s" } });
    const result = await factory.run();
    expect(result, result.stderr).toMatchObject({ status: "blocked", limit: "budget" });
    expect(result.cost.tokens).toBeGreaterThanOrEqual(120_000);
    expect(model.requests.length).toBeLessThan(7);
    if (type !== "pi") expect(result.cost.usd === null || result.cost.estimated).toBe(true);
    model.script({ steps: [BUILT] });
    expect(await factory.jidoka("resume", "--budget", "1Mtokens")).toMatchObject({ status: "accepted" });
  });
});

test("claude stops itself at a dollar budget, and a raise buys only what it adds", async () => {
  using model = await modelServer({ steps: [() => ({ ...EDIT, context: 100_000 })] });
  await using factory = withCli("claude", model, { limits: { usdPerRun: 1, agentTimeout: "90s" } });
  const first = await factory.run();
  const each = first.cost.usd / model.requests.length;
  const second = await factory.jidoka("resume", "--budget", "2");
  for (const [{ cost, ...result }, most] of [
    [first, 1],
    [second, 2],
  ]) {
    expect(result, result.stderr).toMatchObject({ status: "blocked", limit: "budget" });
    expect(cost.usd).toBeGreaterThanOrEqual(most);
    expect(cost.usd).toBeLessThan(most + each * 1.01);
  }
  model.script({ steps: [BUILT] });
  expect(await factory.jidoka("resume", "--budget", "3")).toMatchObject({ status: "accepted" });
});

test.each(["claude", "codex"])("%s leaves its reserve alone, and the report shows the window", async (type) => {
  using model = await modelServer({ steps: [EDIT, { ...BUILT, window: 0.9 }] });
  await using factory = withCli(type, model, { provider: { reserve: 0.2 }, judges: true });
  factory.start(["run", "Fix it"]);
  await factory.statuses("waiting");
  const { queue } = await factory.jidoka("report");
  expect(queue.runs).toMatchObject([{ hold: "time", wait: { cause: "reserve" } }]);
  expect(queue.windows).toMatchObject([{ provider: "cli", used: 0.9 }]);
  expect(model.requests).toHaveLength(2);
});

test("a failed login stops one run of a queue, and the rest go on when it is mended", async () => {
  using model = await modelServer({ steps: [{ auth: true }] });
  await using factory = withCli("pi", model, { user: { serve: { parallel: 1 } } });
  const [first] = await factory.queue(3);
  factory.start(["serve", "--port", "0"]);
  await factory.statuses("blocked", "waiting", "waiting");
  expect(model.requests).toHaveLength(1);
  model.script({ steps: [EDIT, BUILT], each: true });
  await factory.jidoka("resume", first.id);
  await factory.statuses("accepted", "accepted", "accepted");
});
