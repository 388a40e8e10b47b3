import { expect, test } from "vitest";
import { claim } from "../../src/engine/ownership.js";
import { planRetry } from "../../src/factory/continue.js";
import { submitRevision } from "../../src/factory/revise.js";
import { submit } from "../../src/factory/submit.js";
import { nightFactory } from "./support.js";

test("a retry closes the unfinished run before it, so that no server builds the work twice", async () => {
  await using factory = nightFactory();
  const [old] = await factory.queue(1);
  const { run } = await factory.jidoka("retry", old.work);
  expect(await factory.runs()).toMatchObject([
    { status: "cancelled", reason: expect.stringContaining(`retried it as run ${run}`) },
    { status: "accepted" },
  ]);
});

test.each([
  ["revision", (factory, old) => submitRevision(factory, old, { message: "More" })],
  ["retry", (factory, old) => planRetry(factory, old, {}).then(({ plan, order }) => submit(factory, plan, order))],
])("a %s starts nothing if a server has just taken the run up", async (_, again) => {
  await using factory = nightFactory();
  const [[old], opened] = [await factory.queue(1), await factory.open()];
  await claim(opened.ledger, old);
  await expect(again(opened, old)).rejects.toMatchObject({ code: "run_busy" });
  expect(await factory.runs()).toMatchObject([{ id: old.id, status: "running" }]);
});
