import { describe, expect, test } from "vitest";
import { until } from "../support/factory.js";
import { AUTO_MERGE, deliveringFactory, onceAt } from "./support.js";

describe.concurrent("a merge", () => {
  test("waits while no check is listed, and a failing one then stops it, whatever the checkout says", async () => {
    await using factory = await deliveringFactory({ github: { ...AUTO_MERGE, rounds: 0 } });
    factory.write({ ".jidoka/config.yaml": factory.configText({ github: { poll: "20ms", rounds: 0, ci: false } }) });
    let looks = 0;
    factory.github.checkRuns = () => (++looks < 3 ? [] : [{ name: "late", conclusion: "failure" }]);
    expect(await factory.ship()).toMatchObject({ status: "blocked", findings: [{ gate: "ci" }] });
    expect(factory.github.count("merge")).toBe(0);
  });

  test("is of the approved head alone: a commit that slips in is checked and approved afresh", async () => {
    await using factory = await deliveringFactory();
    const { github } = factory;
    const first = await factory.ship();
    let late;
    onceAt(
      github,
      "merge",
      "before",
      () => void (late = github.push(github.pulls[0].branch, { "late.txt": "late\n" })),
    );
    github.review(1, "APPROVED");
    const second = await factory.jidoka("resume");
    expect([first, second]).toMatchObject([
      { code: 3 },
      { status: "waiting", wait: { shown: expect.stringContaining(late) } },
    ]);
    expect(github.count("merge")).toBe(0);

    github.review(1, "APPROVED", { by: "outsider" });
    expect(await factory.jidoka("resume")).toMatchObject({ status: "waiting" });
    expect(await factory.approve(second)).toMatchObject({ status: "accepted", commit: late });
    expect(github.git("rev-parse", "main^2")).toBe(late);
    expect(await factory.jidoka("verify", late)).toMatchObject({ verified: true });
  });

  test("of two changes that pass alone and fail together lands one, though both are ready at once", async () => {
    const builder = `case "$prompt" in *"Add a"*) touch a.txt; built;; *) touch b.txt; built;; esac`;
    const files = { "check.sh": "! test -e a.txt -a -e b.txt\n" };
    await using factory = await deliveringFactory({ github: AUTO_MERGE, files, agents: { builder } });
    const { github } = factory;
    // The first merge is held back until the other run has come to its own.
    const queueAsked = () => github.requests.filter(({ id }) => id === "graphql").length;
    onceAt(github, "merge", "before", async () => {
      const before = queueAsked();
      await until(() => queueAsked() > before + 3);
    });
    const results = await Promise.all([factory.ship("Add a"), factory.ship("Add b")]);

    expect(results.map(({ status }) => status).sort()).toEqual(["accepted", "rejected"]);
    expect(github.git("ls-tree", "--name-only", "main", "a.txt", "b.txt")).toMatch(/^[ab]\.txt$/);
    const later = results.find(({ status }) => status === "rejected");
    expect(later).toMatchObject({ base: github.tip("main"), findings: [{ gate: "checks" }] });
    expect(factory.git("ls-tree", "--name-only", later.commit, "a.txt", "b.txt")).toBe("a.txt\nb.txt");
  });
});
