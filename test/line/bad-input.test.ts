import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { BIN, testFactory } from "../support/factory.js";

const CONFIG = ".jidoka/config.yaml";

test("bad input exits 2 with one document that gives the cause and the next step, and starts nothing", async () => {
  await using it = testFactory();
  const empty = join(it.root, "empty");
  it.git("init", "-q", empty);
  const cases = [
    { args: ["-C", it.home, "Fix"], cause: /not in a git repository[^]*jidoka demo/ },
    { args: ["-C", empty, "Fix"], cause: /no commit[^]*git commit/ },
    { args: [" \n"], cause: /task is empty[^]*Say what you want/ },
    { args: ["--file", "-"], input: "x".repeat((4 << 20) + 1), cause: /limit of 4 MB[^]*Commit the long material/ },
    { args: ["--base", "nowhere", "Fix"], cause: /"nowhere" names no commit[^]*spelling/ },
    { args: ["--colour", "Fix"], cause: /unknown option[^]*--help/ },
    { args: ["- Fix this"], cause: /Put -- before/ },
    { config: it.configText({ checks: { test: { run: "true", paths: [] } } }), cause: /paths.*would never run/ },
    { config: "checks:\n  test: [", cause: /config\.yaml:\d/ },
    { config: it.configText({ roles: { bilder: {} } }), cause: /unknown role "bilder".*builder/ },
    { config: it.configText({ checks: {} }), cause: /No check was found[^]*Name one/ },
    { config: it.configText({ copy: ["../home"] }), cause: /under copy[^]*take it off/ },
    { config: "providers: { it: { type: codex, bin: /no/such/codex } }", cause: /codex is not a program[^]*Mend/ },
  ];
  for (const { args = ["Fix"], input, config = it.configText(), cause } of cases) {
    it.write({ [CONFIG]: config });
    const { code, json } = await it.start(["run", "--json", ...args], { input }).done;
    expect([code, json]).toEqual([2, { error: { code: expect.any(String), message: expect.stringMatching(cause) } }]);
  }
  expect((await it.jidoka("status", "--all")).runs).toEqual([]);
  expect(it.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
});

test.each([
  ["setup that fails", { setup: "echo no such package; exit 1" }, /Setup .* exited 1:\nno such package/],
  ["a check that cannot start", { checks: { test: "no-such-runner" } }, /cannot start[^]*no-such-runner/],
  ["a check whose folder is missing", { checks: { test: { run: "true", cwd: "api" } } }, /cwd, api, does not exist/],
])("%s on the base exits 2 before any agent is called", async (_, config, reason) => {
  await using it = testFactory({ config });
  expect(await it.run()).toMatchObject({ code: 2, reason: expect.stringMatching(reason), cost: { agentCalls: 0 } });
});

test("a mistyped folder is no list of every run, and a backlog's usage error has a stop", async () => {
  await using it = testFactory({ files: false });
  expect(await it.jidoka("status", "-C", "nowhere")).toMatchObject({ code: 2, error: { code: "bad_usage" } });
  expect(await it.jidoka("backlog", ".", "--colour")).toMatchObject({ code: 2, stop: "malformed_input" });
});

test("a check of a folder that is yet to come is said not to have run, and a branch in the way loses nothing", async () => {
  await using it = testFactory({
    config: { checks: { test: "true", api: { run: "false", cwd: "api", paths: ["api/**"] } } },
  });
  it.git("branch", "jidoka");
  expect(await it.run()).toMatchObject({ code: 2, reason: expect.stringContaining("git branch -m") });
  it.git("branch", "-m", "jidoka", "other");
  const { missing, ...result } = await it.jidoka("resume");
  expect(result).toMatchObject({ status: "accepted", cost: { agentCalls: 2 } });
  expect(missing.join()).toMatch(/paths match no file/);
});

/** The ballast leaves too little room for the run, until it is removed. */
const ON_A_SMALL_DISK = `
  mount -t tmpfs -o size=8m tmpfs "$JIDOKA_HOME" && head -c 5000000 /dev/zero > "$JIDOKA_HOME/ballast" || exit
  "$@" run --json "Fix the value" > ../first.json; echo $?
  rm "$JIDOKA_HOME/ballast"
  "$@" resume --json > ../second.json; echo $?
  "$@" show --json "$(sed -n 's/^  "run": "\\(.*\\)",/\\1/p' ../first.json)"`;

const NEEDS_ROOM = "head -c 4000000 /dev/zero > scratch || exit 1; rm scratch";

test.runIf(process.platform === "linux").each([
  ["an agent", { agents: { builder: `echo fixed > value.txt; ${NEEDS_ROOM}; built` } }],
  ["a check", { files: { "check.sh": `[ -e value.txt ] || exit 0; trap 'rm -f scratch' EXIT; ${NEEDS_ROOM}` } }],
])("a disk that fills under %s stops the run resumably, and spends no attempt", async (_, given) => {
  await using it = testFactory(given);
  mkdirSync(it.state);
  const unshare = [...(process.getuid() === 0 ? [] : ["--map-root-user"]), "--mount", "sh", "-c", ON_A_SMALL_DISK];
  const { stdout, stderr } = await promisify(execFile)("unshare", [...unshare, "sh", process.execPath, BIN], {
    cwd: it.repo,
    env: it.env,
  });
  const [first, second, ...shown] = stdout.split("\n");
  expect([first, second], stderr).toEqual(["75", "0"]);
  expect(stderr).toContain("The disk is full");
  expect(JSON.stringify(JSON.parse(shown.join("")).phases)).not.toContain("attempt 2");
});
