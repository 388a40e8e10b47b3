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

/** Keeps one worker under the plan's caps. The clock is CPU time, which load does not stretch. */
function cappedWorker(file, plan) {
  const progress = new Int32Array(new SharedArrayBuffer(4));
  const resourceLimits = { maxOldGenerationSizeMb: plan.megabytes, stackSizeMb: 1 };
  let worker;
  async function close() {
    await worker?.terminate();
    worker = undefined;
  }
  /** Runs a parser's inputs until one passes a cap, and gives that one's number. */
  async function run(name, from, faults) {
    worker ??= new Worker(file, { workerData: { plan, progress }, resourceLimits });
    let [watched, since, watch] = [Atomics.store(progress, 0, from), cpuSeconds()];
    const excess = await new Promise((resolve) => {
      watch = setInterval(() => {
        const now = Atomics.load(progress, 0);
        if (now !== watched) [watched, since] = [now, cpuSeconds()];
        else if (cpuSeconds() - since > plan.seconds) resolve(`over ${plan.seconds} s`);
      }, 50);
      worker.removeAllListeners("message").removeAllListeners("error");
      worker.on("message", (fault) => (fault ? faults.push(fault) : resolve())).on("error", resolve);
      worker.postMessage({ name, from });
    });
    clearInterval(watch);
    if (!excess) return undefined;
    const index = Atomics.load(progress, 0);
    faults.push(`input ${index} (${inputOf(PARSERS[name], plan, index).how}): ${excess}`);
    await close();
    return index;
  }
  return { run, close };
}

/**
 * One test for each parser: of `pumps` inputs of `size` characters and `mutations` small ones, none may throw, break
 * the parser's own rules, or take more than `seconds` of CPU time and `megabytes` of heap.
 */
export function fuzzEveryParser(plan) {
  const folder = scratch();
  const outfile = join(folder.path, "worker.mjs");
  const here = (path) => new URL(path, import.meta.url);
  const worker = cappedWorker(outfile, plan);
  afterAll(() => worker.close().then(folder[Symbol.dispose]));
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
      last = await worker.run(name, last + 1, faults);
    expect(faults.slice(0, MOST_FAULTS).join("\n")).toBe("");
  });
}
