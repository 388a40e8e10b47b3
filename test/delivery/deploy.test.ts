import { expect, test } from "vitest";
import { commandFactory } from "./support.js";

test("a plain command deploys once though jidoka is killed, never older over newer, and rolls back", async () => {
  await using factory = await commandFactory();
  const older = factory.git("rev-parse", "HEAD");
  const good = factory.commit({ "value.txt": "restart\n" });
  expect(await factory.deployAndDie()).toMatchObject({ signal: "SIGKILL" });
  expect(await factory.jidoka("resume")).toMatchObject({
    status: "accepted",
    reason: expect.stringContaining("healthy"),
  });
  expect(await factory.jidoka("deploy", older)).toMatchObject({
    code: 0,
    reason: expect.stringContaining("already has it"),
  });

  const bad = factory.commit({ "value.txt": "fails\n" });
  expect(await factory.jidoka("deploy")).toMatchObject({
    code: 1,
    reason: expect.stringContaining("rolled back"),
    findings: [{ gate: "deploy", evidence: expect.stringMatching(/exited 3.\ntoken: none, password: \[redacted\]/) }],
  });
  expect(factory.deployed()).toEqual([good, bad, good]);
  expect((await factory.jidoka("status")).runs[0]).toMatchObject({ status: "queued", workflow: "change", base: bad });
  const { runs } = await factory.jidoka("status");
  expect(await factory.jidoka("retry", runs[1].run)).toMatchObject({
    error: { code: "not_a_work", message: expect.stringContaining("jidoka deploy") },
  });
});

test("the script that deploys is protected, since it runs outside the sandbox", async () => {
  await using factory = await commandFactory();
  factory.commit({ "deploy.sh": "echo changed\n" });
  expect(await factory.jidoka("check")).toMatchObject({
    code: 1,
    findings: [{ gate: "protected", path: "deploy.sh" }],
  });
});
