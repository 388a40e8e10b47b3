import { duration as durationValue } from "../../config/values.js";
import { describeCost, type Result } from "../../core/result.js";
import { headline } from "../../core/text.js";
import { describePause } from "../../dispatch/quota.js";
import { breakdown, GROUPINGS } from "../../factory/cost.js";
import { morningReport, type Queue, queueOf } from "../../factory/report.js";
import { nextSteps } from "../ending.js";
import { badUsage } from "../flags.js";
import type { Session } from "../session.js";
import { oneLine, table } from "../terminal.js";

const ROWS_SHOWN = 20;

function timeAgo(typed: string): number {
  const { data } = durationValue.safeParse(typed);
  if (data !== undefined) return Math.max(0, Date.now() - Math.round(data));
  throw badUsage(`--since takes a duration such as 12h or 7d, and not "${typed}".`);
}

const clock = (time: number | string) => new Date(time).toLocaleString();
const short = (text: string, limit: number) => headline(oneLine(text), limit);
const indented = (lines: string[]) => lines.map((line) => `  ${line}`);
const cut = (lines: string[]) =>
  lines.length > ROWS_SHOWN
    ? [...lines.slice(0, ROWS_SHOWN), `… and ${lines.length - ROWS_SHOWN} more, in --json`]
    : lines;

const section = ({ out }: Session, title: string, lines: string[]) =>
  lines.length === 0 ? [] : ["", out.paint("bold", title), ...indented(lines)];

export async function cost(session: Session, _: [], flags: { since?: string; all?: boolean }): Promise<undefined> {
  const since = flags.since === undefined ? 0 : timeAgo(flags.since);
  const repository = flags.all ? undefined : await session.repository().catch(() => undefined);
  const costs = await breakdown(await session.factory(), { since, repository: repository?.id });
  session.print(costs, () => [
    `${repository ? "This repository" : "All repositories"}: ${describeCost(costs.total)}`,
    ...GROUPINGS.flatMap((by) =>
      section(session, `By ${by}`, cut(table(costs[by].map((row) => [short(row.name, 60), describeCost(row)])))),
    ),
    ...(costs.total.estimated ? ["", '"About" marks a list price, which a subscription does not bill.'] : []),
  ]);
}

function queueLines({ server, runners, paused, runs, providers, windows }: Queue): string[] {
  const rows = runs.map(({ run, status, title, why, until, reason }) => [
    ...[run, status, short(title, 44)],
    until === null ? (why ?? "") : `Until ${clock(until)}. ${short(reason, 100)}`,
  ]);
  const machines = (runners ?? []).map(({ name, runs, capacity, draining, version, offers }) => [
    ...[`  ${oneLine(name)}`, `${runs.length} of ${capacity}`, draining ? "draining" : "", oneLine(version)],
    oneLine(offers.join(" ")),
  ]);
  const unserved = !server && !runners && runs.some(({ status }) => status === "queued" || status === "interrupted");
  return [
    ...(paused ? [oneLine(`${paused.actor} paused the queue at ${clock(paused.time)}. ${paused.reason}`)] : []),
    ...(unserved ? ["No server is running. Start one with: jidoka serve"] : []),
    ...cut(table(rows)),
    ...(runners ? [runners.length > 0 ? "Runners:" : "No runner is at work.", ...table(machines)] : []),
    ...(runners && !server ? ["No server is running, so there is no page, schedule or intake: jidoka serve"] : []),
    ...providers.map((pause) => `Until ${clock(pause.until)}, ${short(describePause(pause.provider, pause), 160)}`),
    ...windows.map(({ provider, name, used, resetsAt }) =>
      oneLine(
        `${provider} has used ${Math.round(used * 100)}% of its ${name} window${resetsAt ? `, which resets at ${clock(resetsAt)}` : ""}.`,
      ),
    ),
  ];
}

export async function queue(session: Session): Promise<undefined> {
  const state = await queueOf(await session.factory());
  session.print(state, () => [
    ...(state.runs.length === 0 ? ["Nothing is running or in line."] : []),
    ...queueLines(state),
  ]);
}

export async function report(session: Session, _: [], flags: { since?: string }): Promise<undefined> {
  const page = await morningReport(await session.factory(), timeAgo(flags.since ?? "24h"));
  const withSteps = (results: (Result & { repository: string })[]) =>
    results.map((result) => ({
      ...result,
      next: nextSteps(result).map(([command = "", why = ""]) => ({ command, why })),
    }));
  const lists = { needsYou: withSteps(page.needsYou), ready: withSteps(page.ready), failed: withSteps(page.failed) };
  const entries = (title: string, results: ReturnType<typeof withSteps>) =>
    section(
      session,
      `${title} (${results.length})`,
      results.flatMap(({ run, title: task, repository, reason, branch, next }) => [
        `${oneLine(task)} ${session.out.paint("dim", oneLine(`${run} in ${repository}`))}`,
        ...indented([
          short(branch ?? reason, 300),
          ...table(next.map(({ command, why }) => [`$ ${oneLine(command)}`, `# ${why}`])),
        ]),
      ]),
    );
  session.print({ ...page, ...lists }, () => [
    `Since ${clock(page.since)}: ${lists.ready.length} ready, ${lists.needsYou.length} for you, ${lists.failed.length} failed.`,
    ...entries("Needs you", lists.needsYou),
    ...entries("Ready", lists.ready),
    ...entries("Failed", lists.failed),
    ...section(
      session,
      "Schedules that could not start",
      page.failedSchedules.map(({ name, fault }) => `${name}: ${oneLine(fault)}`),
    ),
    ...section(session, "Under way", queueLines(page.queue)),
    ...section(session, "Cost", [describeCost(page.cost.total)]),
  ]);
}
