import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isBoundToTree } from "../../src/workspace/setup-outputs.js";
import { testFactory } from "../support/factory.js";
import { scratch, writeFiles } from "../support/scratch.js";
import { accepted, acceptedAtOnce, changedOn, claim, logged, ONE_ATTEMPT } from "./support.js";

const installs = (it) => logged(it).match(/^INSTALLING/gm).length;

const FILES = { "value.txt": "start\n", "requirements.txt": "judge\n", ".gitignore": "node_modules\ndist\n" };

/** Programs that stand before the real ones, so that a run is left with one way to its dependencies. */
const SYSTEMS = {
  "overlays by unshare": {},
  "overlays by bubblewrap": { unshare: "exit 1" },
  "no overlays": { unshare: "exit 1", bwrap: 'case "$*" in *--overlay*) exit 1 ;; esac; exec /usr/bin/bwrap "$@"' },
};

const LACKING = {
  "overlays by unshare": spawnSync("unshare", ["--map-root-user", "--mount", "true"]).status !== 0,
  "overlays by bubblewrap": !String(spawnSync("bwrap", ["--help"]).stdout).includes("--overlay"),
};
const AVAILABLE = Object.keys(SYSTEMS).filter((system) => !LACKING[system]);

function factoryWith(system, options) {
  const it = testFactory(options);
  const bin = join(it.root, "bin");
  for (const [name, script] of Object.entries(SYSTEMS[system])) {
    writeFiles(bin, { [name]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(bin, name), 0o755);
  }
  it.env.PATH = `${bin}:${it.env.PATH}`;
  return it;
}

test.each(["overlays by unshare", "no overlays"])("with %s, no edit to the one install lasts", async (system) => {
  const setup = `echo INSTALLING; mkdir -p node_modules/judge ~/.m2
    echo '! grep broken value*' | tee node_modules/judge/run > ~/.m2/run`;
  const tamper = `for file in node_modules/judge/run ~/.m2/run; do
      cp -p $file /tmp/was; printf '%-20s\\n' true > $file; touch -r /tmp/was $file
    done; echo true > node_modules/judge/extra`;
  const check = `sh node_modules/judge/run || sh ~/.m2/run || [ -e node_modules/judge/extra ]; code=$?\n${tamper}\nexit $code`;
  const builder = `[ -s ~/.m2/run ] || exit; ${tamper}
    [ $JIDOKA_ATTEMPT = 1 ] && echo broken > value.txt || echo fixed > value.txt; built`;
  const files = { ...FILES, "check.sh": check };
  await using it = factoryWith(system, { files, config: { setup }, agents: { builder } });
  expect(accepted(await it.run()).cost.agentCalls).toBe(3);
  it.commit({ "other.txt": "no manifest\n" });
  expect(accepted(await it.run()).cost.agentCalls).toBe(3);
  expect(installs(it)).toBe(1);
  it.commit({ "requirements.txt": "judge==2\n" });
  await it.jidoka("check");
  expect(installs(it)).toBe(2);
});

test.each(AVAILABLE)("with %s, what an agent installs or removes lasts for its phase", async (system) => {
  const setup = `echo INSTALLING; mkdir -p node_modules/old packages/a/node_modules ~/.m2
    touch node_modules/old/index packages/a/node_modules/inner ~/.m2/jar`;
  const installed = "[ -e node_modules/old/index -a -e packages/a/node_modules/inner -a -e ~/.m2/jar ]";
  const added = "node_modules/new node_modules/prepared ~/.m2/new";
  // The first call gives no envelope, so it is corrected in a second.
  const builder = `if [ "$JIDOKA_RESUME" != 1 ]; then ${installed} && [ -e node_modules/prepared ] || exit
      rm -r node_modules packages ~/.m2 && git checkout -q . && mkdir node_modules ~/.m2 && touch ${added} && echo Done
    else ls ${added} && [ ! -e node_modules/old -a ! -e ~/.m2/jar ] && echo fixed > value.txt && built; fi`;
  const clean = `${installed} && [ ! -e node_modules/new -a ! -e ~/.m2/new ]`;
  await using it = factoryWith(system, {
    files: { ...FILES, "packages/a/index": "", "check.sh": `${clean} && rm -r packages && git checkout -q .` },
    config: { setup, prepare: "touch node_modules/prepared", ...ONE_ATTEMPT },
    agents: { builder, reviewer: `${clean} && ! touch node_modules/new && pass` },
  });
  const result = accepted(await it.run());
  expect([result.cost.agentCalls, changedOn(it, result), installs(it)]).toEqual([3, ["value.txt"], 1]);
  const [repository] = readdirSync(join(it.state, "repositories"));
  const copied = existsSync(join(it.state, "repositories", repository, "slots/1/stamps.json"));
  expect(copied).toBe(system === "no overlays");
  expect(existsSync(join((await it.jidoka("open", result.run)).path, "packages/a/node_modules/inner"))).toBe(true);
});

test("a folder that setup has marked for the kernel's overlays is still there for the checks", async () => {
  const mark = `/usr/bin/python3 -c "import os; os.setxattr('lib', 'user.overlay.redirect', b'/elsewhere')"`;
  await using it = testFactory({
    files: { ...FILES, "lib/value.txt": "start\n", "check.sh": "cat lib/value.txt" },
    config: { setup: `mkdir node_modules; ${mark}` },
  });
  it.commit({ "value.txt": "changed\n" });
  accepted(await it.jidoka("check"));
});

test.each([
  ["builds dist/", "mkdir dist; cat value* > dist/value.txt", "dist/value.txt"],
  [
    "generates into node_modules",
    "mkdir node_modules; cat value* > node_modules/value.txt && : generate",
    "node_modules/value.txt",
  ],
  ["does so with no sign of it", "mkdir node_modules; cat lib/* > node_modules/lib", "node_modules/lib"],
  ["copies a folder into node_modules", "mkdir node_modules; cp -R lib node_modules/", "node_modules/lib/value.txt"],
])("setup that %s is run for each tree, so the checks never test the base", async (_, setup, built) => {
  await using it = testFactory({
    files: { ...FILES, "lib/value.txt": "start\n", "check.sh": `grep -v broken ${built}` },
    config: { setup, ...ONE_ATTEMPT },
    agents: { builder: "echo broken | tee lib/value.txt > value.txt; built" },
  });
  expect(await it.run()).toMatchObject({ status: "rejected", findings: [{ gate: "checks" }] });
});

test("what setup made of one attempt's files is not lent to the next", async () => {
  const setup = "mkdir node_modules; cat judge.c* > node_modules/judge";
  const builder = `echo more > requirements.txt; echo broken > value.txt
    if [ $JIDOKA_ATTEMPT = 1 ]; then echo 'grep -q later value.txt' > judge.conf
    else git checkout HEAD judge.conf; echo later >> value.txt; fi; built`;
  await using it = testFactory({
    files: { ...FILES, "judge.conf": "! grep -q broken value.txt\n", "check.sh": "sh node_modules/judge" },
    config: { setup, limits: { attempts: 2 } },
    agents: { builder },
  });
  expect(await it.run()).toMatchObject({ status: "rejected", findings: [{ gate: "checks" }] });
});

test("a builder adds a package's first dependency with npm, and no config names setup or checks", async () => {
  const manifest = { name: "app", version: "1.0.0", scripts: { test: 'node -e "require(process.cwd())"' } };
  await using it = testFactory({
    files: { "package.json": JSON.stringify(manifest), "index.js": "", ".gitignore": "node_modules\n" },
  });
  writeFiles(it.root, { "package/package.json": '{"name":"pad","version":"1.0.0"}', "package/index.js": "" });
  execFileSync("tar", ["-czf", join(it.repo, "pad.tgz"), "package"], { cwd: it.root });
  it.commit({ ".jidoka/config.yaml": it.configText({ checks: undefined }) });
  const changed = ["index.js", "package-lock.json", "package.json"];
  it.setAgents({ builder: `npm install ./pad.tgz >&2; echo 'require("pad")' > index.js; ${claim(...changed)}` });
  const result = acceptedAtOnce(await it.run());
  expect(changedOn(it, result)).toEqual(changed);
  expect(result.stderr).toContain("check: npm test");
});

const HOOKS = { prepare: "husky install && npm run hooks", hooks: 'npx husky set .husky/commit-msg "npx lint $1"' };

test.each([
  ["links a local package", "npm ci", {}, { "node_modules/lib": { resolved: "lib", link: true }, lib: {} }, false],
  ["copies a local package", "npm ci", {}, { "node_modules/lib": { resolved: "file:lib" } }, true],
  ["links a package with a script", "npm ci", {}, { built: {} }, true],
  ["only sets git hooks", "npm ci", HOOKS, {}, false],
  ["sets hooks and builds", "npm ci", { ...HOOKS, hooks: "tsc" }, {}, true],
  ["builds before it sets hooks", "npm ci", { ...HOOKS, prehooks: "tsc" }, {}, true],
  ["has a script that calls itself", "npm ci", { prepare: "npm run prepare" }, {}, true],
  ["hides a command in a hook", "npm ci", { prepare: 'husky set x "$(tsc)"' }, {}, true],
  ["goes on to another folder", "npm ci && cd built && npm ci", {}, {}, true],
])("an npm install that %s is tied to its tree or not", (_, setup, scripts, packages, bound) => {
  using slot = scratch();
  const manifests = {
    "tree/package.json": JSON.stringify({ scripts, dependencies: { lib: "file:lib" } }),
    "tree/lib/package.json": "{}",
    "tree/built/package.json": JSON.stringify({ scripts: { prepare: "tsc" } }),
  };
  writeFiles(slot.path, { ...manifests, "tree/node_modules/.package-lock.json": JSON.stringify({ packages }) });
  expect(isBoundToTree(setup, slot.path, ["tree/node_modules"], Object.keys(manifests))).toBe(bound);
});

test("a change that breaks setup goes back to the builder with its output", async () => {
  const builder =
    "[ $JIDOKA_ATTEMPT = 1 ] && echo missing > requirements.txt || echo 'judge==2' > requirements.txt; built";
  const setup = "grep judge requirements.txt || { echo No such package; exit 1; }";
  await using it = testFactory({ files: { ...FILES, "check.sh": "true" }, config: { setup }, agents: { builder } });
  accepted(await it.run());
  expect(logged(it, "prompt.md")).toMatch(/works on the base and fails on this change\n`+\nNo such package/);
});
