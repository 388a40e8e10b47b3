import { expect, test } from "vitest";
import { testFactory } from "../support/factory.js";

/** Its second command is asked for once `prepare` has begun, which then takes a while longer. */
const WORKFLOW = `import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { defineWorkflow } from "jidoka";
export default defineWorkflow(async (run) => {
  await run.code("both", async ({ exec }) => {
    const first = exec("test -e prepared");
    while (!existsSync(process.env.MARK)) await sleep(5);
    await Promise.all([first, exec("test -e prepared")]);
  });
  return run.finish({ accepted: true, reason: "Both found it." });
});`;

test("no command of a code phase starts before prepare has ended", async () => {
  await using it = testFactory();
  it.env.MARK = `${it.root}/begun`;
  it.commit({
    ".jidoka/workflows/both.ts": WORKFLOW,
    ".jidoka/config.yaml": it.configText({
      sandbox: { type: "none" },
      prepare: `touch ${it.env.MARK}; sleep 0.5; touch prepared`,
    }),
  });
  expect(await it.run("-w", "both", "Look")).toMatchObject({ status: "accepted" });
});
