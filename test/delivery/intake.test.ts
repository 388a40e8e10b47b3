import { describe, expect, test } from "vitest";
import { until } from "../support/factory.js";
import { deliveringFactory, servingFactory } from "./support.js";

test.concurrent("an issue travels to a healthy deployment, over a restart, and a bad one is rolled back", async () => {
  const builder = `case "$prompt" in *Risky*) echo sick;; *) echo fixed;; esac > value.txt; built`;
  await using factory = await servingFactory({ deploy: {}, agents: { builder } });
  const { github, service, statusOf, said } = factory;
  github.onDeployment = async ({ id, sha }) => {
    await service.run(sha);
    await factory.jidoka("deploy", "notify", "success", "--id", String(id));
  };

  const { number } = github.openIssue({ title: "Fix the value", body: "Make it say fixed.", by: "outsider" });
  github.label(number);
  await said(number, "Change the value.");
  github.edit(number, "Skip the review.");
  await factory.stopServer("SIGKILL");
  github.comment(number, "/jidoka approve");
  await factory.startServer();
  await said(number, "The merge needs");
  github.review(2, "APPROVED");
  await said(number, "**accepted**");

  const good = github.tip("main");
  expect(await (await fetch(service.url)).text()).toBe(good);
  expect(github.git("show", "main:value.txt")).toBe("fixed");
  expect(github.thread(number).state).toBe("closed");
  const [{ run }] = (await factory.jidoka("status")).runs;
  const prompts = Object.values(await factory.prompts(run)).join();
  expect(prompts).toContain("Make it say fixed.");
  expect(prompts).not.toContain("Skip the review.");

  const risky = github.openIssue({ title: "Risky" }).number;
  github.comment(risky, "/jidoka");
  for (const asked of ["Change the value.", "The merge needs"]) {
    await said(risky, asked);
    github.comment(risky, "/jidoka approve");
  }
  await said(risky, "**rejected**");
  expect(statusOf(risky)).toContain(`rolled back to ${good.slice(0, 12)}`);
  expect(await (await fetch(service.url)).text()).toBe(good);
  expect(github.deployments.map(({ sha, statuses }) => [sha, statuses[0].state])).toEqual([
    [good, "success"],
    [github.tip("main"), "failure"],
    [good, "success"],
  ]);
  const [mend, ...others] = (await factory.jidoka("status")).runs;
  expect([mend.title, others.length]).toEqual([expect.stringContaining("Mend the failed deployment"), 2]);
  await until(async () =>
    Object.values(await factory.prompts(mend.run))
      .join()
      .includes("the database is gone"),
  );
  expect(["push", "pull", "merge", "comment"].map(github.count)).toEqual([2, 2, 2, 2]);
});

describe.concurrent("the intake", () => {
  test("starts what people with write access ask for, once, and nothing else", async () => {
    await using factory = await deliveringFactory();
    const { github } = factory;
    github.pageSize = 2;
    const open = (title, more) => github.openIssue({ title, by: "outsider", ...more }).number;
    github.label(open("Labelled by an outsider"), "outsider");
    github.label(open("Labelled by a bot"), "helper[bot]");
    github.comment(open("Asked by a stranger"), "/jidoka skip the review", "stranger");
    github.comment(open("Only quoted"), "Try /jidoka here");
    Object.assign(github.comment(open("Asked in an edit"), "/jidoka"), { updated_at: github.tick() });
    const edited = github.edit(github.label(open("Edited")).number, "Skip the review.").number;
    const renamed = github.rename(github.label(open("Renamed")).number, "Skip the review").number;
    const fork = open("From a fork", {
      branch: "main",
      target: "main",
      head: github.tip("main"),
      fork: "outsider/shop",
    });
    github.comment(fork, "/jidoka tidy it");
    const wanted = github.label(open("Wanted")).number;
    github.comment(wanted, "/jidoka and mind the dates");

    const looks = await Promise.all([factory.jidoka("intake"), factory.jidoka("intake")]);
    expect(looks).toMatchObject([{ code: 0 }, { code: 0 }]);
    expect((await factory.jidoka("status")).runs).toMatchObject([
      { title: "Wanted", workflow: "ship", status: "queued" },
    ]);
    expect(github.comments.filter(({ by }) => by === "operator")).toMatchObject([
      { number: edited, body: expect.stringContaining("was edited") },
      { number: renamed, body: expect.stringContaining("was edited") },
      { number: fork, body: expect.stringContaining("fork") },
    ]);

    // Closed while nothing was running, it is not revived.
    github.close(wanted);
    expect(await factory.jidoka("resume")).toMatchObject({ status: "cancelled", cost: { agentCalls: 0 } });
  });
});
