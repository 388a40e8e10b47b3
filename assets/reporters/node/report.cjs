/* eslint-disable @typescript-eslint/no-require-imports -- --require takes CommonJS */
// What the reporters of all JavaScript runners share: the report file, and the tests that a run is limited to.
const { existsSync, openSync, readFileSync, writeSync } = require("node:fs");
const { dirname, join } = require("node:path");

const kit = dirname(__dirname);
const onlyFile = join(kit, "only/tests.json");
/** `{ file: [[...suites, name], ...] }`, where an empty path stands for the whole file. Absent if all tests run. */
const only = existsSync(onlyFile) ? JSON.parse(readFileSync(onlyFile, "utf8")) : undefined;
// Taken now, because tests replace globals.
const { stringify } = JSON;

const wantsFile = (file) => !only || Object.hasOwn(only, file);

/** A parent runs for the sake of its subtests, and subtests with their parent. */
const wantsTest = (file, path) =>
  !only || (only[file] ?? []).some((wanted) => wanted.every((part, at) => at >= path.length || part === path[at]));

/** Matches at least the wanted tests of these files, however the runner joins suites and name. */
function namePattern(files) {
  const paths = only ? files.flatMap((file) => only[file]) : [];
  if (paths.length === 0 || paths.some((path) => path.length === 0)) return undefined;
  return paths.map((path) => path.at(-1).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
}

function messageOf(error) {
  const text = String(error?.message ?? error ?? "");
  const stack = typeof error?.stack === "string" ? error.stack : "";
  return stack.includes(text) ? stack : `${text}\n${stack}`;
}

/** What the tests start runs as it would without jidoka, and does not report. */
function leaveEnvironment() {
  const { env } = process;
  env.JIDOKA_REPORTS = "";
  const pieces = {
    PATH: `${kit}/bin:`,
    PYTHONPATH: `${kit}/python`,
    NODE_OPTIONS: `--require "${kit}/node/preload.cjs"`,
  };
  for (const [name, piece] of Object.entries(pieces)) {
    const rest = env[name]
      ?.replace(`:${piece}`, piece.endsWith(":") ? ":" : "")
      .replace(piece, "")
      .trim();
    if (rest) env[name] = rest;
    else Reflect.deleteProperty(env, name);
  }
}

/** Every line is written at once, so that a process that dies leaves a report without its last line. */
function startReport(runner, place = process.cwd()) {
  leaveEnvironment();
  const file = openSync(join(kit, "out", `${process.pid}-${process.hrtime.bigint()}.jsonl`), "a");
  const write = (record) => writeSync(file, `${stringify(record)}\n`);
  write({ runner, place });
  return {
    test: (testFile, path, status, message) =>
      write({ file: testFile, path, status, message: message?.slice(0, 8000) }),
    finish: () => write({ finished: true }),
  };
}

/** A limited run is judged by its report alone, and must go on to the check's later runners. */
function succeedIfLimited() {
  if (only) process.on("exit", () => (process.exitCode = 0));
}

module.exports = {
  limited: Boolean(only),
  messageOf,
  namePattern,
  startReport,
  succeedIfLimited,
  wantsFile,
  wantsTest,
};
