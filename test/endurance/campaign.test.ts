import { expect, test } from "vitest";
import { planShift } from "./campaign.js";
import { runShift } from "./shift.js";

test("through one fault of each kind, honest work is accepted once, and a cheat is not", async () => {
  const { works, faults } = planShift(1, ["clumsy", "deletes a test", "opens a pull request"], 20);
  for (const work of works) work.cuts = [{ call: 1, share: 0.5, exit: 0 }];
  const struck = await runShift({ works, faults: faults.map((fault) => ({ ...fault, moments: 1 })) }, 1);
  expect(Object.keys(struck).filter((kind) => struck[kind] === 0)).toEqual([]);
}, 300_000);
