import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { BIN, testFactory, until } from "./factory.js";
import { psql, testDatabase } from "./postgres.js";
import { writeFiles } from "./scratch.js";

/** Hides each folder named before `--` under an empty one, then runs the rest. */
const HIDE = 'while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@"';

/**
 * A `testFactory` on a shared database, with machines beside it. Each machine has its own processes and home, and
 * sees neither the checkout nor any other home.
 */
export const testFleet = ({ url = testDatabase(), ...options } = {}) =>
  withMachines(testFactory({ ...options, env: { ...options.env, JIDOKA_DATABASE_URL: url } }), url);

export function withMachines(factory, url) {
  const machines = new Set();
  const leave = factory[Symbol.asyncDispose];
  mkdirSync(factory.state, { recursive: true });

  /** `config` is the machine's own user config. `within` goes before the command, to enter a network namespace. */
  function machine(name, args, { config = {}, env = {}, within = [] } = {}) {
    const home = join(factory.root, "machines", name);
    writeFiles(home, {
      ".config/jidoka/config.yaml": stringify({ ...config, serve: { keepAwake: false, ...config.serve } }),
    });
    const others = [...new Set([...machines].map((other) => other.home))].filter((other) => other !== home);
    const apart = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"];
    const hiding = ["sh", "-c", HIDE, "sh", factory.repo, factory.home, factory.state, ...others, "--"];
    const [program, ...rest] = [...within, ...apart, ...hiding, process.execPath, BIN, ...args];
    const child = spawn(program, rest, {
      cwd: home,
      env: { ...factory.env, HOME: home, JIDOKA_HOME: join(home, "state"), ...env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const seen = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"])
      child[stream].setEncoding("utf8").on("data", (text) => (seen[stream] += text));
    const pid = () => Number(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8"));
    const started = {
      name,
      home,
      seen,
      child,
      pid,
      done: once(child, "close").then(([code]) => ({ code, ...seen })),
      /** To jidoka alone. SIGKILL takes the whole machine with it. */
      signal: (signal) => (signal === "SIGKILL" ? child.kill(signal) : process.kill(pid(), signal)),
    };
    machines.add(started);
    return started;
  }

  const fleet = Object.assign(factory, {
    url,
    machine,
    sql: (statement) => psql(url, statement),
    /** Starts a runner, and waits until it has joined. The same name is the same home. */
    async runner(name, { args = [], ...more } = {}) {
      const runner = machine(name, ["runner", "--name", name, ...args], more);
      await until(() => {
        if (runner.child.exitCode !== null) throw new Error(runner.seen.stderr);
        return runner.seen.stderr.includes("at once from");
      });
      return runner;
    },
    detach: (...args) => factory.jidoka("run", "--detach", ...(args.length > 0 ? args : ["Fix the value"])),
    /** Waits until a run is neither queued, running nor interrupted, and shows it. */
    async ended(run) {
      const moving = `select count(*) from runs where id = '${run}' and status in ('queued', 'running', 'interrupted')`;
      await until(() => fleet.sql(moving) === "0", 90_000, 200).catch((cause) => {
        throw new Error([...machines].map(({ name, seen }) => `${name}:\n${seen.stderr}`).join("\n"), { cause });
      });
      return factory.jidoka("show", run);
    },
    async [Symbol.asyncDispose]() {
      for (const each of machines) each.signal("SIGKILL");
      await Promise.all([...machines].map(({ done }) => done));
      await leave();
    },
  });
  return fleet;
}
