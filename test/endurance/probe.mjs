// Preloaded into jidoka by the campaign and the soak. It gives the process a clock of its own, and reports on stderr.
import { readFileSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const readOffset = () => Number(readFileSync(process.env.PROBE_CLOCK, "utf8"));
const report = (fields) => writeSync(2, `probe ${JSON.stringify(fields)}\n`);

let offset = readOffset();
const realNow = Date.now;
Date.now = () => realNow() + offset;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], newTarget),
});
process.on("SIGUSR2", () => report({ offset: (offset = readOffset()) }));

process.on("SIGURG", async () => {
  setFlagsFromString("--expose-gc");
  // Finalizers run between collections, and free more.
  for (let round = 0; round < 3; round++) {
    runInNewContext("gc")();
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  report({ memory: process.memoryUsage() });
});

// The campaign cannot wait half a minute at each lock, so it shortens the ledger's patience. Each refusal is reported.
if (process.env.PROBE_BUSY_MS) {
  const require = createRequire(import.meta.url);
  const builtIn = Number.parseInt(process.versions.node) >= 24;
  const { prototype } = builtIn ? require("node:sqlite").DatabaseSync : require("libsql");
  const { exec, prepare } = prototype;
  const watched = (call) => {
    try {
      return call();
    } catch (error) {
      report({ refusal: error.message });
      throw error;
    }
  };
  prototype.exec = function (sql) {
    return exec.call(this, sql.replace(/(?<=busy_timeout = )\d+/, process.env.PROBE_BUSY_MS));
  };
  prototype.prepare = function (sql) {
    const statement = watched(() => prepare.call(this, sql));
    for (const name of ["run", "all"]) {
      const method = statement[name].bind(statement);
      statement[name] = (...parameters) => watched(() => method(...parameters));
    }
    return statement;
  };
}
