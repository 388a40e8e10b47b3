import { describe, expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.js";
import { scratch, writeFiles } from "../support/scratch.js";

async function load(files, user = "") {
  using home = scratch();
  writeFiles(home.path, { ".config/jidoka/config.yaml": user });
  const source = {
    read: async (path) => files[path],
    checkout: "/repo",
    env: { HOME: home.path },
    firstProvider: () => "codex",
  };
  return (await loadConfig(source)).config;
}
const withConfig = (text, user) => load({ ".jidoka/config.yaml": text }, user);

describe("a wrong config is named with its line", () => {
  test.each([
    ["checks:\n  test: x\nlimit:\n  attempts: 2\n", /config.yaml:3: .*unknown key "limit". Did you mean "limits"/],
    ["checks:\n  test:\n    run: x\n    timout: 2m\n", /:4: .*Did you mean "timeout"/],
    ["limits:\n  agentTimeout: 45\n", /:2: limits.agentTimeout: expected a duration/],
    ["roles:\n  bulder: { model: x }\n", /:2: .*unknown role "bulder". Did you mean "builder"/],
    ["defaults:\n  provider: claud\n", /:2: .*Did you mean "claude"/],
    ["providers:\n  mine: { type: command }\n", /:2: .*needs argv/],
    ["checks:\n  a: x\n  a: y\n", /:3: Map keys must be unique/],
    ["checks: [\n", /config.yaml:\d/],
    [`# ${"x".repeat(300_000)}`, /limit of 256 kB/],
  ])("%#", (text, says) => expect(withConfig(text)).rejects.toThrow(says));

  test("the user's own file cannot set gates", () =>
    expect(withConfig("", "checks:\n  test: 'true'\n")).rejects.toThrow(/unknown key "checks"/));
});

test("the repository's config wins over the user's, and a default model stays with its provider", async () => {
  const user = "defaults: { provider: claude, model: opus }\nroles:\n  builder: { thinking: low, model: haiku }\n";
  const { roles } = await withConfig("roles:\n  builder: { model: sonnet }\n  reviewer: { provider: codex }\n", user);
  expect(roles.builder).toMatchObject({ provider: "claude", model: "sonnet", thinking: "low", writes: ["**"] });
  expect(roles.planner).toMatchObject({ model: "opus", writes: [] });
  expect(roles.reviewer.model).toBeUndefined();
});

test.each([
  [
    { "package.json": '{"scripts":{"test":"x"},"devDependencies":{"a":"1"}}', "package-lock.json": "" },
    "npm ci",
    ["npm test"],
  ],
  [{ "package.json": '{"scripts":{"test":"node --test"}}' }, "npm install --no-package-lock", ["npm test"]],
  [
    { "package.json": '{"scripts":{"test":"echo \\"Error: no test specified\\""}}' },
    "npm install --no-package-lock",
    [],
  ],
  [
    { "go.mod": "", "Cargo.toml": "" },
    "go mod download && cargo fetch",
    ["go test ./...", "cargo test --workspace --no-fail-fast"],
  ],
  [{ "pom.xml": "", mvnw: "", "build.gradle": "" }, "./mvnw -B -q -fn test clean", ["./mvnw -B -o -fae test"]],
  [
    { "pom.xml": "", "build.gradle": "", ".jidoka/config.yaml": "checks: { unit: gradle test }" },
    "(gradle --no-daemon test --continue; gradle --no-daemon clean)",
    ["gradle test"],
  ],
  [
    {
      "pyproject.toml": "[project]\n[project.optional-dependencies]\ndev = []\ntest = []",
      "test-requirements.txt": "",
    },
    "python3 -m venv .venv && .venv/bin/pip install pytest -r test-requirements.txt -e '.[test]'",
    [".venv/bin/python -m pytest"],
  ],
  [
    {
      "pyproject.toml": `[project]\n[dependency-groups]\na = ["x>1; os_name == 'nt'", { include-group = "dev" }]\ndev = ["$(y)", { include-group = "a" }]`,
    },
    `python3 -m venv .venv && .venv/bin/pip install pytest '$(y)' 'x>1; os_name == "nt"' -e .`,
    [".venv/bin/python -m pytest"],
  ],
  [{ Makefile: "test:\n\ttrue\n" }, undefined, ["make test"]],
  [
    { "requirements.txt": "", ".jidoka/config.yaml": "checks: { unit: python3 -m unittest }" },
    undefined,
    ["python3 -m unittest"],
  ],
])("evident commands are found (%#)", async (files, setup, checks) => {
  const config = await load(files);
  expect([config.setup, config.checks.map(({ run }) => run)]).toEqual([setup, checks]);
});

test("a config with CRLF, or pasted with no-break spaces, reads like a clean one", async () => {
  const clean = "checks:\n  test: npm test\n";
  const { checks } = await withConfig(clean);
  for (const typed of [clean.replaceAll("\n", "\r\n"), clean.replaceAll(" ", "\u00a0")]) {
    expect((await withConfig(typed)).checks).toEqual(checks);
  }
});

test("a number keeps its spelling where text is meant, and may be quoted where a number is", async () => {
  const { checks, limits } = await withConfig(
    'checks:\n  3.10: { run: tox, env: { PY: 3.10, PIN: 007, N: 2 } }\nlimits: { attempts: "4", usdPerRun: 2.50, tokensPerRun: 5e6 }',
  );
  expect(checks).toMatchObject([{ name: "3.10", env: { PY: "3.10", PIN: "007", N: "2" } }]);
  expect(limits).toMatchObject({ attempts: 4, usdPerRun: 2.5, tokensPerRun: 5_000_000 });
  await expect(withConfig("limits: { attempts: many }")).rejects.toThrow(/expected number/);
});

test.each(["latin1", "utf16le"])("a config that was saved as %s is refused with the line", async (encoding) => {
  const text = new TextDecoder().decode(Buffer.from("checks: { test: pytest -k größe }", encoding));
  await expect(withConfig(text)).rejects.toThrow(/config.yaml:1: not UTF-8/);
});

test("a package.json that cannot be read does not hand the tests over to another check", async () => {
  const { checks } = await load({ "package.json": '{ "scripts": { "test": "x", } }', Makefile: "test:\n" });
  expect(checks).toMatchObject([{ run: "npm test" }]);
});

test("a prompt file reads the same with any line ends, and one that is empty, vast or not UTF-8 is refused", async () => {
  const withPrompt = (text) => load({ ".jidoka/prompts/reviewer.md": text });
  expect((await withPrompt("Judge.\r\nBe brief.\r")).roles.reviewer.prompt).toBe("Judge.\nBe brief.\n");
  await expect(withPrompt(" \n")).rejects.toThrow(/reviewer.md is empty/);
  await expect(withPrompt("x".repeat(300_000))).rejects.toThrow(/reviewer.md: larger than the limit of 256 kB/);
  await expect(withPrompt("J\0u\0d\0")).rejects.toThrow(/reviewer.md:1: not UTF-8/);
});
