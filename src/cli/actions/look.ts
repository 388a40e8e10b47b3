import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { clip, headline } from "../../core/text.js";
import { repositoryOf } from "../../factory/repositories.js";
import { type Details, detailsOf, listRuns } from "../../factory/results.js";
import { findRun } from "../../ledger/runs.js";
import { readableFolder } from "../../factory/run-files.js";
import { endingLines } from "../ending.js";
import { wholeNumber } from "../flags.js";
import { mark } from "../live.js";
import type { Session } from "../session.js";
import { duration, indent, inert, oneLine, table } from "../terminal.js";

export async function status(session: Session, _: [], flags: { all?: boolean; limit?: string }): Promise<undefined> {
  const limit = wholeNumber("--limit", flags.limit ?? (session.json ? "1000" : "20"));
  const repository = flags.all ? undefined : await session.repository().catch(() => undefined);
  const runs = await listRuns(await session.factory(), { repository: repository?.id, limit });
  session.print({ runs }, () => {
    if (runs.length === 0) return ['No runs yet. Start one with: jidoka run "…"'];
    const rows = runs.map(({ run, status, title, branch, reason, updatedAt }) => [
      ...[run, status, `${duration(Date.now() - Date.parse(updatedAt)).replace(/\.\ds$/, "s")} ago`],
      ...[headline(oneLine(title), 44), branch ? oneLine(branch) : headline(oneLine(reason), 70)],
    ]);
    // A branch is there to be copied, so only a reason is cut to fit the terminal.
    const { interactive, width } = session.out;
    const lines = table([["RUN", "STATUS", "CHANGED", "TASK", "BRANCH OR REASON"], ...rows]);
    return lines.map((line, at) => (interactive && !runs[at - 1]?.branch ? headline(line, width) : line));
  });
}

function phaseLines({ out }: Session, { phases }: Details): string[] {
  const rows = phases.map(({ key, lane, role, startedAt, endedAt, summary, calls }) => {
    const priced = calls.flatMap(({ usd }) => usd ?? []);
    const usd = priced.length > 0 ? `$${priced.reduce((sum, each) => sum + each).toFixed(2)}` : "";
    const took = endedAt ? duration(Date.parse(endedAt) - Date.parse(startedAt)) : "";
    return [oneLine(key), role ?? lane, took, usd, oneLine(summary)];
  });
  return table(rows).map((line, index) => `${mark(out, phases[index]?.status ?? "running")} ${line}`);
}

export async function show(session: Session, [id]: [string]): Promise<undefined> {
  const factory = await session.factory();
  const details = await detailsOf(factory, await findRun(factory.ledger, id));
  // The branch that is about to be named may have been made on another machine.
  if (factory.fleet && details.branch) await session.repository().catch(() => {});
  const folder = await readableFolder(factory, details.run, "artifacts");
  const artifacts = existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
  const evidence = details.findings.slice(0, 5).filter((each) => each.evidence?.trim());
  session.print({ ...details, artifacts }, () => [
    `${session.out.paint("bold", oneLine(details.title))} (workflow ${details.workflow}, work ${details.work})`,
    ...phaseLines(session, details),
    ...(artifacts.length > 0 ? ["", "Artefacts:", ...artifacts.map((path) => `  ${oneLine(path)}`)] : []),
    ...evidence.flatMap(({ message, evidence = "" }) => [
      "",
      oneLine(message),
      indent(inert(clip(evidence.trim(), 1500)), "  │ "),
    ]),
    ...endingLines(session.out, details, true),
  ]);
}

export async function diff(session: Session, [id]: [string]): Promise<undefined> {
  const factory = await session.factory();
  const row = await findRun(factory.ledger, id);
  const { id: run, base, head } = row;
  const { git } = await repositoryOf(factory, row);
  const { out, json } = session;
  const patch = await git.bytes([
    "diff-tree",
    "-p",
    "-M",
    ...(out.interactive ? [] : ["--binary"]),
    base,
    head ?? base,
  ]);
  // Piped, it is the exact patch, for `git apply`.
  if (!json && !out.interactive) return void out.write(patch);
  const colours = { "+": "green", "-": "red", "@": "cyan" } as const;
  const paint = (line: string) => {
    const colour = colours[line[0] as keyof typeof colours];
    return colour ? out.paint(colour, line) : line;
  };
  session.print({ run, base, commit: head, diff: patch.toString() }, () =>
    inert(patch.toString()).split("\n").map(paint),
  );
}
