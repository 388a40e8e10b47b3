import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bench } from "../sandbox/support.js";
import { writeFiles } from "../support/scratch.js";

test("a dependency is added from the configured npm registry, and its lockfile installs", async () => {
  using box = await bench({ env: () => process.env });
  writeFiles(box.places.workspace, { "package.json": "{}" });
  const script = "npm install is-number@7.0.0 && rm -r node_modules ~/.npm && npm ci && node -r is-number -e 0";
  const { code, err } = await box.run(script, { network: { registries: true } });
  expect(code, err).toBe(0);
  expect(readFileSync(join(box.places.workspace, "package-lock.json"), "utf8")).not.toContain("127.0.0.1");
  expect(box.refusals).toEqual([]);
});
