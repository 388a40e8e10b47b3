import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentEvent } from "../../core/agent-events.js";
import type { RunEvent } from "../../core/events.js";
import { clip } from "../../core/text.js";
import { statusOf } from "../../engine/ownership.js";
import { logFilesOf } from "../../factory/logs.js";
import { eventsAfter, type StoredEvent } from "../../ledger/events.js";
import { findRun, getRun } from "../../ledger/runs.js";
import { readText } from "../../system/files.js";
import type { Session } from "../session.js";
import { indent, inert } from "../terminal.js";

const FOLLOW_MS = 200;
const SHOWN_PER_FILE = 20_000;

function describeAgent(event: AgentEvent): string | undefined {
  if (event.type === "text" || event.type === "notice") return event.text;
  if (event.type === "tool-started") return `${event.tool}: ${event.summary}`;
  return event.type === "tool-ended" && event.failed ? `failed: ${event.output}` : undefined;
}

function describe(event: RunEvent): string | undefined {
  switch (event.type) {
    case "status":
      return `${event.to}${event.reason && `: ${event.reason}`}`;
    case "phase-started":
      return `started${event.role ? ` (${event.role})` : ""}`;
    case "phase-ended":
      return `${event.status}${event.summary && `: ${event.summary}`}`;
    case "agent":
      return describeAgent(event.event);
    case "move":
      return `${event.actor} moved ${event.from} to ${event.to}`;
    case "decision":
      return `${event.kind} by ${event.actor}${event.reason && `: ${event.reason}`}`;
    case "notice":
      return event.text;
  }
}

export async function logs(session: Session, [id]: [string], { follow }: { follow?: boolean }): Promise<undefined> {
  const factory = await session.factory();
  const { ledger } = factory;
  const { out, json, signal } = session;
  const run = (await findRun(ledger, id)).id;

  const print = async (event: RunEvent) => {
    const text = describe(event);
    const place = `${new Date(event.time).toTimeString().slice(0, 8)} ${event.phase ?? "run"}`;
    if (event.type === "phase-ended") {
      const files = (await logFilesOf(factory, run, event.phase))[0]?.files ?? [];
      // An agent's raw stream has been shown as events; a command's output has not.
      for (const file of files) {
        if (basename(file) !== "agent.log")
          out.line(indent(inert(clip(readText(file) ?? "", SHOWN_PER_FILE).trimEnd()), "  │ "));
        out.line(out.paint("dim", `  └ ${inert(file)}`));
      }
    }
    if (text) out.line(`${out.paint("dim", inert(place))}  ${indent(inert(text.trim()), "    ").trimStart()}`);
  };

  const events: StoredEvent[] = [];
  for (let last = 0; !signal.aborted;) {
    const row = await getRun(ledger, run);
    const page = await eventsAfter(ledger, last, run);
    last = page.at(-1)?.id ?? last;
    if (json) events.push(...page);
    else for (const event of page) await print(event);
    if (page.length > 0) continue;
    if (!follow || !(["running", "queued"].includes(statusOf(row)) || row.wake_at !== null)) break;
    await sleep(FOLLOW_MS);
  }
  if (json) session.print({ run, events, logs: await logFilesOf(factory, run) }, () => []);
}
