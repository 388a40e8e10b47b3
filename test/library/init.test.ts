import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseConfigFile } from "../../src/config/parse.js";
import { repositoryFile } from "../../src/config/schema.js";
import { suggestCommands } from "../../src/config/suggest.js";
import { configTemplate } from "../../src/config/template.js";
import { testFactory } from "../support/factory.js";

const CONFIG = ".jidoka/config.yaml";

const PROJECT = {
  "package.json": JSON.stringify({
    scripts: { test: "vitest", lint: "eslint .", format: "prettier --write ." },
    devDependencies: { vitest: "4" },
    "lint-staged": { "*.js": ["eslint --fix", "git add"] },
  }),
  "package-lock.json": "{}",
  ".husky/pre-commit":
    '#!/bin/sh\r\n. "$(dirname "$0")/_/husky.sh"\r\nnpx lint-staged\r\nnpm test\r\nnpx tsc # a: b\r\n',
  ".pre-commit-config.yaml": "repos: []\n",
};

const templateFor = async (files) => configTemplate(await suggestCommands(async (path) => files[path]));
const configIn = (text) => parseConfigFile(CONFIG, text, repositoryFile).value;

test("hooks, linters and formatters are offered, and each offer works once its # is removed", async () => {
  const lines = (await templateFor(PROJECT)).split("\n");
  expect(configIn(lines.join("\n"))).toEqual({ setup: "npm ci", checks: { test: { run: "npm test" } } });
  const taken = lines.flatMap((line, at) =>
    line.includes("# from") ? configIn(lines.with(at, line.replace("# ", "")).join("\n")) : [],
  );
  expect(taken.flatMap(({ fix }) => fix ?? [])).toEqual([
    "npm run format",
    "npx --no-install eslint --fix .",
    "pre-commit run --all-files",
  ]);
  expect(taken.flatMap(({ checks }) => Object.values(checks).slice(1))).toEqual(
    ["npm run lint", "npx tsc # a: b", "pre-commit run --all-files"].map((run) => ({ run })),
  );
});

test("every commented example is a valid setting", async () => {
  const text = (await templateFor({})).replace(/^( *)# (?=(?!yaml-)[a-z]+:| {2})/gm, "$1");
  expect(Object.keys(configIn(text)).sort().join(" ")).toBe(
    "checks copy defaults fix limits prepare protect roles setup",
  );
});

test("init keeps what exists unless forced, and --check reports drift without changing anything", async () => {
  await using factory = testFactory({ files: PROJECT, config: false });
  const read = (path) => readFileSync(join(factory.repo, path), "utf8");
  expect((await factory.jidoka("init", "--check")).code).toBe(1);
  expect(factory.git("status", "-s", "--ignored")).toBe("");

  await factory.jidoka("init");
  const written = read(CONFIG);
  const fits = new Ajv({ strict: false, logger: false }).compile(JSON.parse(read(".jidoka/config.schema.json")));
  expect([parse(written), parse(await templateFor({})), { chekcs: {} }].map((each) => fits(each))).toEqual([
    true,
    true,
    false,
  ]);
  expect(read(".claude/skills/jidoka/SKILL.md")).toMatch(/^---\nname: jidoka\n/);
  expect(factory.git("status", "-s", "-uall")).not.toContain("node_modules");
  expect(await factory.jidoka("init", "--check")).toMatchObject({ code: 0, drift: [] });

  factory.write({ [CONFIG]: `${written}# mine\n`, "go.mod": "module x\n" });
  rmSync(join(factory.repo, ".agents/skills/jidoka/run.md"));
  const { drift } = await factory.jidoka("init", "--check");
  expect(drift.join("\n")).toMatch(/"go test \.\/\.\.\."[^]*run\.md is missing/);
  await factory.jidoka("init");
  expect(read(CONFIG)).toContain("# mine");
  await factory.jidoka("init", "--force");
  expect(read(CONFIG)).toContain("go: go test");
  factory.write({ [CONFIG]: read(CONFIG).replace("go test", "go test -race") });
  expect((await factory.jidoka("init", "--check")).drift).toEqual([]);
});

test("an ejected prompt is the one that is sent, and an edited copy is not replaced", async () => {
  await using factory = testFactory();
  const { path } = await factory.jidoka("eject", "builder");
  factory.write({ [path]: "Build with care." });
  expect((await factory.run("--rehearse", "-w", "build", "x")).phases[0].prompt).toMatch(/^Build with care\./);
  expect(await factory.jidoka("eject", "builder")).toMatchObject({ code: 2, error: { code: "file_exists" } });
  expect((await factory.jidoka("eject", "../sdlc")).error.message).toContain('Did you mean "sdlc"');
});
