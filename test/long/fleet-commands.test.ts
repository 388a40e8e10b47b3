import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { issueText, builder } from "../backlog/support.js";
import { deliveringFleet, elsewhere } from "../fleet/support.js";
import { until } from "../support/factory.js";
import { testFleet } from "../support/fleet.js";
import { writeFiles } from "../support/scratch.js";
import { signIn } from "../web/support.js";

const AS_TOLD = { builder: `eval "$(printf %s "$prompt" | sed -n 's/.*DO: //p' | tail -1)"; built` };

/** Another person's checkout of the same origin, with a home of its own. */
function secondCheckout(fleet) {
  const [cwd, env] = [join(fleet.root, "second"), { JIDOKA_HOME: join(fleet.root, "second-state") }];
  const git = (...args) => execFileSync("git", args, { cwd, env: fleet.env, encoding: "utf8" }).trimEnd();
  fleet.git("clone", "-q", fleet.github.bare, cwd);
  git("remote", "set-url", "origin", fleet.github.url);
  const jidoka = async (...args) => {
    const { code, json, stderr } = await fleet.start([...args, "--json"], { cwd, env }).done;
    return { ...json, code, stderr };
  };
  return { git, jidoka };
}

async function server(fleet, name, config = {}) {
  const machine = fleet.machine(name, ["serve", "--port", "0"], { config });
  await until(() => machine.seen.stdout.includes("\n") || machine.child.exitCode !== null);
  const link = machine.seen.stdout.trim();
  return { ...machine, ...(await signIn({ link, url: new URL(link).origin })) };
}

const accepted = async (fleet, { run }) => {
  const ended = await fleet.ended(run);
  expect(ended).toMatchObject({ status: "accepted" });
  return ended;
};

test("another checkout of the origin opens, revises, verifies, lands and proposes what a runner made", async () => {
  await using fleet = await deliveringFleet({ agents: AS_TOLD });
  await fleet.runner("one");
  const queued = [await fleet.detach("A\n\nDO: echo a > a.txt"), await fleet.detach("B\n\nDO: echo b > b.txt")];
  const [a, b] = [await accepted(fleet, queued[0]), await accepted(fleet, queued[1])];
  const second = secondCheckout(fleet);
  expect(await second.jidoka("verify", a.run)).toMatchObject({ code: 0 });
  expect(second.git("show", `${a.branch}:a.txt`)).toBe("a");

  const { path } = await second.jidoka("open", b.run);
  writeFileSync(join(path, "mine.txt"), "mine\n");
  const revised = await second.jidoka("revise", b.run, "DO: echo more >> b.txt", "--from", path);
  expect(revised, revised.stderr).toMatchObject({ status: "accepted", branch: b.branch });
  expect(second.git("show", `${b.branch}:mine.txt`)).toBe("mine");

  const pulls = await elsewhere(fleet, "bare", "pr", a.run);
  expect(pulls, pulls.stderr).toMatchObject({ code: 0, pulls: [{ target: "main" }] });

  for (const checkout of [second, fleet]) {
    const landed = await checkout.jidoka("land", a.run, revised.run, "--into", "main");
    expect(landed, landed.stderr).toMatchObject({ landed: true, changes: [{ target: "main" }, { target: "main" }] });
    expect(checkout.git("show", "main:a.txt", "main:mine.txt")).toBe("a\nmine");
  }
  expect(await second.jidoka("retry", a.run, "--base", "origin/main")).toMatchObject({ status: "accepted" });
  expect(await second.jidoka("check", a.branch)).toMatchObject({ status: "accepted" });
});

test("a machine with no checkout waives, resumes, retries, revises, opens and cancels", async () => {
  await using fleet = testFleet({ agents: AS_TOLD });
  const { run } = await fleet.detach("Change\n\nDO: echo '# checked' >> check.sh");
  const stopped = await elsewhere(fleet, "first", "resume", run);
  expect(stopped, stopped.stderr).toMatchObject({ findings: [{ gate: "protected" }] });
  const grounds = ["--class", "intended", "--reason", "As asked"];
  writeFiles(fleet.root, { "machines/second/.gitconfig": "[user]\nname = Second\nemail = second@example.invalid\n" });
  expect(await elsewhere(fleet, "second", "waive", run, stopped.findings[0].id, ...grounds)).toMatchObject({
    waivers: [{ actor: "Second <second@example.invalid>" }],
  });
  expect(await elsewhere(fleet, "second", "resume", run)).toMatchObject({ status: "accepted" });
  const again = await elsewhere(fleet, "third", "retry", run);
  expect(again, again.stderr).toMatchObject({ status: "accepted" });
  const revised = await elsewhere(fleet, "fourth", "revise", again.run, "DO: echo more > more.txt");
  expect(revised, revised.stderr).toMatchObject({ status: "accepted" });
  const { path } = await elsewhere(fleet, "fifth", "open", revised.run);
  expect(readFileSync(join(path, "check.sh"), "utf8")).toContain("# checked");
  await fleet.jidoka("status");
  expect(fleet.git("rev-parse", revised.branch)).toBe(revised.commit);
  expect(await elsewhere(fleet, "sixth", "cancel", (await fleet.detach()).run)).toMatchObject({ status: "cancelled" });
});

