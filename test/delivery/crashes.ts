import { expect } from "vitest";
import { AUTO_MERGE, deliveringFactory, onceAt, UNPLANNED } from "./support.js";

export const EFFECTS = ["comment", "push", "pull", "comment edit", "merge", "deployment"];

/** What it takes for the others to happen: a repair, a merge queue, and a deployment that is rolled back. */
export const RARER_EFFECTS = ["pull edit", "enqueue", "deployment status"];

export const MISHAPS = ["killed before", "killed after", "reply lost"];

/** Ships an issue through the mishaps, `[effect, mishap]` each, and holds every effect to exactly once. */
export async function shipThrough(mishaps) {
  const has = (wanted) => mishaps.some(([effect]) => effect === wanted);
  const [repaired, queued, sick] = RARER_EFFECTS.map(has);
  const builder = `echo ${sick ? "sick" : "more"} >> value.txt; built`;
  await using factory = await deliveringFactory({ github: AUTO_MERGE, deploy: {}, agents: { builder } });
  const { github } = factory;
  github.openIssue();
  let first;
  if (repaired)
    github.checkRuns = (commit) => [
      { name: "unit", conclusion: (first ??= commit) === commit ? "failure" : "success" },
    ];
  if (queued) {
    github.protection = { ...github.protection, queue: true, contexts: ["build"] };
    let looks = 0;
    github.interfere = ({ id }) =>
      void (id === "pulls/get" && github.pulls[0].queued && ++looks > 3 && github.merge(2));
  }

  let running;
  const traps = mishaps.map(([effect, mishap]) =>
    onceAt(github, effect, mishap === "killed before" ? "before" : "after", () => {
      if (mishap !== "reply lost") running.child.kill("SIGKILL");
      return "drop";
    }),
  );
  factory.write({ ".jidoka/workflows/unplanned.ts": UNPLANNED });
  let ended = await (running = factory.start(["run", "--issue", "1", "-w", "unplanned", "--json"])).done;
  let kills = 0;
  for (; ended.signal === "SIGKILL"; kills++) ended = await (running = factory.start(["resume", "--json"])).done;

  expect(ended.json, ended.stderr).toMatchObject({
    status: sick ? "rejected" : "accepted",
    cost: { agentCalls: repaired ? 2 : 1 },
  });
  expect(traps.every(({ sprung }) => sprung)).toBe(true);
  expect(kills).toBe(mishaps.filter(([, mishap]) => mishap !== "reply lost").length);
  const counted = ["comment", "push", "pull", "merge", "deployment", ...RARER_EFFECTS];
  expect(Object.fromEntries(counted.map((effect) => [effect, github.count(effect)]))).toEqual({
    comment: 1,
    push: repaired ? 2 : 1,
    pull: 1,
    merge: queued ? 0 : 1,
    deployment: sick ? 2 : 1,
    "pull edit": Number(repaired),
    enqueue: Number(queued),
    "deployment status": Number(sick),
  });
  expect(github.git("branch", "--list", "jidoka/*").split("\n")).toHaveLength(1);
  expect(github.comments).toMatchObject([{ body: expect.stringContaining(`**${ended.json.status}**`) }]);
  expect(await (await fetch(factory.service.url)).text()).toBe(github.git("rev-parse", sick ? "main^" : "main"));
}
