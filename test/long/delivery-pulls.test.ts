import { describe, expect, test } from "vitest";
import { APPENDS, deliveringFactory, onceAt, pr } from "../delivery/support.js";
import { Answer } from "../support/fake-github-routes.js";
import { TOKEN } from "../support/fake-github.js";

describe.concurrent("the pr workflow", () => {
  test("gives up on CI that stays red, and a commit status counts as CI", async () => {
    await using factory = await deliveringFactory({ agents: { builder: APPENDS }, github: { rounds: 1 } });
    factory.github.statuses = () => [
      { context: "legacy", state: "failure", description: "3 tests failed" },
      { context: "legacy", state: "success" },
    ];
    expect(await pr(factory)).toMatchObject({
      status: "blocked",
      findings: [{ gate: "ci", evidence: expect.stringContaining("3 tests") }],
    });
    expect(factory.github.count("push")).toBe(2);
  });

  test("waits out a rate limit, and passes over a 5xx and an empty reply", async () => {
    await using factory = await deliveringFactory();
    const { github } = factory;
    const traps = [
      onceAt(github, "pulls/list", "before", () => new Answer(200, "")),
      onceAt(github, "pull", "before", () => new Answer(502, "Bad Gateway")),
      onceAt(
        github,
        "pulls/get",
        "before",
        () => new Answer(403, { message: "secondary rate limit" }, { "retry-after": "1" }),
      ),
    ];
    expect(await pr(factory)).toMatchObject({ status: "accepted" });
    expect(traps.map(({ sprung }) => sprung)).toEqual([true, true, true]);
    const limited = github.requests.findIndex(({ status }) => status === 403);
    expect(github.requests[limited + 1].time - github.requests[limited].time).toBeGreaterThanOrEqual(1000);
    expect(github.count("pull")).toBe(1);
  });

  test.for([
    ["closed by hand", (github) => github.close(1)],
    ["left without its branch", (github) => github.git("branch", "-D", github.pulls[0].branch)],
  ])("is cancelled if its pull request is %s, and keeps the work", async ([, deed]) => {
    await using factory = await deliveringFactory();
    onceAt(factory.github, "pulls/get", "before", () => void deed(factory.github));
    const result = await pr(factory);
    expect(result).toMatchObject({ status: "cancelled", code: 1 });
    expect(factory.git("show", `${result.commit}:value.txt`)).toBe("fixed");
    expect([factory.github.count("push"), factory.github.count("pull")]).toEqual([1, 1]);
  });

  test("calls no agent without a login, or on a base that is not published", async () => {
    await using factory = await deliveringFactory();
    factory.commit({ "private.txt": "mine\n" });
    const unpublished = await pr(factory);
    const { json } = await factory.start(["resume", "--json"], {
      env: { GH_ENTERPRISE_TOKEN: "", GITHUB_TOKEN: TOKEN },
    }).done;
    expect([unpublished, json]).toMatchObject([
      { error: { code: "unpublished_base" }, cost: { agentCalls: 0 } },
      { error: { code: "no_forge_login" }, cost: { agentCalls: 0 } },
    ]);
  });
});

test.concurrent("jidoka pr puts a revision on the pull request that its run already has", async () => {
  await using factory = await deliveringFactory({ agents: { builder: APPENDS } });
  const revised = await factory.jidoka("revise", (await pr(factory)).run, "Say more");
  expect(await factory.jidoka("pr", revised.run)).toMatchObject({ code: 0 });
  expect(factory.github.pulls).toMatchObject([{ head: revised.commit, body: expect.stringContaining(revised.commit) }]);
});
