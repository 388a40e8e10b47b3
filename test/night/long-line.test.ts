import fc from "fast-check";
import { expect, test } from "vitest";
import { embeddedEngine } from "../../src/engine/embedded.js";
import { queueLines } from "../../src/factory/floor/plant.js";
import { openSqliteLedger } from "../../src/ledger/sqlite.js";
import { scratch } from "../support/scratch.js";
import { addRun } from "./engine-conformance.js";

const fields = fc.record({
  repository: fc.constantFrom("a", "a", "b", "c"),
  served: fc.constantFrom(1, 1, 0),
  head: fc.constantFrom(null, null, "begun"),
  wake_at: fc.constantFrom(null, null, 1, 2 ** 50),
});
const limits = fc.record({
  total: fc.integer({ min: 1, max: 5 }),
  perRepository: fc.integer({ min: 1, max: 3 }),
  reviewRoom: fc.constantFrom(0, 2, Infinity, Infinity),
});

test("a worker that reads only the front of the line starts what the whole line says it may", async () => {
  const line = fc.array(fields, { minLength: 8, maxLength: 20 });
  const property = fc.asyncProperty(line, limits, fc.boolean(), async (runs, given, adopting) => {
    const ledger = await openSqliteLedger(":memory:");
    for (const run of runs) await addRun(ledger, run);
    const engine = embeddedEngine(ledger);
    const policy = { limits: async () => ({ paused: false, recoveries: 1, ...given }), adopts: () => adopting };
    const free = (await engine.standings(policy)).filter(({ hold }) => hold === null).map(({ run }) => run);
    const [started, stop] = [[], new AbortController()];
    const execute = async ({ id }) => void started.push(id);
    const working = engine.work({ ...policy, execute, signal: stop.signal, complain: (fault) => started.push(fault) });
    stop.abort();
    await working;
    expect(started).toEqual(free);
    await ledger.destroy();
  });
  await fc.assert(property, { seed: 3, numRuns: 40 });
});

test("the queue's page shows the oldest hundred, and counts all", async () => {
  using home = scratch();
  const ledger = await openSqliteLedger(":memory:");
  const ids = [];
  for (let at = 0; at < 130; at++) ids.push((await addRun(ledger, { repository: at % 10 ? "a" : "b" })).id);
  const { runs, inAll } = await queueLines({ ledger, env: { HOME: home.path } });
  expect([runs.map(({ run }) => run), inAll]).toEqual([ids.slice(0, 100), 130]);
  await ledger.destroy();
});
