import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { accepted } from "../line/support.js";
import { STORED_FORMATS, storedFactory } from "../support/stored.js";

describe.each(STORED_FORMATS)("a home in %s", (format) => {
  test("shows the runs, costs, logs, diffs and receipt that its release showed", async () => {
    await using it = storedFactory(format);
    // The first command upgrades the ledger. Fields may be added, and none may change.
    for (const { args, printed } of it.shown) expect(await it.jidoka(...args), `${args}`).toMatchObject(printed);

    const { receipt } = it.shown.find(({ args }) => args[0] === "verify").printed;
    expect(receipt).toMatchObject({ waivers: [{ class: "intended" }], approvals: [{}], cost: { usd: 0.25 } });
  });

  test("takes every unfinished run to its end, and repeats no finished phase", async () => {
    await using it = storedFactory(format);
    const [approval, waiver, stopped, killed] = ["Waits for an a", "Waits for a w", "Stopped", "Killed"].map(
      it.runTitled,
    );
    const before = (run) => it.shown.find(({ args }) => `${args}` === `show,${run}`).printed;
    await it.jidoka("approve", approval);
    await it.jidoka("waive", waiver, before(waiver).findings[0].id, "--class", "intended", "--reason", "Meant");

    const finish = async (run) => {
      const { branch } = accepted(await it.jidoka("resume", run));
      expect(it.git("show", `${branch}:value.txt`)).toBe("fixed");
      const { phases } = await it.jidoka("show", run);
      const finished = before(run).phases.filter(({ status }) => status === "succeeded");
      expect(phases).toEqual(expect.arrayContaining(finished.map((phase) => expect.objectContaining(phase))));
      return branch;
    };
    const [resumed] = await Promise.all([stopped, killed, approval, waiver].map(finish));
    // The interrupted builder kept its file, and went on in its conversation.
    expect(it.git("show", `${resumed}:calls.txt`)).toBe("0\n1");
  });

  test("takes new work under its config", async () => {
    await using it = storedFactory(format);
    accepted(await it.run());
  });
});

test("no stored home holds a private key, or a path of the machine that made it", () => {
  const folder = join(import.meta.dirname, "../fixtures/stored");
  const texts = readdirSync(folder, { recursive: true }).filter((name) => /\.(sql|json)$/.test(name));
  expect(texts).not.toEqual([]);
  for (const name of texts) expect(readFileSync(join(folder, name), "utf8")).not.toMatch(/PRIVATE KEY|jidoka-stored-/);
});
