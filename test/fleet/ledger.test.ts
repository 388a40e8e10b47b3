import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Redactor } from "../../src/core/redact.js";
import { eventsAfter } from "../../src/ledger/events.js";
import { Journal, phasesOf } from "../../src/ledger/journal.js";
import { findRun, getRun, transition } from "../../src/ledger/runs.js";
import { getDocument, getFact, putDocument, setFact } from "../../src/ledger/store.js";
import { addRun } from "../night/engine-conformance.js";
import { LEDGERS, testLedger } from "../support/ledgers.js";

const times = (count, each) => Promise.all(Array.from({ length: count }, (_, at) => each(at)));
const move = (ledger, run, to) =>
  ledger.transaction().execute((each) => transition(each, run, { to, actor: "", reason: "" }));

const phaseOf = (run, more = {}) => ({
  run: run.id,
  key: "build",
  position: 1,
  name: "build",
  lane: "agent",
  role: null,
  input_hash: "",
  status: "running",
  summary: "",
  commit_in: "",
  state: "{}",
  outcome: null,
  started_at: Date.now(),
  ended_at: null,
  ...more,
});

describe.each(LEDGERS)("a ledger on %s", (kind) => {
  test("gives back any text, and times as numbers", async () => {
    await using it = await testLedger(kind);
    const kept = async (text) => (await getDocument(it.ledger, await putDocument(it.ledger, text))) === text;
    await fc.assert(fc.asyncProperty(fc.string({ unit: "binary" }), kept), {
      seed: 9,
      examples: [["a\0b"], ["'; --"]],
    });
    const run = await addRun(it.ledger, { wake_at: 2 ** 52, reason: "a\0b" });
    expect([run.seq, run.wake_at, run.reason[0]]).toEqual([1, 2 ** 52, "a"]);
  });

  test("lets transactions take turns, so that none loses another's change", async () => {
    await using it = await testLedger(kind);
    const count = (each) => getFact(each, "count").then((before = 0) => setFact(each, "count", before + 1));
    await times(30, () => it.ledger.transaction().execute(count));
    expect(await getFact(await it.reopen(), "count")).toBe(30);
  });

  test("moves a run once, however many try", async () => {
    await using it = await testLedger(kind);
    const run = await addRun(it.ledger);
    expect((await times(10, () => move(it.ledger, run, "running"))).filter(Boolean)).toHaveLength(1);
    expect(await eventsAfter(it.ledger, 0)).toMatchObject([{ type: "status", from: "queued", to: "running" }]);
  });

  test("takes nothing from an owner whose run has changed hands", async () => {
    await using it = await testLedger(kind);
    const run = await addRun(it.ledger, { status: "running" });
    const journal = new Journal(it.ledger, run, () => {}, new Redactor());
    await move(it.ledger, run, "interrupted");
    journal.stage(phaseOf(run));
    journal.attach((each) => setFact(each, "attached", 1));
    await expect(journal.close({ status: "accepted", reason: "" })).rejects.toMatchObject({ code: "not_owner" });
    const left = [await phasesOf(it.ledger, run.id), await getFact(it.ledger, "attached")];
    expect([...left, (await getRun(it.ledger, run.id)).status]).toEqual([[], undefined, "interrupted"]);
  });

  test("stores a run's writes in order, and what a failed one carried with the next", async () => {
    await using it = await testLedger(kind);
    const run = await addRun(it.ledger, { status: "running" });
    const journal = new Journal(it.ledger, run, () => {}, new Redactor());
    journal.stage(phaseOf(run));
    const outcomes = times(20, (at) => {
      journal.emit(null, { type: "notice", text: String(at) });
      return journal
        .write((each) => (at % 3 ? setFact(each, "last", at) : Promise.reject(new Error())))
        .catch(() => {});
    });
    await outcomes;
    expect((await eventsAfter(it.ledger, 0, run.id)).map(({ text }) => text)).toEqual(await times(20, String));
    expect([await getFact(it.ledger, "last"), (await phasesOf(it.ledger, run.id)).length]).toEqual([19, 1]);
  });

  test("finds a run by the start of its id, and says when that is not enough", async () => {
    await using it = await testLedger(kind);
    for (const id of ["a2bb", "ab22", "ab2z", "abcd"]) await addRun(it.ledger, { id });
    expect((await findRun(it.ledger, "ABC")).id).toBe("abcd");
    await expect(findRun(it.ledger, "ab2")).rejects.toMatchObject({ code: "ambiguous_id" });
    await expect(findRun(it.ledger, "a%")).rejects.toMatchObject({ code: "unknown_run" });
  });

  test("refuses a newer format, and changes nothing", async () => {
    await using it = await testLedger(kind);
    await it.ledger.updateTable("schema_version").set({ version: 99 }).execute();
    await expect(it.reopen()).rejects.toMatchObject({ code: "newer_ledger" });
    expect(await it.ledger.selectFrom("schema_version").selectAll().execute()).toEqual([{ version: 99 }]);
  });
});
