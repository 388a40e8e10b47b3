import { quote } from "shell-quote";
import { JidokaError } from "../../core/errors.js";
import { blocking, type Finding } from "../../core/findings.js";
import { repairable } from "../../core/report.js";
import { type Result, settle } from "../../core/result.js";
import type { Factory } from "../../factory/factory.js";
import { land as landChanges } from "../../factory/landing/land.js";
import type { QueueEntry } from "../../factory/merge-queue.js";
import { repositoryOf } from "../../factory/repositories.js";
import { resultOf } from "../../factory/results.js";
import { findRun, getRun, type RunRow } from "../../ledger/runs.js";
import { findingLines, nextSteps } from "../ending.js";
import { badUsage } from "../flags.js";
import { LiveView } from "../live.js";
import type { Session } from "../session.js";
import { oneLine, table, type Terminal } from "../terminal.js";

interface Outcome extends QueueEntry {
  /** How the run that held it ended. */
  result?: Result;
  /** Commands to go on with, in order. */
  next: string[];
}

/** `together` names all the changes that this run held. */
function waysOn({ target }: QueueEntry, together: string, result: Result | undefined): string[] {
  const again = (id: string) => `jidoka land ${id} --into ${quote([target])}`;
  if (!result || result.error || ["cancelled", "interrupted", "accepted"].includes(result.status))
    return [again(together)];
  if (result.limit) return [...(nextSteps(result).at(-1) ?? []).slice(0, 1), again(result.work)];
  const open = blocking(result.findings);
  // Each change's edit of a protected file was waived, but not what the merge makes of them.
  if (open.length === 0 || repairable(open).some(({ gate }) => gate !== "protected"))
    return [`jidoka revise ${result.run} "…"`, again(result.work)];
  const waive = ({ id, gate }: Finding) =>
    `jidoka waive ${result.run} ${id} --class ${gate === "checks" ? "known-failure" : "intended"} --reason "…"`;
  return [...open.map(waive), again(together)];
}

async function outcomeOf(factory: Factory, entry: QueueEntry, all: QueueEntry[]): Promise<Outcome> {
  if (entry.state === "landed") return { ...entry, next: [] };
  const result = entry.trial ? await resultOf(factory, await getRun(factory.ledger, entry.trial)) : undefined;
  const together = all.filter(({ state, trial }) => state === entry.state && trial === entry.trial);
  return { ...entry, result, next: waysOn(entry, together.map(({ run }) => run).join(" "), result) };
}

function linesOf(out: Terminal, outcomes: Outcome[]): string[] {
  const landed = outcomes.filter(({ state }) => state === "landed");
  const rows = landed.map(({ run, commit, title }) => [run, commit?.slice(0, 12) ?? "", oneLine(title)]);
  return [
    ...table(rows).map((line) => `${out.paint("green", "LANDED")}  ${line}`),
    ...outcomes
      .filter((each) => !landed.includes(each))
      .flatMap(({ run, title, reason, result, next }) => [
        "",
        `${out.paint("red", "HELD")}  ${run}  ${oneLine(title)}`,
        `  ${oneLine(reason)}`,
        ...findingLines(out, blocking(result?.findings ?? [])),
        "  Its work is kept. To go on:",
        ...next.map((command) => `    ${oneLine(command)}`),
      ]),
    "",
    `${landed.length} of ${outcomes.length} landed on ${oneLine(outcomes[0]?.target ?? "")}.`,
  ];
}

export async function land(session: Session, [ids]: [string[]], { into }: { into?: string }): Promise<number> {
  if (!into) throw badUsage("Name the branch to land on.", "For example: jidoka land RUN --into main");
  const { err, signal } = session;
  const factory = await session.factory();
  const runs = await Promise.all(ids.map((id) => findRun(factory.ledger, id)));
  // As with every command that names a run, it need not be typed inside that run's repository.
  const here = await session.repository().catch((error: unknown) => {
    if (!(error instanceof JidokaError)) throw error;
  });
  const [first] = runs as [RunRow];
  const repository = here?.id === first.repository ? here : await repositoryOf(factory, first);
  const view = new LiveView(err);
  const say = (text: string) => view.say(err.paint("dim", oneLine(text)));
  const entries = await landChanges(factory, repository, { runs, into, signal, say, onEvent: view.hear }).finally(() =>
    view[Symbol.dispose](),
  );
  signal.throwIfAborted();
  const changes = await Promise.all(entries.map((entry) => outcomeOf(factory, entry, entries)));
  const held = changes.filter(({ state }) => state !== "landed");
  session.print({ landed: held.length === 0, changes }, () => linesOf(session.out, changes));
  return held.length === 0 ? 0 : Math.min(...held.map(({ result }) => (result && settle(result).exitCode) || 1));
}
