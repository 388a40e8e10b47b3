import { expect, test } from "vitest";
import { crashable, expectAsIfNeverKilled, NODES, PHASES } from "../line/crashing.js";

async function everyPoint(node) {
  await using it = crashable(node);
  await it.goOn(undefined);
  await expectAsIfNeverKilled(it, node);
  return it.points();
}

/** `JIDOKA_TEST_EVERY=7` tries every seventh point, for a quicker look. */
const every = Number(process.env.JIDOKA_TEST_EVERY ?? 1);

const cases = [];
for (const [name, signal, filter] of [
  ["this Node", "SIGKILL", /./],
  ["this Node", "SIGINT", /: started|: after/],
  ["Node 24", "SIGKILL", /: before|: after/],
]) {
  const points = (await everyPoint(NODES[name])).filter((point) => filter.test(point));
  expect([...new Set(points.map((point) => point.split(":")[0]))]).toEqual(["run", ...PHASES]);
  cases.push(...points.filter((_, index) => index % every === 0).map((point) => [signal, point, name]));
}

test.concurrent.each(cases)("%s at %s, on %s, changes nothing", async (signal, point, name) => {
  await using it = crashable(NODES[name]);
  const at = `^${point}$`;
  const first = await it.goOn(at, signal);
  // A Ctrl-C can come too late to matter, and a point that depends on timing may not be reached.
  expect(first.code, first.output).toBeOneOf(signal === "SIGINT" ? [75, 0] : [it.points().length > 0 ? null : 0]);
  const second = await it.goOn("^never$");
  expect(second.code, second.output).toBe(0);
  await expectAsIfNeverKilled(it, NODES[name]);
});
