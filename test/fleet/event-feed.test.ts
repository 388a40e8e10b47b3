import { sql } from "kysely";
import { expect, test } from "vitest";
import { Entries } from "../../src/delivery/queue/entries.js";
import { recordDecision } from "../../src/ledger/decisions.js";
import { eventFeed } from "../../src/ledger/event-feed.js";
import { appendEvents, eventOf, eventsAfter } from "../../src/ledger/events.js";
import { openPostgresLedger } from "../../src/ledger/postgres.js";
import { DatabaseAddress } from "../../src/ledger/postgres-address.js";
import { transition } from "../../src/ledger/runs.js";
import { addRun } from "../night/engine-conformance.js";
import { until } from "../support/factory.js";
import { testDatabase } from "../support/postgres.js";

test.each([
  ["commit", ["slow", "quick"]],
  ["rollback", ["quick"]],
])("the feed of all events waits for the %s of an earlier one", async (ending, expected) => {
  await using ledger = await openPostgresLedger(new DatabaseAddress(testDatabase()), { member: "test" });
  const note = (to, text) => appendEvents(to, [eventOf(text, null, { type: "notice", text })]);
  const slow = await ledger.startTransaction().execute();
  await note(slow, "slow");
  await note(ledger, "quick");
  const next = eventFeed(ledger);
  const early = [await next(0), await next(0), await next(0)];
  await slow[ending]().execute();
  const late = await until(() => next(0).then((events) => events.length > 0 && events));
  expect([early.flat(), late.map(({ text }) => text)]).toEqual([[], expected]);
});

const NOTE = { kind: "note", subject: "note", actor: "Ada", reason: "Use UTC", detail: "{}", time: 1 };

test.each([
  ["a note", (ledger, { id, work, repository }) => recordDecision(ledger, { ...NOTE, run: id, work, repository })],
  [
    "a place in the merge queue",
    (ledger, { id, repository }) =>
      new Entries(ledger, { repository, target: "main" }).add([{ run: id, revision: "", trial: null }], "Ada"),
  ],
])("whoever follows one run misses no event when %s comes during its owner's write", async (_, write) => {
  await using ledger = await openPostgresLedger(new DatabaseAddress(testDatabase()), { member: "test" });
  const run = await addRun(ledger);
  const owner = await ledger.startTransaction().setIsolationLevel("read committed").execute();
  await transition(owner, run, { to: "blocked", actor: "test", reason: "" });
  let written = false;
  const writing = write(ledger, run).then(() => (written = true));
  const waiters = sql`select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  await until(async () => written || (await waiters.execute(ledger)).rows.length > 0);
  const early = await eventsAfter(ledger, 0, run.id);
  await owner.commit().execute();
  await writing;
  expect([...early, ...(await eventsAfter(ledger, early.at(-1)?.id ?? 0, run.id))]).toHaveLength(2);
});
