import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { queueFactory } from "./support.js";

test("a retry of a held merge checks the same changes again, and lands none by another judge", async () => {
  await using factory = queueFactory();
  const change = await factory.change("touch left");
  factory.commit({ right: "" });
  const { result: trial } = (await factory.land([change])).changes[0];
  expect.soft(await factory.jidoka("retry", trial.run)).toMatchObject({ status: "rejected" });
  expect.soft((await factory.jidoka("retry", trial.run, "--base", "HEAD~")).error?.code).toBe("bad_usage");

  const revised = await factory.jidoka("revise", trial.run, "MEND: rm left; touch middle");
  expect.soft(await factory.jidoka("retry", revised.run)).toMatchObject({ status: "rejected", workflow: "landing" });

  const lenient = factory.configText({ checks: { test: "true" }, sandbox: { type: "none" } });
  writeFileSync(join(factory.repo, ".jidoka/config.yaml"), lenient);
  const passed = await factory.jidoka("retry", trial.run);
  expect.soft(factory.filesOn(passed.commit ?? "main")).toContain("left");
  factory.git("checkout", ".jidoka");
  expect(await factory.land([change])).toMatchObject({ states: ["held"] });
});
