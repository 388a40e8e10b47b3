import { expect, test } from "vitest";
import { migratingFactory } from "../support/migrated.js";

test("after migrate another home shows the same runs and receipt, and a runner goes on in a conversation", async () => {
  await using it = migratingFactory("format-1");
  expect(await it.migrate()).toMatchObject({ code: 0, gone: [], incomplete: [] });
  it.moveHome();
  for (const name of ["status", "cost", "verify"]) {
    const { args, printed } = it.shown.find((each) => each.args[0] === name);
    expect(await it.jidoka(...args), name).toMatchObject(printed);
  }
  const run = it.runTitled("Stopped");
  await it.jidoka("resume", run, "--detach");
  await it.runner("one");
  const { branch } = await it.ended(run);
  await it.jidoka("status");
  expect(it.git("show", `${branch}:calls.txt`)).toBe("0\n1");
});
