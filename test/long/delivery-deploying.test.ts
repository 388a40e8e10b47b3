import { describe, expect, test } from "vitest";
import { commandFactory, deliveringFactory } from "../delivery/support.js";
import { until } from "../support/factory.js";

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

  test("that is not there cannot be reported on", async () => {
    await using factory = await deliveringFactory();
    const asked = [["notify", "success"], ["notify", "done"], []];
    const codes = await Promise.all(asked.map(async (args) => (await factory.jidoka("deploy", ...args)).error.code));
    expect(codes).toEqual(["unknown_deployment", "bad_usage", "no_deploy"]);
  });
});
