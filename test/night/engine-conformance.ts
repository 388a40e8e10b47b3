import { expect, test } from "vitest";
import { getRun, newId, transition } from "../../src/ledger/runs.js";
import { thisProcess } from "../../src/system/process-identity.js";
import { until } from "../support/factory.js";

const OPEN = { paused: false, total: 100, perRepository: 100, reviewRoom: Infinity, recoveries: 2 };
const DEAD_OWNER = "1-0000000000";

/** Adds a run to a ledger, with no repository behind it. */
export async function addRun(ledger, fields = {}) {
  const [id, now] = [newId(), Date.now()];
  const row = {
    id,
    work: id,
    repository: "a",
    checkout: "/nowhere",
    title: id,
    task: "",
    workflow: "change",
    definition: "",
    options: "{}",
    sandbox: "none",
    status: "queued",
    reason: "",
    base: "",
    findings: "[]",
    epoch: 1,
    served: 1,
    created_at: now,
    updated_at: now,
    ...fields,
  };
  await ledger.insertInto("runs").values(row).execute();
  return getRun(ledger, row.id);
}

/**
 * What every engine must do. `open()` gives `{ ledger, engine() }` and is disposed of afterwards; each call of
 * `engine()` stands for another process on the same ledger.
 */
export function engineConformance(open) {
  async function bench(changed = {}) {
    const store = await open();
    const { ledger } = store;
    const limits = { ...OPEN, ...changed };
    const policy = { limits: async () => limits, adopts: () => false };
    const [started, faults, working, releases] = [[], [], [], new Map()];
    const stop = new AbortController();
    const end = (run, to = "accepted", changes = {}) =>
      ledger
        .transaction()
        .execute((transaction) => transition(transaction, run, { to, actor: "test", reason: "", changes }));
    const holdThenEnd = (run) => new Promise((resolve) => releases.set(run.id, resolve)).then(() => end(run));
    return {
      ledger,
      limits,
      started,
      faults,
      stop,
      end,
      working,
      engine: store.engine(),
      add: (fields) => addRun(ledger, fields),
      status: async ({ id }) => (await getRun(ledger, id)).status,
      holds: async () => (await store.engine().standings(policy)).map(({ hold }) => hold),
      release: ({ id }) => releases.get(id)(),
      work(execute = holdThenEnd, more = {}) {
        const worker = { ...policy, signal: stop.signal, complain: (error) => faults.push(error), ...more };
        working.push(store.engine().work({ ...worker, execute: async (run) => (started.push(run.id), execute(run)) }));
      },
      async [Symbol.asyncDispose]() {
        stop.abort();
        for (const release of releases.values()) release();
        await Promise.all(working);
        await store[Symbol.asyncDispose]();
      },
    };
  }

  test("a blocked run goes on once a person's decision has woken it, and not before", async () => {
    await using it = await bench();
    const undecided = await it.add({ status: "blocked" });
    const decided = await it.add({ status: "blocked", wake_at: Date.now() });
    it.work(it.end);
    await until(async () => (await it.status(decided)) === "accepted");
    expect([it.started, await it.status(undecided)]).toEqual([[decided.id], "blocked"]);
  });

  test("two workers execute each run once, and share the limits", async () => {
    await using it = await bench({ total: 3, perRepository: 2 });
    const runs = [];
    for (const repository of "aaabb") runs.push(await it.add({ repository }));
    it.work();
    it.work();
    const startedIn = (name) => runs.filter((run) => run.repository === name && it.started.includes(run.id));
    const over = new Set();
    for (let ended = 0; ended < runs.length; ended++) {
      const underWay = () => runs.filter(({ id }) => it.started.includes(id) && !over.has(id));
      const left = (name) => runs.filter((run) => run.repository === name && !over.has(run.id)).length;
      const room = Math.min(3, Math.min(2, left("a")) + Math.min(2, left("b")));
      await until(() => underWay().length >= room);
      expect(underWay()).toHaveLength(room);
      expect(underWay().filter(({ repository }) => repository === "a").length).toBeLessThanOrEqual(2);
      if (ended === 0) {
        expect(await it.holds()).toEqual(["total", "total"]);
        expect(startedIn("a")).not.toContain(runs[2]);
      }
      const last = underWay().at(-1);
      over.add(last.id);
      it.release(last);
      await until(async () => (await it.status(last)) === "accepted");
    }
    expect(it.started.toSorted()).toEqual(runs.map(({ id }) => id).toSorted());
  });

  test("a repository's runs start oldest first, and its cap holds back no other repository", async () => {
    await using it = await bench({ perRepository: 1 });
    const runs = [];
    for (const repository of "aaab") runs.push(await it.add({ repository }));
    it.work();
    await until(() => it.started.length === 2);
    expect(it.started.toSorted()).toEqual([runs[0].id, runs[3].id].toSorted());
    expect(await it.holds()).toEqual(["repository", "repository"]);
    it.release(runs[0]);
    await until(() => it.started.length === 3);
    expect(it.started[2]).toBe(runs[1].id);
  });

  test("a pause holds every run until it is lifted", async () => {
    await using it = await bench({ paused: true });
    const run = await it.add();
    let asked = 0;
    it.work(it.end, { limits: async () => (asked++, it.limits) });
    await until(() => asked > 2);
    expect([it.started, await it.holds()]).toEqual([[], ["paused"]]);
    it.limits.paused = false;
    await until(async () => (await it.status(run)) === "accepted");
  });

  test("a run that a live process executes by itself counts, and is never taken", async () => {
    await using it = await bench({ total: 1 });
    const owned = await it.add({ status: "running", owner: thisProcess(), served: 0 });
    const queued = await it.add();
    expect(await it.engine.queue(owned)).toBe(false);
    it.work();
    expect(await it.holds()).toEqual(["total"]);
    await it.end(owned);
    await until(() => it.started.length > 0);
    expect(it.started).toEqual([queued.id]);
  });

  test("an execution queued for later holds no place, and starts no sooner than its time", async () => {
    await using it = await bench({ total: 1 });
    const [later, never, now] = [
      await it.add({ status: "blocked" }),
      await it.add({ status: "blocked" }),
      await it.add(),
    ];
    const at = Date.now() + 200;
    await it.engine.queue(later, at);
    await it.engine.queue(never, at + 86_400_000);
    const times = new Map();
    it.work((run) => (times.set(run.id, Date.now()), it.end(run)));
    await until(() => times.has(later.id) && times.has(now.id));
    expect(times.get(later.id)).toBeGreaterThanOrEqual(at);
    expect(await it.holds()).toEqual(["time"]);
  });

  test("a run whose owner keeps dying is recovered a bounded number of times, whichever worker counts", async () => {
    await using it = await bench();
    const run = await it.add({ status: "running", owner: DEAD_OWNER });
    const die = ({ id }) => it.ledger.updateTable("runs").set({ owner: DEAD_OWNER }).where("id", "=", id).execute();
    it.work(die);
    it.work(die);
    await until(async () => (await it.status(run)) === "blocked");
    expect(it.started).toHaveLength(OPEN.recoveries);
  });

  test("what has ended, waits for a person or was never handed over is left alone", async () => {
    await using it = await bench();
    for (const status of ["cancelled", "accepted", "rejected", "blocked", "waiting"]) await it.add({ status });
    await it.add({ status: "running", owner: DEAD_OWNER, served: 0 });
    const adopted = await it.add({ status: "running", owner: DEAD_OWNER, served: 0 });
    const woken = await it.add({ status: "waiting", wake_at: 1 });
    it.work(it.end, { adopts: ({ id }) => id === adopted.id });
    await until(() => it.started.includes(woken.id) && it.started.includes(adopted.id));
    expect(it.started).toHaveLength(2);
  });

  test("an execution that throws gives up its place, and the engine goes on", async () => {
    await using it = await bench({ total: 1 });
    const [bad, good] = [await it.add(), await it.add()];
    it.work((run) => (run.id === bad.id ? Promise.reject(new Error("broken")) : it.end(run)));
    await until(async () => (await it.status(good)) === "accepted");
    expect(it.faults[0].message).toBe("broken");
  });

  test("after the signal nothing starts, and work settles only when executions have ended", async () => {
    await using it = await bench({ total: 1 });
    const [first, second] = [await it.add(), await it.add()];
    it.work();
    await until(() => it.started.length === 1);
    it.stop.abort();
    setImmediate(() => it.release(first));
    await it.working[0];
    expect([await it.status(first), await it.status(second)]).toEqual(["accepted", "queued"]);
  });
}