test("a server with no checkout takes work from the page, a schedule and GitHub, and only one server stands", async () => {
  const workflow = `import { task } from "../../task.js";\nexport default async (run) => run.finish({ accepted: true, reason: task });`;
  const files = { ".jidoka/workflows/own.ts": workflow, "task.ts": 'export const task = "From the origin";' };
  await using fleet = await deliveringFleet({ files, github: { workflow: "pr", ci: false } });
  await fleet.jidoka("intake");
  await fleet.runner("one");
  const first = await accepted(fleet, await fleet.detach());
  const schedules = { yearly: { cron: "* * * * * *", repository: fleet.github.url, workflow: "own", task: "Tick" } };
  const standing = await server(fleet, "server", { serve: { lease: "10s" } });
  const repository = fleet.sql("select id from repositories");

  const own = await standing.api.start({ repository, task: "Own", workflow: "own" });
  expect((await accepted(fleet, own)).reason).toBe("From the origin");
  expect(await standing.api.start({ repository, task: "Lost", base: "nowhere" })).toMatchObject({ http: 404 });
  await accepted(fleet, await standing.api.retry({ run: first.run }));
  const { number } = fleet.github.openIssue({ title: "Fix the value" });
  fleet.github.label(number);
  await until(() => fleet.github.count("pull") === 1);

  const refused = await fleet.machine("rival", ["serve", "--port", "0"], { config: { serve: { lease: "4s" } } }).done;
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("already running") });
  expect((await fleet.jidoka("queue")).server).toBe(true);
  standing.signal("SIGKILL");
  await server(fleet, "heir", { schedules });
  await until(
    () => fleet.sql("select count(*) from runs where title = 'Tick' and status = 'accepted'") !== "0",
    90_000,
    200,
  );
});

test("a server that was frozen stands by while another has its place, and takes it back afterwards", async () => {
  await using fleet = testFleet();
  const cap = (parallel) =>
    until(() => fleet.sql("select value from facts where key = 'limits'").includes(`"total":${parallel}`), 90_000, 200);
  const holder = () => fleet.sql("select value from facts where key = 'lock standing-server'");
  const first = await server(fleet, "first", { serve: { lease: "6s", parallel: 1 } });
  await cap(1);
  first.signal("SIGSTOP");
  const second = await server(fleet, "second", { serve: { parallel: 2 } });
  await cap(2);
  const heir = holder();
  first.signal("SIGCONT");
  await until(() => fleet.sql("select count(*) from members") === "2", 90_000, 200);
  expect(await first.api.repositories()).toMatchObject({ http: 200 });
  expect(holder()).toBe(heir);
  second.signal("SIGTERM");
  await second.done;
  await cap(1);
});

test("a server that sees no checkout holds work back until changes are merged on the origin, or deleted", async () => {
  await using fleet = await deliveringFleet();
  await server(fleet, "server", { serve: { awaitingReview: 1 } });
  const room = () => JSON.parse(fleet.sql("select value from facts where key = 'limits'") || "{}").reviewRoom;
  await fleet.runner("one");
  const first = await accepted(fleet, await fleet.detach());
  await until(() => room() === 0, 90_000, 200);
  const second = await fleet.detach();
  expect((await fleet.jidoka("queue")).runs).toMatchObject([{ hold: "review" }]);
  fleet.git("push", "-q", fleet.github.bare, `${first.branch}:main`);
  const { branch } = await accepted(fleet, second);
  await until(() => room() === 0, 90_000, 200);
  await fleet.jidoka("status");
  fleet.git("branch", "-D", branch);
  await fleet.jidoka("status");
  await until(() => room() === 1, 90_000, 200);
});

test("a backlog's run that a runner has finished is built on by the next night", async () => {
  await using fleet = testFleet();
  const go = join(fleet.root, "agent/go");
  fleet.setAgents({ builder: builder(), reviewer: `until [ -e ${go} ]; do sleep 0.1; done; pass` });
  const issues = { "issues/ISSUE-001.md": issueText(1), "issues/ISSUE-002.md": issueText(2, { BLOCKERS: [1] }) };
  fleet.commit({
    ...issues,
    ".jidoka/config.yaml": fleet.configText({ sandbox: { read: [join(fleet.root, "agent")] } }),
  });
  const night = fleet.start(["backlog", "issues"]);
  await until(
    () =>
      existsSync(fleet.state) &&
      fleet.sql("select to_regclass('calls')") &&
      fleet.sql("select count(*) from calls where role = 'reviewer'") === "1",
    90_000,
    200,
  );
  night.child.kill("SIGKILL");
  writeFileSync(go, "");
  await fleet.jidoka("status");
  const runner = await fleet.runner("one");
  await accepted(fleet, { run: fleet.sql("select id from runs") });
  runner.signal("SIGKILL");
  const next = await fleet.jidoka("backlog", "issues", "--into", "night");
  expect(next, next.stderr).toMatchObject({ code: 0 });
  expect(fleet.git("show", "night:f2.txt")).toBe("f1.txt");
});

test("a demo and a rehearsal work where the database cannot be reached", async () => {
  await using fleet = testFleet({ url: "postgres://nobody@/none?host=/nowhere" });
  expect(await fleet.run("--rehearse", "Fix the value")).toMatchObject({ status: "rehearsed" });
  expect(await fleet.jidoka("demo")).toMatchObject({ status: "accepted" });
});
