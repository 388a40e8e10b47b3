import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scratch } from "./scratch.js";

export const PASSWORD = "dummy-database-password";

export function program(name) {
  const debian = "/usr/lib/postgresql";
  return existsSync(debian) ? join(debian, readdirSync(debian).sort((a, b) => b - a)[0], "bin", name) : name;
}

/** Postgres refuses to run as root. In a user namespace root's own files belong to whoever it pretends to be. */
const command = (name, ...args) =>
  process.getuid() === 0
    ? ["unshare", ["--map-user=65534", "--map-group=65534", program(name), ...args]]
    : [program(name), args];

/**
 * A Postgres server of its own, on a socket in a scratch folder. `settings` go to the server: it listens on no
 * port and does not flush unless they say so.
 */
export async function startPostgres(settings = {}) {
  const folder = scratch();
  const [data, passwordFile] = [join(folder.path, "data"), join(folder.path, "password")];
  const env = { PATH: process.env.PATH, LANG: "C.UTF-8", PGHOST: folder.path, PGUSER: "jidoka", PGPASSWORD: PASSWORD };
  if (settings.port) env.PGPORT = String(settings.port);
  writeFileSync(passwordFile, PASSWORD);
  const options = ["-D", data, "-U", "jidoka", "-A", "scram-sha-256", "--pwfile", passwordFile, "--no-sync"];
  execFileSync(...command("initdb", ...options), { env, stdio: "pipe" });
  writeFileSync(join(data, "pg_hba.conf"), "local all all scram-sha-256\nhost all all all scram-sha-256\n");
  const all = { listen_addresses: "", unix_socket_directories: folder.path, fsync: "off", ...settings };
  const flags = Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  let server;
  const postgres = {
    env,
    async start() {
      server = spawn(...command("postgres", "-D", data, ...flags), { env, stdio: "ignore" });
      for (; ; await sleep(50)) {
        if (server.exitCode !== null) throw new Error("Postgres did not start");
        if ((await once(spawn(program("pg_isready"), ["-q"], { env }), "exit"))[0] === 0) return;
      }
    },
    /** SIGQUIT is a crash: the next start has to recover. */
    async stop(signal = "SIGINT") {
      if (server.exitCode === null) await Promise.all([once(server, "exit"), server.kill(signal)]);
    },
    /** The URL of a new, empty database. */
    database: (host) => newDatabase(folder.path, host, settings.port),
    socket: folder.path,
    pid: () => server.pid,
    async [Symbol.asyncDispose]() {
      await postgres.stop("SIGQUIT");
      folder[Symbol.dispose]();
    },
  };
  await postgres.start();
  return postgres;
}

/** The rows of a statement, as text. */
export const psql = (url, statement) =>
  execFileSync(program("psql"), ["-XqAt", "-c", "set search_path = jidoka", "-c", statement, url], {
    encoding: "utf8",
    maxBuffer: 1 << 28,
  }).trimEnd();

function newDatabase(socket, host, port) {
  const urlOf = (name) => `postgres://jidoka:${PASSWORD}@/${name}?host=${socket}${port ? `&port=${port}` : ""}`;
  const name = `test_${crypto.randomUUID().slice(0, 8)}`;
  psql(urlOf("postgres"), `create database ${name}`);
  return host ? `postgres://jidoka:${PASSWORD}@${host}/${name}` : urlOf(name);
}

/** The URL of a new database on the server that all test files share. */
export const testDatabase = () => newDatabase(process.env.JIDOKA_TEST_POSTGRES);
