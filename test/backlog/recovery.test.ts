import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../support/factory.js";
import { quotaBacklog, soak } from "./soak.js";
import { builder, NUMBER, statuses, testBacklog } from "./support.js";

/** A backlog whose builders say that they have begun, and then wait to be let go. */
function heldBacklog(issues) {
  const night = testBacklog(issues, { config: { sandbox: { type: "none" } } });
  const signs = join(night.root, "signs");
  mkdirSync(signs);
  night.setAgents({
    builder: `${NUMBER}\ntouch ${signs}/$n; until [ -f ${signs}/go ]; do sleep 0.05; done\n${builder()}`,
  });
  return Object.assign(night, {
    begun: (...numbers) => until(() => numbers.every((number) => existsSync(join(signs, `${number}`)))),
    release: () => writeFileSync(join(signs, "go"), ""),
  });
}

const setTo = (status) => (text) => text.replace(/^STATUS: \w+/m, `STATUS: ${status}`);

test("a night with a quota window, a fallback, a failure and kills builds nothing twice", async () => {
  const fates = ["shortQuota", "longQuota", "alwaysRed", "plain", "plain"];
  const blockers = [[], [1], [], [1, 2], [3]];
  const figures = await soak({ fates, blockers, kills: 2, linesPerLife: 10, seed: 5, longWait: 3600 });
  expect(figures.done).toBe(3);
  expect(Math.min(figures.quotaHits, figures.fallbackCalls)).toBeGreaterThan(0);
});

test("a quota wait starts no more issues, and is not slept through past the deadline", async () => {
  await using night = quotaBacklog(["longQuota", "longQuota", "plain"], [], 7200);
  const outcome = await night.backlog("--parallel", "2", "--until", new Date(Date.now() + 3_600_000).toISOString());
  expect(outcome).toMatchObject({ code: 3, stop: "deadline" });
  expect(outcome.issues.map(({ status, result }) => [status, result?.status])).toEqual([
    ["in_progress", "waiting"],
    ["in_progress", "waiting"],
    ["ready", undefined],
  ]);
});

test("a second runner is refused, a dead one is not in the way, and what was closed meanwhile is not revived", async () => {
  await using night = heldBacklog({ 1: {}, 2: {}, 3: {}, 4: {} });
  const { child, done } = night.startBacklog("--parallel", "4");
  await night.begun(1, 2, 3, 4);
  expect(await night.backlog()).toMatchObject({ code: 2, error: { code: "backlog_busy" } });
  child.kill("SIGKILL");
  await done;

  const before = (await night.runs()).toSorted((a, b) => a.title.localeCompare(b.title)).map(({ run }) => run);
  night.release();
  night.edit(1, setTo("archived"));
  night.edit(2, setTo("archived"));
  expect(await night.jidoka("resume", before[1])).toMatchObject({ status: "cancelled" });
  await night.jidoka("cancel", before[2]);
  const outcome = await night.backlog("--resume");

  expect(statuses(outcome)).toEqual(["archived", "archived", "blocked", "done"]);
  expect(outcome.issues.map(({ result }) => result.run)).toEqual(before);
  expect(outcome.issues.map(({ result }) => result.status)).toEqual([
    "cancelled",
    "cancelled",
    "cancelled",
    "accepted",
  ]);
});

test("a person's edits during the night are kept and followed", async () => {
  await using night = heldBacklog({ 1: {}, 2: {}, 3: {}, 4: { STATUS: "ready", BLOCKERS: [1] } });
  const { done, seen } = night.startBacklog("--parallel", "3");
  await night.begun(1, 2, 3);
  night.edit(1, (text) => `${text}NOTES: see the wiki\n`);
  night.edit(2, (text) => text.replace("exists", "is there"));
  night.edit(4, setTo("blocked"));
  night.edit(3, setTo("archived"));
  await until(() => seen.stderr.includes("CANCELLED ISSUE-003"));
  night.release();
  const { json } = await done;

  expect(statuses(json)).toEqual(["done", "done", "archived", "blocked"]);
  expect(night.read(1)).toMatch(/STATUS: done\n.*\nNOTES: see the wiki\n$/);
  expect(Object.values(await night.prompts(json.issues[1].result.run))[0]).toContain("File 2 is there.");
  expect((await night.runs()).map(({ title }) => title.slice(8, 9)).sort()).toEqual(["1", "2", "2", "3"]);
  expect((await night.backlog("--dry-run")).order).toEqual([]);
});
