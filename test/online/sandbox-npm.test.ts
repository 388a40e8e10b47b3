import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bench } from "../sandbox/support.js";
import { writeFiles } from "../support/scratch.js";
import { npmToolBin } from "../support/tools.js";

test("a dependency is added from the configured npm registry, and its lockfile installs", async () => {
  using box = await bench({ env: () => process.env });
  writeFiles(box.places.workspace, { "package.json": "{}" });
  const script = "npm install is-number@7.0.0 && rm -r node_modules ~/.npm && npm ci && node -r is-number -e 0";
  const { code, err } = await box.run(script, { network: { registries: true } });
  expect(code, err).toBe(0);
  expect(readFileSync(join(box.places.workspace, "package-lock.json"), "utf8")).not.toContain("127.0.0.1");
  expect(box.refusals).toEqual([]);
});

test("Yarn installs on Node 24, which drops a connection that is answered before it has had its next turn", async () => {
  const PATH = `${npmToolBin("node24")}:${npmToolBin("yarn")}:${process.env.PATH}`;
  using box = await bench({ env: () => ({ ...process.env, PATH }) });
  writeFiles(box.places.workspace, { "package.json": '{ "dependencies": { "express": "4.21.2" } }', "yarn.lock": "" });
  // At idle priority, Yarn gives way to the proxy as soon as it has written to it.
  const script = "chrt -i 0 yarn install && yarn node -r express -e 0";
  const { code, out } = await box.run(script, { network: { registries: true } });
  expect(code, out).toBe(0);
});
