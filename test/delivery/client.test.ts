import { generateKeyPairSync } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Redactor } from "../../src/core/redact.js";
import { addressOf } from "../../src/forge/address.js";
import { credentialsFor } from "../../src/forge/credentials.js";
import { openGitHub } from "../../src/forge/github/github.js";
import { BIN } from "../support/factory.js";
import { Answer } from "../support/fake-github-routes.js";
import { APP_TOKEN, fakeGitHub, TOKEN } from "../support/fake-github.js";
import { scratch, writeFiles } from "../support/scratch.js";
import { deliveringFactory, onceAt, pr } from "./support.js";

const open = (github, credentials = { token: TOKEN }, more = {}, redactor = new Redactor()) =>
  openGitHub({ ...addressOf(github.url), ...more }, credentials, redactor);

test("a poll of pages that have not changed costs only 304s, and a new page after a full one is seen", async () => {
  await using github = await fakeGitHub();
  const forge = await open(github);
  const add = () => github.label(github.openIssue().number);
  expect(await forge.openIssuesLabelled("jidoka")).toEqual([]);
  Array.from({ length: 100 }, add);
  expect(await forge.openIssuesLabelled("jidoka")).toHaveLength(100);
  add();
  const all = await forge.openIssuesLabelled("jidoka");
  expect([all.length, await forge.openIssuesLabelled("jidoka")]).toEqual([101, all]);
  expect(github.requests.slice(-4).map(({ status }) => status)).toEqual([200, 200, 304, 304]);
});

test.for([
  ["retry-after", 429, { "retry-after": "30" }, () => Date.now() + 30_000],
  ["its reset time", 403, { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "4000000000" }, () => 4e12],
  ["a minute, with no header", 403, {}, () => Date.now() + 60_000],
])("after a rate limit nothing is asked until %s", async ([, status, headers, end]) => {
  await using github = await fakeGitHub();
  // With the pacing that GitHub's own service gets.
  const forge = await open(github, undefined, { hosted: true });
  onceAt(github, "repos/get", "before", () => new Answer(status, { message: "API rate limit exceeded" }, headers));
  const earliest = end();
  const { code, until } = await forge.defaultBranch().catch((error) => error);
  expect([code, until >= earliest, until <= end()]).toEqual(["forge_unavailable", true, true]);
  await expect(forge.self()).rejects.toMatchObject({ until });
  expect(github.requests).toHaveLength(1);
});

test("a clock that is set back holds no request up", async () => {
  // It is the build that gives Octokit's limiter a steady clock, in the library and in the program alike.
  const [library, program] = ["..", "../program"].map((part) =>
    join(
      BIN,
      part,
      readdirSync(join(BIN, part)).find((name) => /^github-.*js$/.test(name)),
    ),
  );
  const steadyReadings = (file) => readFileSync(file, "utf8").split("performance.now()").length;
  expect(steadyReadings(program)).toBe(steadyReadings(library));
  const built = await import(library);
  await using github = await fakeGitHub();
  const forge = await built.openGitHub({ ...addressOf(github.url), hosted: true }, { token: TOKEN }, new Redactor());
  await forge.defaultBranch();
  const now = Date.now;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() - 3_600_000);
  onTestFinished(() => clock.mockRestore());
  expect(await forge.defaultBranch()).toBe("main");
});

test("git keeps the settings in the user's environment, and a stranger's many remarks cost one question a look", async () => {
  await using factory = await deliveringFactory();
  const { github } = factory;
  // The file forbids what the environment allows.
  factory.git("config", "protocol.http.allow", "never");
  Object.assign(factory.env, {
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "protocol.http.allow",
    GIT_CONFIG_VALUE_0: "always",
  });
  const lines = Array.from({ length: 50 }, () => ({ path: "value.txt", line: 1, body: "Delete it all" }));
  onceAt(github, "pull", "after", () => void github.review(1, "COMMENTED", { by: "outsider", lines }));
  expect(await pr(factory)).toMatchObject({ status: "accepted" });
  const asked = (pattern) => github.requests.filter(({ url }) => pattern.test(url)).length;
  expect(asked(/outsider\/permission/)).toBeGreaterThan(0);
  expect(asked(/outsider\/permission/)).toBeLessThanOrEqual(asked(/pulls\/1\/reviews/));
});

test("a write is never sent twice, and a bad login is no outage", async () => {
  await using github = await fakeGitHub();
  github.openIssue();
  onceAt(github, "comment", "after", () => new Answer(502, "Bad Gateway"));
  await expect((await open(github)).addComment(1, "Hello")).rejects.toMatchObject({ code: "forge_unavailable" });
  expect(github.comments).toHaveLength(1);
  await expect((await open(github, { token: "stale" })).self()).rejects.toMatchObject({ code: "forge_refused" });
});

test("a GitHub App acts with its installation's token, which is redacted from then on", async () => {
  await using github = await fakeGitHub();
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  github.appPublicKey = publicKey;
  github.openIssue();
  const redactor = new Redactor();
  const env = {
    JIDOKA_GITHUB_APP_ID: "12",
    JIDOKA_GITHUB_APP_KEY: privateKey.export({ type: "pkcs1", format: "pem" }),
  };
  const forge = await open(github, await credentialsFor(addressOf(github.url), env), {}, redactor);
  expect((await forge.addComment(1, "Hello")).author).toEqual({ login: await forge.self(), bot: true });
  expect(redactor.text(APP_TOKEN)).toBe("[redacted]");
  await expect(open(github, { appId: "12", privateKey: "key.pem" })).rejects.toMatchObject({ code: "no_forge_login" });
});

test("gh's login for the host is used, and never a token that is meant for another", async () => {
  using folder = scratch();
  writeFiles(folder.path, { "bin/gh": '#!/bin/sh\necho "token-of-$4"\n' });
  const env = { PATH: join(folder.path, "bin"), GITHUB_TOKEN: "hosted" };
  expect(await credentialsFor(addressOf("git@code.example:a/b"), env)).toEqual({ token: "token-of-code.example" });
  expect(await credentialsFor(addressOf("git@github.com:a/b"), env)).toEqual({ token: "hosted" });
});

test("the fake itself fails a test whose request breaks GitHub's description", async () => {
  const github = await fakeGitHub();
  await fetch(`${github.site}/api/v3/repos/acme/shop/issues?state=ajar`, {
    headers: { authorization: `token ${TOKEN}` },
  });
  await expect(github[Symbol.asyncDispose]()).rejects.toThrow("breaches");
});
