import { randomBytes } from "node:crypto";
import { chmodSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deliveringFleet, elsewhere } from "../fleet/support.js";
import { agentScript } from "../support/factory.js";
import { testFleet } from "../support/fleet.js";
import { writeFiles } from "../support/scratch.js";

const bytesStored = (fleet) => Number(fleet.sql("select coalesce(sum(length(bytes)), 0) from pack_parts"));

async function resumedElsewhere(fleet, name = "runner") {
  const result = await elsewhere(fleet, name, "resume", (await fleet.detach()).run);
  expect(result, result.stderr).toMatchObject({ status: "accepted" });
  return result;
}

test.each(["relative", "absolute"])(
  "a provider's script in the repository is found, and protected, by its %s path",
  async (kind) => {
    await using fleet = testFleet();
    const script = join(kind === "absolute" ? fleet.repo : "", "tools/agent.sh");
    fleet.commit({
      "tools/agent.sh": agentScript({ builder: "echo '# mine' >> tools/agent.sh; built" }),
      ".jidoka/config.yaml": fleet.configText({ providers: { script: { type: "command", argv: ["sh", script] } } }),
    });
    const result = await elsewhere(fleet, "runner", "resume", (await fleet.detach()).run);
    expect(result, result.stderr).toMatchObject({ findings: [{ gate: "protected", path: "tools/agent.sh" }] });
  },
);

test("a CLI's wrapper and its extension come from the base", async () => {
  const claude = `#!/bin/sh
while [ $# -gt 0 ] && [ "$1" != --plugin-dir ]; do shift; done
echo "plugin says $(cat "$2/word") and $(cat "$(dirname "$0")/beside")" >&2; exit 1`;
  await using fleet = testFleet({ env: { ANTHROPIC_API_KEY: "dummy-key-for-a-script" } });
  const config = {
    providers: { own: { type: "claude", bin: "tools/claude" } },
    roles: { builder: { extensions: ["plugin"] } },
  };
  fleet.write({ "tools/claude": claude, "tools/beside": "there", "plugin/word": "hello" });
  chmodSync(join(fleet.repo, "tools/claude"), 0o755);
  fleet.commit({ ".jidoka/config.yaml": fleet.configText(config) });
  const result = await elsewhere(fleet, "runner", "resume", (await fleet.detach()).run);
  expect(JSON.stringify(result.findings)).toContain("plugin says hello and there");
});

test("Git LFS content that a runner's agent makes reaches the checkout", async () => {
  const builder = "echo fixed > value.txt; seq 1500000 > numbers.bin; built";
  await using fleet = testFleet({ agents: { builder } });
  fleet.commit({ ".gitattributes": "*.bin filter=lfs -text\n" });
  const filter = '[filter "lfs"]\nclean = git-lfs clean -- %f\nsmudge = git-lfs smudge -- %f\nrequired = true\n';
  writeFiles(fleet.root, { "machines/runner/.gitconfig": `[user]\nname = A\nemail = a@example.test\n${filter}` });
  fleet.git("lfs", "install", "--local");
  const { branch, run } = await resumedElsewhere(fleet);
  await fleet.jidoka("show", run);
  expect(fleet.git("show", `${branch}:numbers.bin`)).toContain("oid sha256:");
  fleet.git("checkout", "-q", branch);
  const numbers = readFileSync(join(fleet.repo, "numbers.bin"), "utf8").split("\n");
  expect(numbers.findIndex((line, index) => line !== `${index + 1}`)).toBe(1_500_000);
});

test("copy files come from the runner's owner, and never through the database", async () => {
  const secret = "made-up-secret-of-the-shop";
  await using fleet = await deliveringFleet({
    files: { ".gitignore": ".env\n" },
    config: { copy: [".env"], checks: { test: "grep runner .env" } },
  });
  fleet.write({ ".env": `API_KEY=${secret}-checkout\n` });
  const { run } = await fleet.detach();
  const folder = join(fleet.root, "machines/one/.config/jidoka/copy", new URL(fleet.github.url).host, "acme/shop");
  expect(await elsewhere(fleet, "one", "resume", run)).toMatchObject({
    status: "blocked",
    reason: expect.stringContaining(`${folder} has no such file`),
  });
  writeFiles(folder, { ".env": `API_KEY=${secret}-runner\n` });
  expect(await elsewhere(fleet, "one", "resume", run)).toMatchObject({ status: "accepted" });
  expect((await fleet.text("logs", run)).stdout).not.toContain(secret);
});

test("a submodule is fetched from where the base says", async () => {
  await using fleet = testFleet({ config: { checks: { test: "grep inner library/file" } } });
  const library = join(fleet.root, "library");
  writeFiles(library, { file: "inner\n" });
  for (const args of [
    ["init", "-q"],
    ["add", "-A"],
    ["commit", "-qm", "Start"],
  ])
    fleet.git("-C", library, ...args);
  fleet.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "library");
  fleet.commit();
  const { run } = await fleet.detach();
  expect((await elsewhere(fleet, "one", "resume", run)).reason).toContain("URL in .gitmodules");
  writeFiles(fleet.root, { "machines/one/.gitconfig": '[protocol "file"]\nallow = always\n' });
  expect(await elsewhere(fleet, "one", "resume", run)).toMatchObject({ status: "accepted" });
});

test("what the origin has is fetched from there, and only unpushed commits go through the database", async () => {
  await using fleet = await deliveringFleet({ files: { "large.bin": randomBytes(1 << 20) } });
  fleet.commit({ "unpushed.txt": "mine\n" });
  const { branch } = await resumedElsewhere(fleet);
  expect(bytesStored(fleet)).toBeLessThan(20_000);
  await fleet.jidoka("status");
  expect(fleet.git("show", `${branch}:unpushed.txt`)).toBe("mine");
});

test.each(["main", "side"])("a shallow checkout of %s gives a runner a whole history", async (branch) => {
  await using fleet = await deliveringFleet({ files: { "large.bin": randomBytes(1 << 20) } });
  const { bare, url } = fleet.github;
  fleet.git("switch", "-qC", branch);
  for (const text of ["one", "two"]) fleet.commit({ "pushed.txt": text });
  fleet.git("push", "-q", bare, branch);
  rmSync(join(fleet.repo, ".git"), { recursive: true });
  fleet.git("init", "-q", "-b", "local");
  fleet.git("fetch", "-q", "--depth", "1", `file://${bare}`, `${branch}:refs/remotes/origin/${branch}`);
  fleet.git("reset", "-q", `origin/${branch}`);
  fleet.git("remote", "add", "origin", url);
  fleet.commit({ "unpushed.txt": "mine\n" });
  const result = await resumedElsewhere(fleet);
  const clone = join(fleet.root, "machines/runner/state/clones", fleet.sql("select id from repositories"));
  expect(fleet.git("-C", clone, "rev-list", "--count", result.commit)).toBe("5");
  expect(bytesStored(fleet)).toBeLessThan(20_000);
  await fleet.jidoka("status");
  expect(fleet.git("show", `${result.branch}:value.txt`)).toBe("fixed");
  expect(fleet.git("fsck", "--no-dangling")).toBe("");
});
