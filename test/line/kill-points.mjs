// Preloaded into jidoka by the crash tests. It names each moment at which the process acts on the world (a ledger
// commit, a process started or ended, a file replaced), and sends the process a signal at the moments asked for.
import childProcess from "node:child_process";
import fs from "node:fs";
import { createRequire, syncBuiltinESMExports } from "node:module";
import { basename } from "node:path";

const { KILL_AT, KILL_LOG, KILL_SIGNAL = "SIGKILL" } = process.env;
const wanted = new RegExp(KILL_AT ?? "^$");
const earlier = fs.existsSync(KILL_LOG) ? fs.readFileSync(KILL_LOG, "utf8").split("\n") : [];
const counts = new Map();
let phase = "run";
let sent = false;

/** A point is "phase: what, occurrence". With no KILL_AT all are logged; otherwise only that of the kill, once. */
function reach(what) {
  const name = `${phase}: ${what}`;
  counts.set(name, (counts.get(name) ?? 0) + 1);
  const point = `${name} ${counts.get(name)}`;
  const due = !sent && wanted.test(point) && !earlier.includes(point);
  if (due || !KILL_AT) fs.appendFileSync(KILL_LOG, `${point}\n`);
  if (!due) return;
  sent = true;
  // As a terminal does, Ctrl-C goes to the whole process group, which this process leads.
  process.kill(KILL_SIGNAL === "SIGINT" ? -process.pid : process.pid, KILL_SIGNAL);
}

const gitCommand = (words) => `git ${words.find((word) => /^[a-z-]{3,}$/.test(word))}`;

/** Most git commands are started by a resting shell, which prints a mark when one has ended. */
function watchShell(shell) {
  const write = shell.stdin.write.bind(shell.stdin);
  let running;
  shell.stdin.write = (text, ...rest) => {
    const written = write(text, ...rest);
    const words = /'git' (.*)/.exec(text)?.[1].split("'");
    if (words) running = { name: gitCommand(words), mark: /printf (\S+); cd/.exec(text)[1] };
    if (words) reach(`started ${running.name}`);
    return written;
  };
  shell.stdout.on("data", (chunk) => running && chunk.includes(running.mark) && reach(`exited ${running.name}`));
  return shell;
}

/** Bubblewrap may be started ahead. It makes a sandbox once it has its options. */
function watchBubblewrap({ stdio: [, , , options] }) {
  const end = options.end.bind(options);
  options.end = (...args) => {
    const ended = end(...args);
    if (args.length > 0) reach("started sandbox");
    return ended;
  };
  reach("started bubblewrap");
}

const { spawn } = childProcess;
childProcess.spawn = (program, args, ...rest) => {
  const child = spawn(program, args, ...rest);
  if (program === "/bin/sh" && args.length === 0) return watchShell(child);
  const name = program === "git" ? gitCommand(args) : "sandbox";
  if (args.includes("--args")) watchBubblewrap(child);
  else reach(`started ${name}`);
  child.once("exit", () => reach(`exited ${name}`));
  return child;
};

const { renameSync } = fs;
fs.renameSync = (from, to) => {
  renameSync(from, to);
  if (to.includes("/jidoka/compiled/")) return;
  reach(`renamed ${basename(String(to)).replace(/^\d+-\w+$|^\w{8,}\..*/, "file")}`);
};
syncBuiltinESMExports();

const require = createRequire(import.meta.url);
const Database = Number.parseInt(process.versions.node) >= 24 ? require("node:sqlite").DatabaseSync : require("libsql");
const { prepare } = Database.prototype;
let writing;

/** Notes what a statement writes. Gives what it commits, if that matters. */
function commits(sql, parameters) {
  const columns = /^insert into "phases" \((.*?)\)/.exec(sql)?.[1].replaceAll('"', "").split(", ");
  const value = (column) => parameters[columns.indexOf(column)];
  if (columns) [phase, writing] = [value("key"), value("outcome") ? "end" : "progress"];
  else if (/^insert into "runs"/.test(sql)) writing = "submission";
  const what = sql === "commit" && writing;
  if (what) {
    writing = undefined;
    reach(`before ${what}`);
  }
  return what;
}

Database.prototype.prepare = function (sql) {
  const statement = prepare.call(this, sql);
  const run = statement.run.bind(statement);
  statement.run = (...parameters) => {
    const what = commits(sql, parameters.flat());
    const result = run(...parameters);
    if (what) reach(`after ${what}`);
    return result;
  };
  return statement;
};

if (process.env.JIDOKA_DATABASE_URL) {
  const { Client } = require("pg");
  const { query } = Client.prototype;
  Client.prototype.query = async function (sql, parameters) {
    if (/^insert into "pack_parts"/.test(sql)) reach("before storing objects");
    const what = commits(sql, parameters);
    const result = await query.call(this, sql, parameters);
    if (what) reach(`after ${what}`);
    return result;
  };
}
