import { expect, test } from "vitest";
import { crashable, expectAsIfNeverKilled, NODES, PHASES } from "../line/crashing.js";
import { testFactory } from "../support/factory.js";
import { testFleet } from "../support/fleet.js";

const FACTORIES = { embedded: testFactory, Postgres: testFleet, "Postgres, then a runner": testFleet };

async function everyPoint(node, engine) {
  await using it = crashable(node, FACTORIES[engine]);
  await it.goOn(undefined);
  await expectAsIfNeverKilled(it, node);
  return it.points();
}

/** `JIDOKA_TEST_EVERY=7` tries every seventh point, for a quicker look. */
const every = Number(process.env.JIDOKA_TEST_EVERY ?? 1);

const cases = [];
for (const [name, engine, signal, filter] of [
  ["this Node", "embedded", "SIGKILL", /./],
  ["this Node", "embedded", "SIGINT", /: started|: after/],
  ["Node 24", "embedded", "SIGKILL", /: before|: after/],
  ["Node 24", "Postgres", "SIGKILL", /./],
  ["Node 24", "Postgres, then a runner", "SIGKILL", /: before|: after|sandbox/],
]) {
  const points = (await everyPoint(NODES[name], engine)).filter((point) => filter.test(point));
  expect([...new Set(points.map((point) => point.split(":")[0]))]).toEqual(["run", ...PHASES]);
  cases.push(...points.filter((_, index) => index % every === 0).map((point) => [signal, point, name, engine]));
}

test.concurrent.each(cases)("%s at %s, on %s and %s, changes nothing", async (signal, point, name, engine) => {
  await using it = crashable(NODES[name], FACTORIES[engine]);
  const at = `^${point}$`;
  const first = await it.goOn(at, signal);
  // A Ctrl-C can come too late to matter, and a point that depends on timing may not be reached.
  expect(first.code, first.output).toBeOneOf(signal === "SIGINT" ? [75, 0] : [it.points().length > 0 ? null : 0]);
  const [left] = engine.endsWith("runner") ? (await it.jidoka("status")).runs : [];
  if (left) {
    await it.runner("other");
    await it.ended(left.run);
  } else {
    const second = await it.goOn("^never$");
    expect(second.code, second.output).toBe(0);
  }
  await expectAsIfNeverKilled(it, NODES[name], { moved: left !== undefined });
});
