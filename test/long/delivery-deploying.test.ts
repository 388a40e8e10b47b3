import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commandFactory, deliveringFactory } from "../delivery/support.js";
import { until } from "../support/factory.js";
import { testDatabase } from "../support/postgres.js";
import { writeFiles } from "../support/scratch.js";

/** Makes a commit, and puts it on the forge's main. */
function publish(factory, value) {
  const commit = factory.commit({ "value.txt": `${value}\n` });
  factory.git("push", "-q", factory.github.bare, "main");
  return commit;
}

const statesOn = ({ deployments }) => deployments.map(({ sha, statuses }) => [sha, statuses[0]?.state]);

describe.concurrent("a deployment", () => {
  test("that never reports is judged by what is really running", async () => {
    await using factory = await deliveringFactory({ deploy: { timeout: "2s" } });
    const { github, service } = factory;
    const up = publish(factory, "up");
    github.onDeployment = ({ sha }) => sha === up && service.run(sha);
    expect(await factory.jidoka("deploy")).toMatchObject({ status: "accepted" });
    const lost = publish(factory, "lost");
    expect(await factory.jidoka("deploy")).toMatchObject({
      findings: [{ evidence: expect.stringContaining("never reported") }],
    });
    expect(statesOn(github)).toEqual([
      [up, "success"],
      [lost, "failure"],
      [up, "success"],
    ]);
  });

  test("waits for the one before it, and an older one then leaves the newer in place", async () => {
    await using factory = await deliveringFactory({ deploy: {} });
    const { github, service } = factory;
    const [older, newer] = [publish(factory, "older"), publish(factory, "newer")];
    github.onDeployment = () => {};
    const first = factory.start(["deploy", newer, "--json"]);
    await until(() => github.deployments.length > 0);
    const second = factory.start(["deploy", older, "--json"]);
    await until(() => second.seen.stderr.includes("Another deployment"));
    await service.run(newer);
    expect(await factory.jidoka("deploy", "notify", "success")).toMatchObject({ code: 0, state: "success" });
    expect((await Promise.all([first.done, second.done])).map(({ code }) => code)).toEqual([0, 0]);
    expect(statesOn(github)).toEqual([[newer, "success"]]);
  });

  test("whose run was cancelled is settled by a server, which frees the environment", async () => {
    await using factory = await deliveringFactory({ deploy: { timeout: "20s" } });
    const { github, service } = factory;
    const commit = publish(factory, "up");
    github.onDeployment = () => {};
    const { child, done } = factory.start(["deploy"]);
    await until(() => github.deployments.length > 0);
    child.kill("SIGKILL");
    await done;
    await factory.jidoka("cancel", (await factory.jidoka("status")).runs[0].run);
    await service.run(commit);
    factory.start(["serve", "--port", "0"]);
    await until(() => github.deployments[0].statuses.length > 0);
    expect(statesOn(github)).toEqual([[commit, "success"]]);
  });

  test("by a command that hangs is ended, and with nothing to roll back to that is said", async () => {
    await using factory = await commandFactory({ timeout: "2s" });
    factory.commit({ "value.txt": "hangs\n" });
    expect(await factory.jidoka("deploy")).toMatchObject({
      code: 1,
      reason: expect.stringContaining("no earlier healthy"),
    });
    expect(factory.deployed()).toHaveLength(1);
  });

  test("by a command has the files of the commit's submodules, also of one that was never fetched", async () => {
    await using factory = await commandFactory({ run: "grep -q pinned lib/lib.txt && sh deploy.sh" });
    const library = join(factory.root, "library");
    writeFiles(library, { "lib.txt": "pinned\n" });
    for (const args of ["init -q", "add -A", "commit -qm Start"]) factory.git("-C", library, ...args.split(" "));
    factory.git("config", "--global", "protocol.file.allow", "always");
    factory.git("submodule", "add", "-q", library, "lib");
    const first = factory.commit();
    expect(await factory.jidoka("deploy")).toMatchObject({ code: 0 });
    const second = factory.commit({ "value.txt": "newer\n" });
    factory.git("submodule", "deinit", "-q", "lib");
    rmSync(join(factory.repo, ".git/modules"), { recursive: true });
    expect(await factory.jidoka("deploy")).toMatchObject({ code: 0 });
    expect(factory.deployed()).toEqual([first, second]);
  });

  test("that is under way keeps its home from being migrated, since a runner would start it again", async () => {
    await using factory = await commandFactory();
    factory.commit({ "value.txt": "restart\n" });
    await factory.deployAndDie();
    const env = { JIDOKA_DATABASE_URL: testDatabase() };
    const migrate = () => factory.start(["migrate", "--json"], { env }).done;
    expect((await migrate()).json.error).toMatchObject({ message: expect.stringContaining("middle of a deployment") });
    await factory.jidoka("resume");
    await until(() => factory.processes().length === 0);
    expect((await migrate()).code).toBe(0);
  });

  test("that is not there cannot be reported on", async () => {
    await using factory = await deliveringFactory();
    const asked = [["notify", "success"], ["notify", "done"], []];
    const codes = await Promise.all(asked.map(async (args) => (await factory.jidoka("deploy", ...args)).error.code));
    expect(codes).toEqual(["unknown_deployment", "bad_usage", "no_deploy"]);
  });
});
