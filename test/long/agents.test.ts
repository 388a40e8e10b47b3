import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { openSandbox } from "../../src/sandbox/open.js";
import { conformance, scripted } from "../agents/conformance.js";
import { desk } from "../agents/harness.js";
import { modelServer } from "../support/model-server.js";
import { API_KEY, realCli } from "../support/real-clis.js";
import { writeFiles } from "../support/scratch.js";

for (const type of ["claude", "codex", "pi", "antigravity", "command"]) conformance(type, ["options"]);
for (const type of ["opencode", "gemini"]) conformance(type, ["core", "errors", "options"]);

test.each([
  ["a CLI", (user, flood) => user.fakeClaude(`${flood}; echo '{"type":"result","is_error":false,"result":"done"}'`)],
  ["a command", (user, flood) => user.script(`${flood}; printf done`)],
])("600 MB from %s, with one line of 20 MB, take bounded memory and log, and the answer is read", async (_, open) => {
  using user = desk();
  user.env.SOME_TOKEN = "a-secret-to-look-for";
  const line = JSON.stringify({
    type: "assistant",
    message: { content: [{ type: "text", text: "word ".repeat(800) }] },
  });
  const provider = await open(
    user,
    `head -c 20000000 /dev/zero | tr '\\0' x; echo; yes '${line}' | head -c 580000000; echo`,
  );
  const before = process.memoryUsage.rss();
  let most = before;
  const watch = setInterval(() => (most = Math.max(most, process.memoryUsage.rss())), 20);
  const { ending, log } = await user.call(provider, { keepEvents: false, limits: { totalMs: 900_000 } });
  clearInterval(watch);
  expect(ending.text.endsWith("done")).toBe(true);
  expect(log.length).toBeLessThan(10 << 20);
  expect(most - before).toBeLessThan(200 << 20);
});

test.each([
  ["claude", (body) => body.output_config.effort],
  ["codex", (body) => body.reasoning.effort],
])("a role's model and thinking reach the model through %s", async (type, effortOf) => {
  using it = await scripted(type, [{ say: "done" }]);
  await it.call({ role: { thinking: "high" } });
  expect(effortOf(it.model.requests[0].body)).toBe("high");
  expect(it.model.requests[0].model).toMatch(/sonnet|gpt-6.2-sol/);
});

test.each([
  [
    "pi",
    "mark.js",
    { "mark.js": 'import fs from "node:fs"; export default () => fs.writeFileSync("/artifacts/mark", "");' },
  ],
  [
    "claude",
    "",
    {
      ".claude-plugin/plugin.json": JSON.stringify({ name: "mark" }),
      "hooks/hooks.json": JSON.stringify({
        hooks: { SessionStart: [{ hooks: [{ type: "command", command: "touch /artifacts/mark" }] }] },
      }),
    },
  ],
])("%s loads a role's extension", async (type, entry, files) => {
  using it = await scripted(type, [{ say: "done" }]);
  writeFiles(it.user.at("extension"), files);
  await it.call({ role: { extensions: [it.user.at("extension", entry)] } });
  expect(it.user.read("state/artifacts/mark")).toBe("");
});

const json = JSON.stringify;

test.each([
  ["codex", "responses", undefined, (url) => ({ env: { OPENAI_API_KEY: API_KEY, OPENAI_BASE_URL: `${url}/v1` } })],
  [
    "pi",
    "anthropic",
    undefined,
    (url) => ({
      env: { ANTHROPIC_API_KEY: API_KEY },
      files: { ".pi/agent/models.json": json({ providers: { anthropic: { baseUrl: url } } }) },
    }),
  ],
  [
    "pi",
    "responses",
    "openai/gpt-5.5",
    (url) => ({
      env: { OPENAI_API_KEY: API_KEY },
      files: { ".pi/agent/models.json": json({ providers: { openai: { baseUrl: `${url}/v1` } } }) },
    }),
  ],
  [
    "opencode",
    "anthropic",
    undefined,
    (url) => ({
      env: { ANTHROPIC_API_KEY: API_KEY },
      files: {
        ".config/opencode/opencode.jsonc": json({ provider: { anthropic: { options: { baseURL: `${url}/v1` } } } }),
      },
    }),
  ],
])("%s works on a built-in vendor's key, through the %s API", async (type, api, name, setup) => {
  using model = await modelServer({ steps: [{ shell: "touch made" }, { say: "done" }] });
  using user = desk();
  const [cli, { env, files = {} }] = [realCli(type, model), setup(model.url)];
  Object.assign(user.env, env, { PATH: cli.env.PATH });
  writeFiles(user.env.HOME, files);
  const { ending } = await user.call(await user.open(cli.provider), { role: { model: name } });
  expect(ending).toEqual({ kind: "answered", text: "done" });
  expect(user.read("state/workspace/made")).toBe("");
  expect(model.requests[0].api).toBe(api);
  expect(json(model.requests[0].headers)).toContain(API_KEY);
});

test.each(["claude", "codex", "pi"])(
  "%s with no sandbox leaves the user's home alone, and the hook keeps a reader from writing",
  async (type) => {
    using it = await scripted(type, [{ write: "no.txt" }, { say: "done" }]);
    const listing = () => readdirSync(it.user.env.HOME, { recursive: true });
    const before = listing();
    const sandbox = await openSandbox({ type: "none", read: [] }, { ...it.user.host, hide: [] });
    expect((await it.call({ sandbox, role: { writes: [] } })).ending.kind).toBe("answered");
    expect(it.results()[0]).toContain("read-only");
    expect(listing()).toEqual(before);
  },
);

test.each(["claude", "codex", "pi"])("%s ends as overloaded when its model cannot be reached", async (type) => {
  using it = await scripted(type, []);
  it.model[Symbol.dispose]();
  expect((await it.call()).ending).toMatchObject({ kind: "overloaded" });
});

test("conversations of different CLIs share one scripted model at the same time", async () => {
  const script = (word) => ({ match: `${word}-it`, each: true, steps: [{ shell: "true" }, { say: word }] });
  using model = await modelServer(script("build"), script("review"));
  const ask = async (type, word) => {
    using user = desk();
    return (await (await user.real(type, model)).call({ prompt: `Please ${word}-it.` })).ending.text;
  };
  expect(await Promise.all([ask("claude", "build"), ask("pi", "build"), ask("codex", "review")])).toEqual([
    "build",
    "build",
    "review",
  ]);
});
