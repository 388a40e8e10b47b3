import { expect, test } from "vitest";
import { issueWithdrawn } from "../../src/factory/backlog-holds.js";
import { openFactory } from "../../src/factory/factory.js";
import { submitRevision } from "../../src/factory/revise.js";
import { getRun } from "../../src/ledger/runs.js";
import { testBacklog } from "./support.js";

test("a done issue can be revised, and its accepted change counts until the revision is accepted", async () => {
  await using night = testBacklog({ 1: {} });
  const [{ result }] = (await night.backlog()).issues;
  await using factory = await openFactory(night.env);
  const accepted = await getRun(factory.ledger, result.run);
  const { run } = await submitRevision(factory, accepted, { message: "Say more", queued: true });
  expect.soft(await issueWithdrawn(factory, run)).toBeUndefined();

  night.put(2, { BLOCKERS: [1] });
  const { issues } = await night.backlog("--into", "all");
  expect.soft(issues[0].result).toMatchObject({ run: run.id, status: "queued" });
  expect.soft(night.filesOn(issues[1].result.branch)).toEqual(["f1.txt", "f2.txt"]);
  expect.soft(night.filesOn("all")).toEqual(["f1.txt", "f2.txt"]);

  night.edit(1, (text) => text.replace("STATUS: done", "STATUS: archived"));
  expect(await issueWithdrawn(factory, run)).toContain("archived");
});
