import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import { latestEventId } from "../factory/floor/activity.js";
import { eventFeed } from "../ledger/event-feed.js";
import { eventsAfter } from "../ledger/events.js";
import { findRun } from "../ledger/runs.js";
import { rest } from "../system/rest.js";
import { callerOf, type Site } from "./guards.js";

/** Other processes write events too, so the ledger is the only place to hear of them all. */
const POLL_MS = 40;
const PULSE_MS = 5000;
const RECONNECT_MS = 1000;

export async function streamEvents(site: Site, context: Context, asked: { after?: number; run?: string }) {
  const { ledger } = site.factory;
  const run = asked.run && (await findRun(ledger, asked.run)).id;
  const resumed = Number.parseInt(context.req.header("last-event-id") ?? "", 10);
  let last = resumed >= 0 ? resumed : (asked.after ?? (await latestEventId(ledger)));
  const pageAfter = run ? (after: number) => eventsAfter(ledger, after, run) : eventFeed(ledger);
  context.header("X-Accel-Buffering", "no");
  return streamSSE(context, async (stream) => {
    await stream.writeSSE({ event: "ready", id: String(last), data: "{}", retry: RECONNECT_MS });
    for (let pulse = Date.now(); !stream.aborted && !site.signal.aborted;) {
      const events = await pageAfter(last);
      for (const event of events) await stream.writeSSE({ id: String((last = event.id)), data: JSON.stringify(event) });
      if (Date.now() - pulse > PULSE_MS) {
        if (!(await callerOf(site, context))) return;
        await stream.write(":\n\n");
        pulse = Date.now();
      }
      await rest(events.length > 0 ? 1 : POLL_MS, site.signal);
    }
  });
}
