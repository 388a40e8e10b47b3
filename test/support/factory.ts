import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, vi } from "vitest";
import { stringify } from "yaml";
import { testDatabase } from "./postgres.js";
import { scratch, writeFiles } from "./scratch.js";

export const BIN = fileURLToPath(new URL("../../dist/bin.js", import.meta.url));
/** Shared, so that the program is not compiled afresh for every test. */
const CACHE = join(dirname(BIN), "../node_modules/.cache/tests");

/** The start of every scripted agent: `$prompt` is its input, and `say FIELDS` answers with success. */
const PRELUDE = `#!/bin/sh
prompt=$(cat)
say() { printf '{"status":"success","summary":"%s"%s}\\n' "\${summary:-done}" "\${1:+,$1}"; }
built() {
  files=$({ git diff --name-only HEAD; git ls-files -o --exclude-standard; } | sort -u | sed 's/.*/"&"/' | paste -sd,)
  say "\\"changedFiles\\":[$files]\${1:+,$1}"
}
pass() { say '"verdict":"pass","scores":{"task":5,"tests":5,"scope":5},"findings":[]'; }
fail() { say '"verdict":"fail","scores":{"task":2,"tests":5,"scope":5},"findings":[{"blocking":true,"message":"'"$1"'"}]'; }
`;

const ROLES = { builder: "echo fixed > value.txt; built", reviewer: "pass", sceptic: `say '"refuted":false'` };

/** A `command` agent from one shell snippet a role. */
export function agentScript(roles = {}) {
  const cases = Object.entries({ ...ROLES, ...roles }).map(([role, body]) => `${role})\n${body}\n;;`);
  return `${PRELUDE}case $JIDOKA_ROLE in\n${cases.join("\n")}\n*) say ;;\nesac\n`;
}

/** The check passes unless value.txt says "broken". */
const FILES = { "value.txt": "start\n", "check.sh": "! grep broken value.txt\n" };

/** Live processes that carry the mark in their environment or arguments. */
function processesMarked(mark) {
  const holds = (pid, file) => readFileSync(`/proc/${pid}/${file}`, "latin1").includes(mark);
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        return holds(pid, "cmdline") || holds(pid, "environ")
          ? [`${pid} ${readFileSync(`/proc/${pid}/cmdline`, "latin1")}`]
          : [];
      } catch {
        return [];
      }
    });
}

export const until = (condition, timeout = 90_000, interval = 25) => vi.waitUntil(condition, { timeout, interval });

/**
 * A repository, a user's home and a jidoka home of their own, driven through the built CLI. Disposal fails on a leak.
 * `files` is the first commit, `agents` the scripted roles, and `config` is merged over a config that uses both
 * (false for no config). `path` goes before the system's PATH. `engine` is "postgres" for a ledger there.
 */
export function testFactory({
  files = FILES,
  agents = {},
  config = {},
  env: more = {},
  path = [],
  branch = "main",
  engine = process.env.JIDOKA_TEST_ENGINE,
} = {}) {
  const folder = scratch();
  const [repo, home, state] = ["repo", "home", "state"].map((name) => join(folder.path, name));
  const agent = join(folder.path, "agent/agent.sh");
  const PATH = [...path, dirname(process.execPath), "/usr/bin", "/bin"].join(":");
  const env = {
    PATH,
    HOME: home,
    JIDOKA_HOME: state,
    ...(engine === "postgres" && { JIDOKA_DATABASE_URL: more.JIDOKA_DATABASE_URL ?? testDatabase() }),
    GIT_CONFIG_NOSYSTEM: "1",
    LANG: "C.UTF-8",
    XDG_CACHE_HOME: CACHE,
    ...more,
  };
  const git = (...args) =>
    execFileSync("git", args, { cwd: repo, env, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 }).trimEnd();
  const children = new Set();

  const start = (args, options = {}) => {
    const child = spawn(options.node ?? process.execPath, [BIN, ...args], {
      cwd: options.cwd ?? repo,
      env: { ...env, ...options.env },
    });
    children.add(child);
    const seen = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (seen[name] += text));
    child.stdin.on("error", () => {}).end(options.input ?? "");
    const done = new Promise((resolve) =>
      child.on("close", (code, signal) => {
        children.delete(child);
        resolve({
          code,
          signal,
          ...seen,
          json: args.includes("--json") && seen.stdout ? JSON.parse(seen.stdout) : undefined,
        });
      }),
    );
    return { child, done, seen };
  };

  const factory = {
    root: folder.path,
    repo,
    home,
    state,
    env,
    git,
    start,
    write: (written) => writeFiles(repo, written),
    /** Writes files (null removes one), commits everything, and gives the commit. */
    commit(changed = {}, message = "Change") {
      const removed = Object.keys(changed).filter((name) => changed[name] === null);
      if (removed.length > 0) git("rm", "-rq", "--", ...removed);
      writeFiles(repo, Object.fromEntries(Object.entries(changed).filter(([, text]) => text !== null)));
      git("add", "-A");
      git("commit", "-q", "--allow-empty", "-m", message);
      return git("rev-parse", "HEAD");
    },
    setAgents: (roles) => writeFiles(dirname(agent), { "agent.sh": agentScript(roles) }),
    /** The text of a config that uses the scripted agent. */
    configText: (given = {}) =>
      stringify({
        checks: { test: "sh check.sh" },
        providers: { script: { type: "command", argv: ["sh", agent] } },
        ...given,
      }),
    /** Runs a command to its end: `{ code, stdout, stderr }`. */
    text: (...args) => start(args).done,
    /** Runs a command with --json: its document, with `code` and `stderr` beside its fields. */
    async jidoka(command, ...args) {
      const { code, json, stderr } = await start([command, "--json", ...args]).done;
      return { ...json, code, stderr };
    },
    run: (...args) => factory.jidoka("run", ...(args.length > 0 ? args : ["Fix the value"])),
    /** The files of one name in each phase of a run, such as "prompt.md" or "agent.log", by phase key. */
    async phaseFiles(run, name) {
      const { logs } = await factory.jidoka("logs", run);
      const read = ({ folder: at }) => {
        try {
          return readFileSync(join(at, name), "utf8");
        } catch {
          return undefined;
        }
      };
      return Object.fromEntries(logs.map((each) => [each.phase, read(each)]).filter(([, text]) => text !== undefined));
    },
    prompts: (run) => factory.phaseFiles(run, "prompt.md"),
    processes: () => processesMarked(folder.path),
    async [Symbol.asyncDispose]() {
      for (const child of children) child.kill("SIGKILL");
      await until(() => factory.processes().length === 0, 15_000).catch(() => {});
      const left = factory.processes();
      folder[Symbol.dispose]();
      expect(left, "processes left behind").toEqual([]);
    },
  };

  writeFiles(home, { ".gitconfig": "[user]\nname = Test User\nemail = user@example.invalid\n" });
  mkdirSync(repo);
  factory.setAgents(agents);
  git("init", "-q", "-b", branch);
  if (files)
    factory.commit({ ...(config && { ".jidoka/config.yaml": factory.configText(config) }), ...files }, "Start");
  return factory;
}
