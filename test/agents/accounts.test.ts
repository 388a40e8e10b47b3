import { describe, expect, test } from "vitest";
import { claudeKeychain } from "../../src/accounts/keychain.js";
import { firstInstalledProvider, openProvider } from "../../src/dispatch/provider.js";
import { chatGptToken } from "../support/real-clis.js";
import { desk } from "./harness.js";

const PROGRAMS = ["claude", "codex", "pi", "opencode", "gemini", "agy"];
const json = JSON.stringify;
const CLAUDE_LOGIN = { ".claude/.credentials.json": json({ claudeAiOauth: { accessToken: "access-token" } }) };
const CODEX_LOGIN = { ".codex/auth.json": json({ tokens: { access_token: chatGptToken("a") } }) };
const PI_LOGIN = {
  ".pi/agent/auth.json": json({ anthropic: { type: "oauth", access: "access-token", refresh: "r" } }),
};

/** A user who has every CLI on PATH as a script that fails, and nothing else on it. */
function userWith(files = {}, env = {}) {
  const user = desk();
  user.write(Object.fromEntries(PROGRAMS.map((name) => [`bin/${name}`, "#!/bin/sh\nexit 9"])));
  user.write(Object.fromEntries(Object.entries(files).map(([path, text]) => [`user/${path}`, text])));
  Object.assign(user.env, { PATH: user.at("bin") }, env);
  return user;
}

/** The command that a call hands to a sandbox, and the files that are in the home by then. */
async function started(user, type, { gatewayUrl = null, role = {}, files = [], ...settings } = {}) {
  const start = (command) =>
    Promise.reject({ ...command, files: files.map((path) => user.read(`state/home/${path}`)) });
  const sandbox = { gatewayUrl, pathOf: (place) => `/${place}`, start };
  return user.call(await user.open({ type, ...settings }), { sandbox, role }).catch((command) => command);
}

describe("before any call", () => {
  test.each([
    ["claude", /claude auth login.*ANTHROPIC_API_KEY/],
    ["codex", /codex login.*OPENAI_API_KEY/],
    ["pi", /pi auth login/],
    ["opencode", /opencode auth login/],
    ["gemini", /GEMINI_API_KEY/],
    ["antigravity", /GEMINI_API_KEY/],
  ])("a missing %s, and then its missing login, are named with the next step", async (type, next) => {
    using user = userWith();
    user.write({ "repository/.env": "ANTHROPIC_API_KEY=a\nOPENAI_API_KEY=b\nGEMINI_API_KEY=c\n" });
    await expect(user.open({ type })).rejects.toMatchObject({
      code: "provider_no_login",
      next: expect.stringMatching(next),
    });
    user.env.PATH = "";
    await expect(user.open({ type })).rejects.toMatchObject({
      code: "provider_missing",
      next: expect.stringContaining("Install"),
    });
  });

  test.each([[["nothing-here"]], [["./absent.sh"]], [["/bin/sh", "tools/absent.sh"]]])(
    "a command %j that cannot run is refused",
    async (argv) => {
      using user = userWith();
      await expect(user.open({ type: "command", argv })).rejects.toMatchObject({ next: "Mend providers.it.argv." });
    },
  );

  test("the key for each role's model is looked for", async () => {
    using user = userWith(PI_LOGIN);
    const opening = openProvider("it", { type: "pi", env: [] }, { ...user.host, models: [undefined, "groq/llama"] });
    await expect(opening).rejects.toMatchObject({ next: expect.stringContaining("GROQ_API_KEY") });
  });

  test.each([
    ["claude", ".claude/settings.json", '{"env": {"ANTHROPIC_API_KEY": made-up-key}}'],
    ["codex", ".codex/config.toml", "experimental_bearer_token = made-up-key"],
  ])("broken settings of %s are named, and not quoted", async (type, path, text) => {
    using user = userWith({ [path]: text });
    const error = await user.open({ type }).catch((thrown) => thrown);
    expect(error.message).toContain(path);
    expect(error.message).not.toContain("made-up");
  });

  test("the first CLI on PATH is chosen in a fixed order", () => {
    using user = desk();
    const first = () => firstInstalledProvider({ PATH: user.at("bin") });
    expect(first()).toBeUndefined();
    for (const name of ["gemini", "opencode", "pi", "codex", "claude"]) {
      user.write({ [`bin/${name}`]: "#!/bin/sh\n" });
      expect(first()).toBe(name);
    }
  });
});

