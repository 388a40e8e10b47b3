import { execFile } from "node:child_process";
import { lstatSync, mkdirSync, renameSync, rmdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { loginServer } from "../support/model-server-logins.js";
import { npmToolBin } from "../support/tools.js";
import { scripted } from "./conformance.js";

const STORES = { claude: ".claude/.credentials.json", codex: ".codex/auth.json", pi: ".pi/agent/auth.json" };

async function subscriber(type, steps, expires = Date.now() - 1000) {
  const logins = await loginServer();
  const it = await scripted(type, steps, { subscription: { refresh: logins.refresh, expires }, env: logins.env(type) });
  onTestFinished(() => [it, logins].forEach((each) => each[Symbol.dispose]()));
  return { ...it, logins, path: it.user.at("user", STORES[type]), stored: () => it.user.read(`user/${STORES[type]}`) };
}

/** Asks for an access token in processes of their own, twice in each. */
function tokensFromProcesses(type, { user }, count) {
  const contents = `import { openAccount } from "./accounts/${type}.ts";
    const ask = async () => {
      const account = await openAccount({ name: "it", settings: { env: [] }, env: process.env }, process.argv[2]);
      return (await account.access({ gatewayUrl: null, forMs: 1000, signal: new AbortController().signal })).secrets;
    };
    Promise.all([ask(), ask()]).then((secrets) => console.log(JSON.stringify(secrets)));`;
  const resolveDir = fileURLToPath(new URL("../../src", import.meta.url));
  const outfile = user.at("ask.cjs");
  buildSync({
    stdin: { contents, resolveDir },
    bundle: true,
    platform: "node",
    outfile,
    define: { "import.meta.url": "__filename" },
    logLevel: "error",
  });
  const ask = () => promisify(execFile)(process.execPath, [outfile, join(npmToolBin(type), type)], { env: user.env });
  return Promise.all(Array.from({ length: count }, async () => JSON.parse((await ask()).stdout)));
}

describe.each(Object.keys(STORES))("a subscription of %s", (type) => {
  test("is renewed in the user's own store, and no refresh token enters the sandbox", async () => {
    const search = "env; find ~ -type f -size -1000k -exec cat {} +";
    const it = await subscriber(type, [{ shell: `(${search}) > /artifacts/seen 2>&1` }, { say: "done", window: 0.92 }]);
    const { ending, usage, events } = await it.call();
    expect(ending).toEqual({ kind: "answered", text: "done" });
    expect(it.logins).toMatchObject({ renewals: 1, revoked: false });
    expect(it.model.requests[0].headers.authorization).toBe(`Bearer ${it.logins.access}`);
    expect(it.stored()).toContain(it.logins.refresh);
    expect(it.user.read("state/artifacts/seen")).toContain("HOME=");
    expect(it.user.read("state/artifacts/seen").includes("refresh-token")).toBe(false);
    expect(it.user.read(`state/home/${STORES[type]}`)).toBeUndefined();
    expect(usage.estimated).toBe(usage.usd !== null);
    if (type !== "pi") expect(events).toContainEqual(expect.objectContaining({ type: "quota-window", used: 0.92 }));
  });

  test("is renewed once when several runs in several processes find it expired", async () => {
    const it = await subscriber(type, []);
    const secrets = (await tokensFromProcesses(type, it, 3)).flat();
    expect(it.logins).toMatchObject({ renewals: 1, revoked: false });
    expect(secrets).toEqual(Array(6).fill(expect.arrayContaining([it.logins.access])));
  });

  test("is left as it was when the login service is down or refuses", async () => {
    const it = await subscriber(type, []);
    const before = it.stored();
    it.logins.status = 503;
    expect((await it.call()).ending.kind).toBe(type === "pi" ? "auth" : "overloaded");
    it.logins.status = 400;
    expect((await it.call()).ending).toEqual({ kind: "auth", message: expect.stringMatching(/Run `.*login/) });
    expect(it.stored()).toBe(before);
  });
});

test.each(["claude", "codex"])("a revoked token of %s goes to a person", async (type) => {
  const it = await subscriber(type, [{ auth: true }], Date.UTC(2100, 0));
  expect((await it.call()).ending.kind).toBe("auth");
  expect(it.logins.renewals).toBe(0);
});

test("a token that someone replaced during the call is no reason to ask a person", async () => {
  const replace = () => {
    it.user.write({ [`user/${STORES.claude}`]: it.stored().replace("made-up-access", "newer") });
    return { auth: true };
  };
  const it = await subscriber("claude", [replace], Date.UTC(2100, 0));
  expect((await it.call()).ending.kind).toBe("overloaded");
});

test("a renewal keeps the store's other fields, its secrecy, and a link to it", async () => {
  const it = await subscriber("claude", [{ say: "done" }]);
  it.user.write({
    [`user/${STORES.claude}`]: JSON.stringify({ ...JSON.parse(it.stored()), mcpOAuth: { kept: true } }),
  });
  renameSync(it.path, it.user.at("user/real.json"));
  symlinkSync(it.user.at("user/real.json"), it.path);
  await it.call();
  expect(JSON.parse(it.stored())).toMatchObject({
    mcpOAuth: { kept: true },
    claudeAiOauth: { subscriptionType: "max", refreshToken: "refresh-token-1" },
  });
  expect([lstatSync(it.path).isSymbolicLink(), statSync(it.path).mode & 0o777]).toEqual([true, 0o600]);
});

test("while Claude Code itself renews the login, jidoka waits and takes its token", async () => {
  const it = await subscriber("claude", [{ say: "done" }]);
  mkdirSync(it.user.at("user/.claude.lock"));
  const calling = it.call();
  await vi.waitFor(() => statSync(it.user.at("user/.claude/.oauth_refresh.lock")), { timeout: 50_000 });
  const claudeAiOauth = { accessToken: "renewed-by-claude", refreshToken: "next", expiresAt: Date.UTC(2100, 0) };
  it.user.write({ [`user/${STORES.claude}`]: JSON.stringify({ claudeAiOauth }) });
  rmdirSync(it.user.at("user/.claude.lock"));
  await calling;
  expect(it.logins.renewals).toBe(0);
  expect(it.model.requests[0].headers.authorization).toBe("Bearer renewed-by-claude");
});
