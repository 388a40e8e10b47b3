import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/factory.js";

export const DAY = 86_400_000;

const reportsOf = ({ seen }, name) =>
  [...seen.stderr.matchAll(/^probe (.*)\n/gm)].flatMap(([, text]) => JSON.parse(text)[name] ?? []);

async function ask(server, signal, name) {
  const before = reportsOf(server, name).length;
  server.child.kill(signal);
  await until(() => reportsOf(server, name).length > before);
  return reportsOf(server, name).at(-1);
}

/** Puts probe.mjs into each process that a test factory starts from now on. The machine's own clock is never set. */
export function probe(factory) {
  const file = join(factory.root, "clock");
  let offset = 0;
  writeFileSync(file, "0");
  Object.assign(factory.env, { PROBE_CLOCK: file, NODE_OPTIONS: `--import=${new URL("probe.mjs", import.meta.url)}` });
  return {
    /** Moves the clock of this server, and of every later process. */
    async jump(server, ms) {
      writeFileSync(`${file}.new`, String((offset += ms)));
      renameSync(`${file}.new`, file);
      await ask(server, "SIGUSR2", "offset");
    },
    /** `process.memoryUsage()` after a collection. */
    memory: (server) => ask(server, "SIGURG", "memory"),
  };
}
