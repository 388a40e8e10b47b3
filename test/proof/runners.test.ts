import { reportsAndSelects } from "./reported.js";

for (const runner of ["node:test", "vitest", "jest", "mocha", "pytest", "go", "cargo"])
  reportsAndSelects(runner, runner);
reportsAndSelects("node:test on Node 24", "node:test", ["node24"]);
