import { expect, test } from "vitest";
import { idOf, testBacklog } from "../backlog/support.js";

const ISSUES = 5000;

test("5,000 issues are planned, with each waiting for the two after it", async () => {
  const numbers = Array.from({ length: ISSUES }, (_, at) => at + 1);
  const fields = (number) => ({
    STATUS: "ready",
    TYPE: "afk",
    BLOCKERS: [number + 1, number + 2].filter((each) => each <= ISSUES),
    ACCEPTANCE: "\n- One thing holds.\n- Another holds.",
    LAYERS: "domain, api",
    MODULES: "src/checkout",
    TESTS: "unit tests",
    COMMANDS: "npm test",
    CONSTRAINTS: "no new dependency",
    "NON-GOALS": "administration",
  });
  await using night = testBacklog(Object.fromEntries(numbers.map((number) => [number, fields(number)])));
  const began = performance.now();
  const { order } = await night.backlog("--dry-run");
  console.log(`${Math.round(performance.now() - began)} ms for the whole command`);
  expect(order).toEqual(numbers.toReversed().map(idOf));
});
