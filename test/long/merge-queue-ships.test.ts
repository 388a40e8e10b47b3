import { expect, test } from "vitest";
import { openFactory } from "../../src/factory/factory.js";
import { listMergeQueue } from "../../src/factory/merge-queue.js";
import { AUTO_MERGE, deliveringFactory } from "../delivery/support.js";
import { until } from "../support/factory.js";

test("ships that are ready at once merge in the queue's order, each updated once, past one that fails", async () => {
  const builder = `touch "$(printf %s "$prompt" | grep -o 'part-[a-d]' | head -1).txt"; built`;
  const files = { "check.sh": "test $(ls part-* | wc -l) -lt 2 || ! test -e part-b.txt\n" };
  await using factory = await deliveringFactory({
    github: { ...AUTO_MERGE, poll: "500ms" },
    files,
    agents: { builder },
  });
  await using home = await openFactory(factory.env);
  const inLine = (count) => until(async () => (await listMergeQueue(home)).length >= count, 600_000);
  // No merge is answered until all are in line, however often it is sent.
  factory.github.interfere = async ({ effect }, when) => {
    if (effect === "merge" && when === "before") await inLine(4);
  };
  const ships = [];
  for (const name of ["a", "b", "c", "d"]) await inLine(ships.push(factory.ship(`Add part-${name}`)));
  const results = await Promise.all(ships);

  expect(results.map(({ status }) => status)).toEqual(["accepted", "rejected", "accepted", "accepted"]);
  expect(await listMergeQueue(home)).toMatchObject(
    ["landed", "held", "landed", "landed"].map((state, at) => ({ state, run: results[at].run, target: "origin/main" })),
  );
  const merges = factory.github.git("log", "--first-parent", "--reverse", "--format=%s", "main");
  expect(merges.match(/part-\w/g)).toEqual(["part-a", "part-c", "part-d"]);
  const { phases } = await factory.jidoka("show", results[3].run);
  expect(phases.filter(({ name }) => name === "update")).toHaveLength(1);
});
