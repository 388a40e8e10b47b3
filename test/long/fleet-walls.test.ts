import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { elsewhere } from "../fleet/support.js";
import { until } from "../support/factory.js";
import { testFleet } from "../support/fleet.js";
import { PASSWORD, program, startPostgres } from "../support/postgres.js";
import { writeFiles } from "../support/scratch.js";

async function listening() {
  const server = createServer((_, reply) => reply.end("an ordinary service"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: server.address().port, [Symbol.dispose]: () => server.close().closeAllConnections() };
}

/** Says what a command can see of the test's own database. It prints no password, which a log would only hide. */
const look = ({ port, other, socket, psql }) => `
half=${PASSWORD.slice(0, 8)}; password="\${half}${PASSWORD.slice(8)}"
echo "variables: $(env | grep -c "$password")"
echo "processes: $(cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' | grep -c "$password")"
echo "pgpass: $(cat "$HOME/.pgpass" "$PGPASSFILE" 2>/dev/null | wc -c)"
ask() { PGPASSWORD=$password ${psql} -XqAt -U jidoka -h "$1" -p ${port} -c "select 'reached'" postgres 2>/dev/null || echo refused; }
echo "socket: $(ask ${socket})"
echo "port: $(ask 127.0.0.1)"
echo "proxy: $(curl -s --noproxy '' -x "$HTTP_PROXY" http://localhost:${port}/)"
echo "other: $(curl -s http://localhost:${other}/)"
echo "kept: $HARMLESS"
`;

test("neither an agent nor a check reaches the database or its URL, though the config grants both", async () => {
  using other = await listening();
  const port = 25432;
  await using postgres = await startPostgres({ listen_addresses: "127.0.0.1", port });
  const url = postgres.database(`127.0.0.1:${port}`);
  const names = ["JIDOKA_DATABASE_URL", "DATABASE_URL", "PGPASSWORD", "HARMLESS"];
  const network = [`localhost:${port}`, `localhost:${other.port}`];
  await using fleet = testFleet({
    url,
    env: { DATABASE_URL: `${url}?sslmode=disable`, PGPASSWORD: PASSWORD, HARMLESS: "yes" },
    agents: { builder: "sh look.sh > seen.txt; built" },
  });
  fleet.commit({
    "look.sh": look({ port, other: other.port, socket: postgres.socket, psql: program("psql") }),
    ".jidoka/config.yaml": fleet.configText({
      providers: { script: { type: "command", argv: ["sh", join(fleet.root, "agent/agent.sh")], env: names } },
      roles: { builder: { network } },
      checks: { test: { run: "sh look.sh", network, env: { HARMLESS: "yes" } } },
    }),
  });
  const outside = await promisify(execFile)("sh", ["look.sh"], { cwd: fleet.repo, env: fleet.env });
  expect(outside.stdout).toMatch(/variables: 3\n.*socket: reached\nport: reached/s);
  const runner = await fleet.runner("one");
  const { run, branch, status } = await fleet.ended((await fleet.detach()).run);
  expect(status).toBe("accepted");
  await fleet.jidoka("status");
  const logs = (await fleet.text("logs", run)).stdout;
  for (const seen of [fleet.git("show", `${branch}:seen.txt`), logs]) {
    for (const line of ["variables: 0", "processes: 0", "pgpass: 0", "socket: refused", "port: refused"])
      expect(seen).toContain(line);
    expect(seen).toMatch(/proxy: .*jidoka's database/);
    expect(seen).toContain("other: an ordinary service");
    expect(seen).toContain("kept: yes");
  }
  expect(runner.seen.stderr + logs).not.toContain(PASSWORD);
});

test("a config may not show agents the database's socket", async () => {
  await using fleet = testFleet({ config: { sandbox: { read: [process.env.JIDOKA_TEST_POSTGRES] } } });
  const refusal = { error: { message: expect.stringContaining("leads to jidoka's database") } };
  expect(await fleet.run()).toMatchObject(refusal);
  expect(await elsewhere(fleet, "runner", "resume", (await fleet.detach()).run)).toMatchObject(refusal);
});

test("what runs outside the sandbox is not handed the URL: deploy and notify commands, adapters, git's helpers", async () => {
  await using fleet = testFleet({ env: { PGPASSWORD: PASSWORD } });
  const dump = (name) => `env > ${fleet.root}/${name}`;
  const deploy = { run: dump("deploy"), health: "http://127.0.0.1:9/", grace: "1ms" };
  const workflow = `import { execSync } from "node:child_process";
export default async (run) => { execSync("${dump("workflow")}"); await run.approve("it", { show: "it" }); };`;
  fleet.git("config", "filter.own.clean", `${dump("filter")}; cat`);
  fleet.commit({
    ".gitattributes": "value.txt filter=own\n",
    ".jidoka/workflows/asks.ts": workflow,
    ".jidoka/config.yaml": fleet.configText({ deploy, github: { poll: "20ms" } }),
    "issues/ISSUE-001.md": "ISSUE-001: Write\nOUTCOME: It is written.\n",
  });
  writeFiles(fleet.root, {
    filter: "",
    "home/.config/jidoka/config.yaml": `notify: { command: "${dump("notify")}" }\n`,
  });
  writeFileSync(join(fleet.root, "implementer"), `#!/bin/sh\n${dump("adapter")}; exit 75\n`, { mode: 0o755 });
  await fleet.run();
  await fleet.run("-w", "asks", "Ask");
  await fleet.jidoka("deploy");
  await fleet.jidoka("backlog", "issues", "--implementer", join(fleet.root, "implementer"));
  const seen = (name) => readFileSync(join(fleet.root, name), "utf8");
  for (const name of ["deploy", "notify", "filter", "adapter", "workflow"]) {
    expect(seen(name), name).toContain("PATH=");
    expect(seen(name), name).not.toContain(name === "workflow" ? fleet.url : PASSWORD);
  }
});

test("doctor says whether the database answers, and whether a runner can do this repository's runs", async () => {
  await using fleet = testFleet({ config: { labels: ["gpu"] } });
  const said = async (name) => (await fleet.jidoka("doctor")).checks.find((check) => check.name === name);
  await fleet.runner("plain");
  await until(() => fleet.sql("select count(*) from members where offers is not null") === "1", 90_000, 200);
  expect(await said("runners")).toMatchObject({
    status: "warning",
    detail: expect.stringContaining("plain lacks label:gpu"),
  });
  await fleet.runner("able", { args: ["--label", "gpu"] });
  await until(async () => (await said("runners")).status === "ok");
  expect(await said("database")).toMatchObject({ status: "ok", detail: expect.stringContaining("Postgres") });
  fleet.env.JIDOKA_DATABASE_URL = fleet.url.replace(PASSWORD, "a-wrong-password");
  const { code, checks } = await fleet.jidoka("doctor");
  expect([code, ...checks.slice(0, 2)]).toMatchObject([2, { name: "database", status: "failed" }, { status: "ok" }]);
  expect(JSON.stringify(checks)).not.toContain("a-wrong-password");
});
