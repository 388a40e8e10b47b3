import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { statusText } from "../../src/delivery/status.js";
import { deliveringFactory, pr } from "../delivery/support.js";
import { untilLogged } from "../line/support.js";
import { testFactory } from "../support/factory.js";
import { testFleet } from "../support/fleet.js";
import { signIn, startServer } from "../web/support.js";

/** Writes too much in its first attempt, and in the next does only what the finding says. */
const heeding = (writes) => `case $prompt in
  *"is too large"*) echo big > .gitignore; built ;;
  *) echo fixed > value.txt; echo new > new.txt; ${writes}; say '"changedFiles":[]' ;;
esac`;

test.each([
  ["one vast file", "truncate -s 50G big", "big"],
  ["a tracked file that has grown", "truncate -s 1025M data/old", "data/old"],
  ["many middling files", "mkdir -p big/a; (cd big/a; seq 200 | xargs truncate -s 6M)", "big/"],
  ["too many files in a new folder", "mkdir -p big/a; (cd big/a; seq 99999 | xargs touch)", "big/"],
  ["too many files in an old folder", "(cd data; seq 99999 | xargs touch)", "data/*"],
])("a change with %s goes back to the builder, with the rest of its work", async (_, writes, place) => {
  const files = { "value.txt": "start\n", "check.sh": "true\n", "data/old": "old\n" };
  await using factory = testFactory({ files, agents: { builder: heeding(writes) } });
  const { run, status, branch } = await factory.run();
  const prompt = (await factory.prompts(run))["attempt 2/build"];
  expect(prompt).toContain(`more than 100,000 files or 1 GB, so ${place} was left out and the rest kept. Add what`);
  expect(status).toBe("accepted");
  expect(factory.git("diff", "--name-only", "main", branch)).toBe(".gitignore\nnew.txt\nvalue.txt");
  expect(Number(/^count: (\d+)/.exec(factory.git("count-objects", "-v"))[1])).toBeLessThan(50);
});

test("what a killed run's builder left is cut down too", async () => {
  const builder = `[ -e new.txt ] || { echo new > new.txt; truncate -s 50G big; echo READY >&2; sleep 600; }; built`;
  await using factory = testFactory({ agents: { builder } });
  const { child, done } = factory.start(["run", "Fix the value"]);
  await untilLogged(factory, "READY");
  child.kill("SIGKILL");
  await done;
  await factory.jidoka("resume");
  const branch = factory.git("branch", "--list", "--format=%(refname)", "jidoka/*");
  expect(factory.git("diff", "--name-only", "main", branch)).toBe("new.txt");
});

test("files that are only touched, or ignored, count for nothing", async () => {
  const builder = "touch -d yesterday data/*; truncate -s 50G big; echo fixed > value.txt; built";
  await using factory = testFactory({ agents: { builder } });
  factory.write({ ".gitignore": "big\n", "data/a": "", "data/b": "", "data/c": "" });
  for (const name of ["a", "b", "c"]) truncateSync(join(factory.repo, "data", name), 350 << 20);
  factory.commit();
  const { run, status, branch } = await factory.run();
  expect([status, factory.git("diff", "--name-only", "main", branch)]).toEqual(["accepted", "value.txt"]);
  expect(Object.keys(await factory.prompts(run))).not.toContain("attempt 2/build");
});

test("a commit that packs to over 512 MB is not put in a fleet's database", async () => {
  await using fleet = testFleet();
  fleet.write({ "data/zeros": "" });
  truncateSync(join(fleet.repo, "data/zeros"), 512 << 20);
  fleet.commit();
  // Zeros stay small on the disk, and only the pack is large.
  fleet.git("config", "pack.compression", "0");
  const { error } = await fleet.detach();
  expect(error).toMatchObject({ code: "too_large_to_share", message: expect.stringContaining("more than 512 MB") });
  expect(error.message).toMatch(/Push the default branch/);
  expect(fleet.sql("select (select count(*) from pack_parts) + (select count(*) from runs)")).toBe("0");
});

test("a long receipt is cut between lines on GitHub, and is whole in the repository", async () => {
  const checks = Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`check${n}`, `true ${"~".repeat(9000)}`]));
  await using factory = await deliveringFactory({ config: { checks } });
  const { commit } = await pr(factory);
  const { body } = factory.github.pulls[0];
  expect(body.match(/~/g)).toHaveLength(4 * 9000);
  expect(body).toMatch(/: passed\n\n\(cut short\)\n\nTo read all of it/);
  expect((await factory.text("verify", commit)).stdout.match(/~/g)).toHaveLength(5 * 9000);
});

test("an approval's text is cut to 40,000 characters on GitHub", () => {
  const said = (shown) => statusText("run", { status: "waiting", reason: "", wait: { for: "approval", shown } });
  expect(said("~".repeat(40_000))).not.toContain("cut");
  expect(said("~".repeat(70_000)).match(/~/g)).toHaveLength(40_000);
  expect(said("~".repeat(70_000))).toContain("30000 characters cut");
});

test("the search for repositories goes four levels deep, and stops at 200", async () => {
  await using factory = testFactory();
  const add = (path) => factory.git("init", "-q", "--template=", join(factory.root, path));
  const { api } = await signIn(await startServer(factory));
  const search = async (folder) => {
    const { candidates, cut } = await api.discover({ folder: join(factory.root, folder) });
    return { names: candidates.map(({ name }) => name), cut };
  };
  ["deep/1/2/3/fourth", "deep/1/2/3/4/fifth"].forEach(add);
  expect(await search("deep")).toEqual({ names: ["fourth"], cut: false });
  for (let n = 0; n < 200; n++) add(`many/${n}`);
  expect(await search("many")).toMatchObject({ names: { length: 200 }, cut: false });
  add("many/more");
  expect(await search("many")).toMatchObject({ names: { length: 200 }, cut: true });
});
