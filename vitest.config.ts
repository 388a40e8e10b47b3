import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

/** It lays network cables, and no test may start an agent CLI while there is any network but loopback. */
const ALONE = "test/long/fleet-chaos.test.ts";

const project = (name: string, include: string, testTimeout: number, exclude: string[] = []) => ({
  extends: true as const,
  test: {
    name,
    include: [include],
    exclude: ["test/fixtures/**", ...exclude],
    testTimeout,
    hookTimeout: testTimeout,
    sequence: { groupOrder: include === ALONE ? 2 : 1 },
  },
});

export default defineConfig({
  resolve: { alias: [{ find: /^jidoka$/, replacement: fileURLToPath(new URL("src/index.ts", import.meta.url)) }] },
  test: {
    maxWorkers: "100%",
    maxConcurrency: 3,
    globalSetup: "test/support/global-setup.ts",
    projects: [
      // "quick" and "long" run with loopback alone; "online" may reach package registries and runs no agent CLI.
      project("quick", "test/**/*.test.ts", 120_000, ["test/long/**", "test/online/**"]),
      project("long", "test/long/**/*.test.ts", 3_600_000, [ALONE]),
      project("long-alone", ALONE, 3_600_000),
      project("online", "test/online/**/*.test.ts", 900_000),
      project("bench", "bench/*.bench.ts", 900_000),
    ],
  },
});
