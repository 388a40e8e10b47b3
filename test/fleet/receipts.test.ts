import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testFleet } from "../support/fleet.js";

test("a receipt verifies after its runner is gone, and offline with the exported keys", async () => {
  await using fleet = testFleet();
  const runner = await fleet.runner("gone");
  const { run } = await fleet.detach();
  const { branch } = await fleet.ended(run);
  runner.signal("SIGKILL");
  expect(await fleet.jidoka("verify", branch)).toMatchObject({ verified: true, receipt: { run } });

  const offline = async (...args) =>
    (await fleet.start(["verify", branch, ...args], { env: { JIDOKA_DATABASE_URL: "" } }).done).code;
  const file = join(fleet.root, "keys");
  writeFileSync(file, (await fleet.text("key", "--all")).stdout.replaceAll("\n", "\r\n"));
  expect([await offline(), await offline("--key", file)]).toEqual([1, 0]);
});
