import type { IssueOutcome, NightOutcome } from "../../factory/backlog/outcome.js";
import { STOPS } from "../../intake/backlog/stop.js";
import { findingLines } from "../ending.js";
import { inert, oneLine, table, type Terminal } from "../terminal.js";

function rowOf({ id, status, title, why, result }: IssueOutcome): string[] {
  return [id, status, oneLine(why ? `${title}: ${why}` : (result?.branch ?? title))];
}

function issueLines({ issues, order }: NightOutcome): string[] {
  if (!order) return table(issues.map(rowOf));
  const titles = new Map(issues.map(({ id, title }) => [id, oneLine(title)]));
  const taken = new Set(order);
  const listed = (heading: string, rows: string[][]) =>
    rows.length > 0 ? [heading, ...table(rows).map((line) => `  ${line}`)] : [];
  return [
    ...listed(
      "It would take, in this order:",
      order.map((id) => [id, titles.get(id) ?? ""]),
    ),
    ...listed("It would leave:", issues.filter(({ id }) => !taken.has(id)).map(rowOf)),
  ];
}

function intoLine({ branch, commit, result }: NonNullable<NightOutcome["into"]>): string {
  if (commit) return `The accepted changes are on ${branch}, checked as a whole.`;
  return `Nothing was gathered on ${branch}.${result ? ` Run ${result.run} is ${result.status}: ${result.reason}` : ""}`;
}

/** Every issue with its branch or the reason that it is left, and then why the backlog stopped. */
export function nightLines(terminal: Terminal, outcome: NightOutcome): string[] {
  const { stop, detail, findings = [], into, events, issues, order } = outcome;
  const [exitCode, words] = STOPS[stop];
  const stopped = !order && issues.find(({ why, result }) => why && result)?.result;
  return [
    ...issueLines(outcome),
    "",
    `${terminal.paint("bold", terminal.paint(exitCode === 0 ? "green" : "yellow", stop))}  ${words}`,
    ...(detail ? [inert(detail)] : []),
    ...findingLines(terminal, findings.slice(1)),
    ...(into ? [oneLine(intoLine(into))] : []),
    ...(stopped
      ? [`See what a run needs with: jidoka show ${stopped.run}. To start an issue afresh, set its STATUS to ready.`]
      : []),
    ...(events ? [terminal.paint("dim", `Events: ${events}`)] : []),
  ];
}
