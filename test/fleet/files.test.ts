import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../support/factory.js";
import { testFleet } from "../support/fleet.js";

const SECRET = "made-up-secret-0123456789";

/** It keeps a transcript, beside what must never leave its machine, and on a later call reads it back. */
const BUILDER = `
if [ "$JIDOKA_RESUME" = 1 ]; then cat ~/sessions/said > value.txt; built; exit; fi
mkdir -p ~/sessions ~/.npm ~/.codex
echo "remembered $SERVICE_TOKEN" > ~/sessions/said
echo cache > ~/.npm/cache; echo login > ~/.codex/auth.json
ln -s /etc/passwd ~/sessions/link; ln -s /etc ~/sessions/folder
echo plan > "$JIDOKA_ARTIFACTS/plan.md"
echo fixed > value.txt; built`;

test("logs, artefacts, a conversation and a receipt outlive the runner that made them", async () => {
  await using fleet = testFleet({ env: { SERVICE_TOKEN: SECRET } });
  const [agent, gate] = ["agent/agent.sh", "agent/go"].map((name) => join(fleet.root, name));
  fleet.setAgents({ builder: BUILDER, reviewer: `echo thinking; until [ -e ${gate} ]; do sleep 0.1; done; pass` });
  const providers = { script: { type: "command", argv: ["sh", agent], env: ["SERVICE_TOKEN"] } };
  fleet.commit({
    ".jidoka/config.yaml": fleet.configText({ providers, sandbox: { read: [join(fleet.root, "agent")] } }),
  });
  const runner = await fleet.runner("gone");
  const { run } = await fleet.detach();
  const logs = async () => Object.values(await fleet.phaseFiles(run, "agent.log")).join();

  await until(() => fleet.sql("select count(*) from files where bytes like '%thinking%'") !== "0", 90_000, 200);
  expect(await logs()).toMatch(/thinking\n$/);
  writeFileSync(gate, "");
  const { branch, artifacts } = await fleet.ended(run);
  runner.signal("SIGKILL");
  expect(await logs()).toMatch(/thinking\n.*"verdict":"pass"/);
  expect(artifacts.map((path) => readFileSync(path, "utf8"))).toEqual(["plan\n"]);
  expect(fleet.sql("select path from files where path like 'conv%'")).toMatch(
    /^conversations\/[\w-]+\/sessions\/said$/,
  );

  expect(await fleet.jidoka("verify", branch)).toMatchObject({ verified: true, receipt: { run } });
  const keys = join(fleet.root, "keys");
  writeFileSync(keys, (await fleet.text("key", "--all")).stdout.replaceAll("\n", "\r\n"));
  const offline = async (...args) =>
    (await fleet.start(["verify", branch, ...args], { env: { JIDOKA_DATABASE_URL: "" } }).done).code;
  expect([await offline(), await offline("--key", keys)]).toEqual([1, 0]);

  const revised = await fleet.jidoka("revise", run, "Say what you remember");
  expect(fleet.git("show", `${revised.branch}:value.txt`)).toBe(`remembered ${"*".repeat(SECRET.length)}`);
  expect(existsSync(join(fleet.state, "runs", run, "conversations"))).toBe(false);
});
