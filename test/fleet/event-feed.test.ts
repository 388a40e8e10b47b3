import { expect, test } from "vitest";
import { eventFeed } from "../../src/ledger/event-feed.js";
import { appendEvents, eventOf } from "../../src/ledger/events.js";
import { openPostgresLedger } from "../../src/ledger/postgres.js";
import { DatabaseAddress } from "../../src/ledger/postgres-address.js";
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
