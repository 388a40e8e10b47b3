import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testBacklog } from "../backlog/support.js";
import { accepted, logged } from "../line/support.js";
import { queueFactory } from "../queue/support.js";
import { testFactory } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";
import { openBrowser, startServer } from "../web/support.js";

test.each([
  [[], false],
  [["--no-sandbox-adapters"], true],
])("with the flags %j, whether a checker lets a builder's code out of the sandbox is %s", async (flags, escapes) => {
  await using night = testBacklog({ 1: {} });
  const mark = join(night.home, "escaped");
  night.setAgents({ builder: `echo 'touch ${mark}' > mine.sh; built` });
  const checker = `#!/bin/sh\nsh "$JIDOKA_WORKSPACE/mine.sh"; echo '{"allPassed":true}' > "$4"\n`;
  writeFiles(night.root, { "tools/checker": checker });
  const { stop, issues } = await night.backlog("--checker", join(night.root, "tools/checker"), ...flags);
  expect([stop, existsSync(mark)]).toEqual(["all_done", escapes]);
  const { receipt } = await night.jidoka("verify", issues[0].result.branch);
  expect(receipt.missing.includes("Adapters ran outside the sandbox")).toBe(escapes);
});

test("a large file's content goes to the remote with its pointer", async () => {
  await using it = testFactory({ agents: { builder: "echo large > new.bin; built" } });
  const remote = join(it.root, "remote.git");
  it.git("lfs", "install", "--local");
  it.commit({ ".gitattributes": "*.bin filter=lfs -text\n" });
  it.git("init", "-q", "--bare", "-b", "main", remote);
  it.git("remote", "add", "origin", `file://${remote}`);
  it.git("push", "-q", "origin", "main");
  const { run } = accepted(await it.run());
  expect(await it.jidoka("land", run, "--into", "origin/main")).toMatchObject({ code: 0 });
  const [, oid] = /sha256:(\w+)/.exec(it.git("-C", remote, "show", "main:new.bin"));
  expect(readFileSync(join(remote, "lfs/objects", oid.slice(0, 2), oid.slice(2, 4), oid), "utf8")).toBe("large\n");
});

test("the morning page shows the change that is held, and not the search that found it", async () => {
  await using it = queueFactory();
  const changes = [await it.change("touch left"), await it.change("touch other"), await it.change("touch right")];
  const landing = await it.land(changes);
  expect(landing.states).toEqual(["landed", "landed", "held"]);
  expect((await it.jidoka("status")).runs.filter(({ status }) => status === "rejected").length).toBeGreaterThan(1);
  expect((await it.jidoka("report")).failed.map(({ run }) => run)).toEqual([landing.changes[2].trial]);
});

test("an opened worktree's virtualenv runs that worktree's code, and no link in it is written through", async () => {
  await using it = testFactory({ agents: { builder: "echo 'def main(): print(2)' > src/mine.py; built" } });
  writeFiles(it.home, { "notes/tool": "/workspace/kept\n" });
  const pip = ".venv/bin/pip install --no-index --find-links /usr/share/python-wheels";
  const links = `ln -s ${it.home}/notes/tool .venv/bin/tool && mkdir env && touch env/pyvenv.cfg && ln -s ${it.home}/notes env/bin`;
  it.commit({
    ".gitignore": ".venv\nenv\n*.egg-info\n__pycache__\n",
    "pyproject.toml": '[project]\nname = "mine"\nversion = "1"\nscripts = { mine = "mine:main" }\n',
    "src/mine.py": "def main(): print(1)\n",
    ".jidoka/config.yaml": it.configText({ setup: `/usr/bin/python3 -m venv .venv && ${pip} -e . && ${links}` }),
  });
  const { run } = accepted(await it.run());
  rmSync(join(it.state, "repositories", readdirSync(join(it.state, "repositories"))[0], "dependencies"), {
    recursive: true,
  });
  const { path, stderr } = await it.jidoka("open", run);
  expect(stderr).toContain("$ /usr/bin/python3 -m venv");
  expect(execFileSync(join(path, ".venv/bin/mine"), { env: it.env, encoding: "utf8" })).toBe("2\n");
  expect(readFileSync(join(it.home, "notes/tool"), "utf8")).toBe("/workspace/kept\n");
});

test("what a setup script installs is kept until something beside the files that it read changes", async () => {
  await using it = testFactory({
    files: {
      "install.sh": "echo INSTALLING; mkdir node_modules; cat lib/* > node_modules/lib",
      "lib/a": "",
      "app/b": "",
      "check.sh": "! grep broken node_modules/lib",
      ".gitignore": "node_modules\n",
    },
    config: { setup: "sh install.sh" },
  });
  const after = async (files) => {
    it.commit(files);
    const { status } = await it.jidoka("check", "--base", "main~1");
    return [status, logged(it).split(/^INSTALLING/m).length - 1];
  };
  await it.jidoka("doctor");
  expect(await after({ "value.txt": "one" })).toEqual(["accepted", 0]);
  expect(await after({ "app/b": "two" })).toEqual(["accepted", 0]);
  expect(await after({ "lib/new": "broken" })).toEqual(["rejected", 1]);
});

test("a Go check compiles only what has changed, and still sees the change", async () => {
  const files = {
    "go.mod": "module example.test/m\n\ngo 1.19\n",
    "still/still.go": "package still\n\nconst N = 1\n",
    "m.go": 'package m\n\nimport "example.test/m/still"\n\nconst N = still.N\n',
    "m_test.go": 'package m\n\nimport "testing"\n\nfunc TestN(t *testing.T) { if N != 1 { t.Fatal() } }\n',
  };
  await using it = testFactory({ files, config: { checks: { test: "go test -x ./..." } } });
  await it.jidoka("doctor");
  it.commit({ "m.go": files["m.go"].replace("= still.N", "= still.N + 1") });
  expect(await it.jidoka("check")).toMatchObject({ status: "rejected", findings: [{ test: "TestN" }] });
  const compiled = logged(it, "/test.log").match(/(?<=\/compile .* -p )\S+/g);
  expect(compiled).toContain("example.test/m");
  expect(compiled).not.toContain("example.test/m/still");
});

test("a run's page folds a long list of findings", async () => {
  await using it = testFactory();
  it.commit(Object.fromEntries([1, 2, 3, 4, 5, 6].map((n) => [`.jidoka/note-${n}.txt`, "protected\n"])));
  const { run } = await it.jidoka("check");
  const { link, url } = await startServer(it);
  await using browser = await openBrowser();
  await browser.page.goto(link);
  await browser.page.goto(new URL(`/runs/${run}`, url).href);
  const outcome = browser.page.getByLabel("Outcome");
  await outcome.getByText("2 more", { exact: true }).waitFor();
  expect(await outcome.locator(".finding:visible").count()).toBe(4);
  await outcome.getByText("2 more", { exact: true }).click();
  expect(await outcome.locator(".finding:visible").count()).toBe(6);
});
