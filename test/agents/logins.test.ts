import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import * as claude from "../../src/accounts/claude.js";
import * as pi from "../../src/accounts/pi.js";
import { until } from "../support/factory.js";
import { loginServer } from "../support/model-server-logins.js";
import { scratch, writeFiles } from "../support/scratch.js";

async function accessIn(home, { openAccount }, env = {}) {
  const owner = { name: "it", settings: { env: [] }, env: { HOME: home, PATH: "/usr/bin:/bin", ...env } };
  const account = await openAccount(owner, "");
  return account.access({ gatewayUrl: null, forMs: 0, signal: new AbortController().signal });
}

test("a login's expiry is read and written by the machine's clock, whatever a shared database's says", async () => {
  using home = scratch();
  using logins = await loginServer();
  const [store, machineNow] = [".claude/.credentials.json", Date.now];
  const claudeAiOauth = { accessToken: "old", refreshToken: logins.refresh, expiresAt: machineNow() - 1000 };
  writeFiles(home.path, { [store]: JSON.stringify({ claudeAiOauth }) });
  const behind = vi.spyOn(Date, "now").mockImplementation(() => machineNow() - 2 * 86_400_000);
  onTestFinished(() => behind.mockRestore());
  await accessIn(home.path, claude, logins.env("claude"));
  expect(logins.renewals).toBe(1);
  expect(JSON.parse(readFileSync(join(home.path, store), "utf8")).claudeAiOauth.expiresAt).toBeGreaterThan(
    machineNow(),
  );
});

/** It prints its key only once this process has seen it start. */
const ASKING = "touch asked; cat; until [ -e answered ]; do sleep 0.02; done; echo made-up-key";

test.each([
  ["claude", claude, { ".claude/settings.json": JSON.stringify({ apiKeyHelper: ASKING }) }],
  ["pi", pi, { ".pi/agent/auth.json": JSON.stringify({ anthropic: { type: "api_key", key: `!${ASKING}` } }) }],
])("other runs and heartbeats go on while a command fetches the key of %s", async (_, accounts, files) => {
  using home = scratch();
  writeFiles(home.path, files);
  const access = accessIn(home.path, accounts);
  await until(() => existsSync(join(home.path, "asked")));
  writeFiles(home.path, { answered: "" });
  expect((await access).secrets).toContain("made-up-key");
});
