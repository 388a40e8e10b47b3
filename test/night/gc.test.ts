import { existsSync, readdirSync, readFileSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { collectGarbage } from "../../src/factory/gc.js";
import { until } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";
import { nightFactory } from "./support.js";

const found = (factory, name) => readdirSync(factory.state, { recursive: true }).filter((path) => path.endsWith(name));

test("clean-up spares a live run, saves a killed one's only copy, and does what its dry run said", async () => {
  const builder = "if first cut; then echo precious > only.txt; touch $notes/written; await go; else built; fi";
  await using factory = nightFactory({ agents: { builder }, user: { disk: { cap: "1kB" } } });
  const gc = async (flags = {}) => collectGarbage(await factory.open(), flags);
  const { child, done } = factory.start(["run", "Fix it"]);
  await until(() => factory.noted("written"));
  await gc();
  expect(found(factory, "only.txt")).toHaveLength(1);
  child.kill("SIGKILL");
  await done;
  factory.note("go");

  renameSync(factory.repo, `${factory.repo}.away`);
  expect((await gc()).kept.map(({ why }) => why)).toContain("it has unsaved work, and its repository is gone");
  renameSync(`${factory.repo}.away`, factory.repo);
  const dry = await gc({ dryRun: true });
  expect(found(factory, "only.txt")).toHaveLength(1);
  expect(await gc()).toEqual({ ...dry, dryRun: false });
  expect(found(factory, "only.txt")).toEqual([]);
  expect(found(factory, "agent.log")).toHaveLength(1);

  const { branch } = await factory.jidoka("resume");
  expect(factory.git("show", `${branch}:only.txt`)).toBe("precious");
  expect(factory.calls("builder 1 1")).toHaveLength(1);
  await gc();
  expect(readdirSync(join(factory.state, "runs"))).toEqual([]);
});

test("ignored output and an old cache are reclaimed with nobody asking", async () => {
  const files = {
    "value.txt": "start\n",
    "check.sh": "head -c 1000000 /dev/zero > junk\n",
    ".gitignore": "junk\ndeps\n",
  };
  await using factory = nightFactory({ files, user: { disk: { cap: "500kB" } } });
  writeFileSync(join(factory.repo, "junk"), "mine");
  factory.commit({
    ".jidoka/config.yaml": factory.configText({
      setup: "mkdir deps; touch deps/library",
      prepare: "sh check.sh",
      sandbox: { type: "none" },
    }),
  });
  await factory.open();
  writeFileSync(join(factory.state, "next-sweep"), "0");
  expect((await factory.run()).status).toBe("accepted");
  await until(() => factory.processes().length === 0);
  expect(found(factory, "/junk")).toEqual([]);
  expect(existsSync(join(factory.repo, "junk"))).toBe(true);

  const [record] = found(factory, "installed.json");
  for (const each of found(factory, "installed.json")) utimesSync(join(factory.state, each, ".."), 0, 0);
  expect(record).toBeDefined();
  expect((await factory.text("gc")).stdout).toContain("dependencies");
  expect(found(factory, "library")).toEqual([]);
});

test("while a run is live, an old cache goes and the one that it uses stays", async () => {
  const config = { sandbox: { type: "none" }, setup: "mkdir deps; cp requirements.txt deps/library" };
  await using factory = nightFactory({ config });
  factory.commit({ "requirements.txt": "old\n" });
  await factory.run("-w", "quality", "Check");
  factory.commit({ "requirements.txt": "new\n" });
  factory.setAgents({ builder: "touch $notes/begun; await go" });
  const { child, done } = factory.start(["run", "Fix it"]);
  await until(() => factory.noted("begun"));

  const caches = () => found(factory, "installed.json").map((record) => join(factory.state, record, ".."));
  for (const cache of caches()) utimesSync(cache, 0, 0);
  await collectGarbage(await factory.open(), {});
  expect(caches().map((cache) => readFileSync(join(cache, "tree/deps/library"), "utf8"))).toEqual(["new\n"]);
  child.kill("SIGKILL");
  await done;
});

test.each([30, -30])("a file's age is right when a shared database's clock is %i days off", async (days) => {
  await using factory = nightFactory();
  const [opened, machineNow] = [await factory.open(), Date.now];
  writeFiles(factory.state, { "demos/fresh/file": "", "demos/old/file": "" });
  utimesSync(join(factory.state, "demos/old"), 0, new Date(machineNow() - 15 * 86_400_000));
  const skewed = vi.spyOn(Date, "now").mockImplementation(() => machineNow() + days * 86_400_000);
  onTestFinished(() => skewed.mockRestore());
  await collectGarbage(opened, {});
  expect(readdirSync(join(factory.state, "demos"))).toEqual(["fresh"]);
});

test("a file that a file manager has left among the folders does not stop the clean-up", async () => {
  await using factory = nightFactory({ user: { disk: { cap: "1kB" } } });
  const [{ id }] = await factory.queue(1);
  const folders = ["repositories", "repositories/a/slots", "repositories/a/dependencies", `runs/${id}/phases`, "demos"];
  writeFiles(factory.state, Object.fromEntries(folders.map((folder) => [`${folder}/.DS_Store`, "view"])));
  writeFiles(factory.state, { "repositories/a/slots/1/tree/file": "" });
  const { removed } = await collectGarbage(await factory.open(), {});
  expect(removed).toMatchObject([{ kind: "workspace" }]);
});