describe.each([
  ["claude", CLAUDE_LOGIN, "ANTHROPIC_API_KEY", "api.anthropic.com"],
  ["codex", CODEX_LOGIN, "OPENAI_API_KEY", "api.openai.com"],
  ["pi", PI_LOGIN, "ANTHROPIC_API_KEY", "api.anthropic.com"],
])("%s with both a subscription and a key", (type, login, variable, host) => {
  const files = [".codex/auth.json", ".codex/config.toml", ".pi/agent/auth.json", ".pi/agent/models.json"];

  test("bills the subscription, says so, and keeps the key out even if the config passes it on", async () => {
    using user = userWith(login, { [variable]: "made-up-key" });
    expect((await user.open({ type })).billing).toMatch(/subscription \(not the API key; providers.it.account: key/);
    expect(json(await started(user, type, { env: [variable], files }))).not.toContain("made-up-key");
  });

  test("bills the key with `account: key`, and only the gateway holds it", async () => {
    using user = userWith(login, { [variable]: "made-up-key" });
    expect((await user.open({ type, account: "key" })).billing).toContain("API key");
    const { network, ...inside } = await started(user, type, {
      account: "key",
      env: [variable],
      files,
      gatewayUrl: "http://127.0.0.1:1",
    });
    expect(network).toMatchObject({ hosts: [], gateway: { upstream: `https://${host}` } });
    expect(json(network.gateway.headers)).toContain("made-up-key");
    expect(json(inside)).not.toMatch(/made-up-key|access-token|access_token/);
  });
});

describe("the user's own settings", () => {
  test("Claude Code's endpoint is honoured, with comments and a BOM, and its hooks and other variables are not", async () => {
    const env = {
      ANTHROPIC_BASE_URL: "https://models.example/anthropic",
      ANTHROPIC_AUTH_TOKEN: "their-token",
      OTHER: "unwanted",
    };
    using user = userWith({
      ...CLAUDE_LOGIN,
      ".claude/settings.json": `\uFEFF// mine\r\n${json({ env, model: "opus", hooks: "unwanted" })}`,
    });
    const command = await started(user, "claude", { role: { writes: [], network: ["docs.example"] } });
    expect(command.env).toMatchObject({
      ANTHROPIC_BASE_URL: env.ANTHROPIC_BASE_URL,
      ANTHROPIC_AUTH_TOKEN: "their-token",
      ANTHROPIC_MODEL: "opus",
    });
    expect(command).toMatchObject({
      workspaceWritable: false,
      network: { hosts: ["models.example:443", "docs.example"], registries: false },
    });
    expect(json(command)).not.toMatch(/unwanted|access-token/);
  });

  test("Claude Code's key helper runs outside the sandbox", async () => {
    using user = userWith({ ".claude/settings.json": json({ apiKeyHelper: "echo from-a-command" }) });
    const { network, env } = await started(user, "claude", { gatewayUrl: "http://127.0.0.1:1" });
    expect(network.gateway.headers).toEqual({ "x-api-key": "from-a-command" });
    expect(json(env)).not.toContain("from-a-command");
  });

  test("Codex's profile and local model are honoured, and its MCP servers are not", async () => {
    const config = `profile = "home"\nnotify = ["unwanted"]\n[profiles.home]\nmodel = "qwen"\nmodel_provider = "mine"
      [model_providers.mine]\nbase_url = "http://127.0.0.1:8080/v1"\n[mcp_servers.unwanted]\ncommand = "unwanted"`;
    using user = userWith({ ".codex/config.toml": config });
    const command = await started(user, "codex", { files: [".codex/config.toml"], role: { thinking: "high" } });
    expect(command.network).toMatchObject({ hosts: ["localhost:8080"], registries: true });
    expect(command.files[0]).toMatch(/model = "qwen".*model_reasoning_effort = "high"/s);
    expect(json(command)).not.toContain("unwanted");
  });

  test("pi gets the one provider that the model names, with its key and headers resolved outside", async () => {
    const mine = {
      baseUrl: "https://mine.example/v1",
      api: "openai-completions",
      apiKey: "!echo from-a-command",
      headers: { "X-Token": "${TEAM}" },
      models: [{ id: "m" }],
    };
    using user = userWith(
      { ...PI_LOGIN, ".pi/agent/models.json": json({ providers: { mine, other: { apiKey: "unwanted" } } }) },
      { TEAM: "team-token" },
    );
    const files = [".pi/agent/models.json", ".pi/agent/auth.json"];
    const { network, ...inside } = await started(user, "pi", {
      files,
      role: { model: "mine/m" },
      gatewayUrl: "http://127.0.0.1:1",
    });
    expect(network.gateway).toEqual({
      upstream: "https://mine.example",
      headers: { authorization: "Bearer from-a-command", "x-token": "team-token" },
    });
    expect(inside.files[0]).toContain("http://127.0.0.1:1/v1");
    expect(json(inside)).not.toMatch(/unwanted|from-a-command|team-token|access-token/);
  });
});

test.each([
  [".opencode/plugin/a.js", "", "not started"],
  ["opencode.jsonc", '{ /* mine */ "plugins": ["./a.js"], }', "not started"],
  ["opencode.json", '{ "model": "a/b" }', "code 9"],
])("opencode, which cannot be kept from a repository's plugins, meets %s holding `%s`", async (path, text, words) => {
  using user = userWith({}, { ANTHROPIC_API_KEY: "made-up-key" });
  user.env.PATH += ":/usr/bin:/bin";
  user.write({ [`state/workspace/${path}`]: text });
  expect((await user.call(await user.open({ type: "opencode" }))).ending.message).toContain(words);
});

test("the Keychain is read and written through `security`, with the login in no argument", () => {
  using user = userWith();
  user.write({
    "bin/security": `#!/bin/sh\necho "$*" >> ${user.at("arguments")}\n/bin/cat >> ${user.at("stdin")}\necho '{"claudeAiOauth":{}}'`,
  });
  const keychain = claudeKeychain({ ...user.env, USER: "someone" });
  expect(keychain.read()).toEqual({ claudeAiOauth: {} });
  keychain.write({ a: 1 });
  expect(user.read("arguments")).toBe("find-generic-password -a someone -s Claude Code-credentials -w\n-i\n");
  expect(user.read("stdin")).toContain(Buffer.from('{"a":1}').toString("hex"));
});

test("Claude Code's custom headers stay outside with its key", async () => {
  using user = userWith(
    {},
    { ANTHROPIC_API_KEY: "made-up-key", ANTHROPIC_CUSTOM_HEADERS: "A: b\nAuthorization: made-up-pass" },
  );
  const { network, env } = await started(user, "claude", { gatewayUrl: "http://127.0.0.1:1" });
  expect(network.gateway.headers).toEqual({ "x-api-key": "made-up-key", a: "b", authorization: "made-up-pass" });
  expect(json(env)).not.toContain("made-up");
});
