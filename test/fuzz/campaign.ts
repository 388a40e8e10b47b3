import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratch } from "../support/scratch.js";
import { inputOf } from "./inputs.js";
import { PARSERS } from "./parsers.js";

const MOST_FAULTS = 5;

const cpuSeconds = () => Object.values(process.cpuUsage()).reduce((sum, each) => sum + each) / 1e6;

/** Runs inputs until one passes a cap, and gives that one's number. The clock is CPU time, which load does not stretch. */
function runFrom(file, name, plan, from, faults) {
  const progress = new Int32Array(new SharedArrayBuffer(4)).fill(from);
  const worker = new Worker(file, {
    workerData: { name, plan, from, progress },
    resourceLimits: { maxOldGenerationSizeMb: plan.megabytes, stackSizeMb: 1 },
  });
  let [watched, since, stopped] = [from, cpuSeconds(), undefined];
  const stop = (why) => {
    if (stopped !== undefined) return;
    stopped = Atomics.load(progress, 0);
    faults.push(`input ${stopped} (${inputOf(PARSERS[name], plan, stopped).how}): ${why}`);
    void worker.terminate();
  };
  const watch = setInterval(() => {
    const now = Atomics.load(progress, 0);
    if (now !== watched) [watched, since] = [now, cpuSeconds()];
    else if (cpuSeconds() - since > plan.seconds) stop(`over ${plan.seconds} s`);
  }, 50);
  worker.on("message", (fault) => faults.push(fault)).on("error", (error) => stop(error.message));
  return new Promise((resolve) => worker.on("exit", () => resolve(stopped))).finally(() => clearInterval(watch));
}

/**
 * One test for each parser: of `pumps` inputs of `size` characters and `mutations` small ones, none may throw, break
 * the parser's own rules, or take more than `seconds` of CPU time and `megabytes` of heap.
 */
export function fuzzEveryParser(plan) {
  const folder = scratch();
  const outfile = join(folder.path, "worker.mjs");
  const here = (path) => new URL(path, import.meta.url);
  afterAll(() => folder[Symbol.dispose]());
  beforeAll(() =>
    build({
      entryPoints: [fileURLToPath(here("worker.ts"))],
      outfile,
      bundle: true,
      format: "esm",
      platform: "node",
      target: "node20",
      define: { "import.meta.url": JSON.stringify(here("parsers.ts")) },
      banner: { js: `const require = (await import("node:module")).createRequire(${JSON.stringify(outfile)});` },
    }),
  );

  test.each(Object.keys(PARSERS))(`no input of up to ${plan.size >> 10} kB breaks the reading of %s`, async (name) => {
    const faults = [];
    for (let last = -1; last !== undefined && faults.length < MOST_FAULTS;)
      last = await runFrom(outfile, name, plan, last + 1, faults);
    expect(faults.slice(0, MOST_FAULTS).join("\n")).toBe("");
  });
}
