import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { stateFolder } from "../../config/folders.js";
import { JidokaError } from "../../core/errors.js";
import { settle } from "../../core/result.js";
import { dryRun } from "../../factory/backlog/dry-run.js";
import { MOST_RETRIES } from "../../factory/backlog/orders.js";
import type { NightOutcome } from "../../factory/backlog/outcome.js";
import type { NightOptions } from "../../factory/backlog/settings.js";
import { IssueFolder } from "../../intake/backlog/folder.js";
import { deadlineOf } from "../../intake/backlog/deadline.js";
import { STOPS } from "../../intake/backlog/stop.js";
import type { Adapters } from "../../phases/execution.js";
import { isDiskFull } from "../../phases/stops.js";
import { findProgram } from "../../system/files.js";
import { badUsage, wholeNumber } from "../flags.js";
import { LiveView } from "../live.js";
import type { Session } from "../session.js";
import { readTask } from "../task-file.js";
import { oneLine, TONES } from "../terminal.js";
import { nightLines } from "./backlog-lines.js";

const MOST_PARALLEL = 64;

interface BacklogFlags {
  parallel?: string;
  maxIterations?: string;
  maxRetries?: string;
  until?: string;
  base?: string;
  into?: string;
  from?: string;
  implementer?: string;
  checker?: string;
  reviewer?: string;
  sandboxAdapters?: boolean;
  dryRun?: boolean;
  resume?: boolean;
}

function adaptersOf({ cwd, env }: Session, flags: BacklogFlags): Adapters | undefined {
  const programs = (["implementer", "checker", "reviewer"] as const).flatMap((name) => {
    const typed = flags[name];
    if (typed === undefined) return [];
    const program =
      findProgram(typed.includes("/") ? resolve(cwd, typed) : typed, env) ?? findProgram(resolve(cwd, typed), env);
    if (program) return [[name, program] as const];
    throw badUsage(`--${name} takes a program, and "${typed}" is not one.`, "Give the path of an executable file.");
  });
  if (programs.length > 0) return { ...Object.fromEntries(programs), sandboxed: flags.sandboxAdapters };
  if (flags.sandboxAdapters) throw badUsage("--sandbox-adapters needs --implementer, --checker or --reviewer.");
  return undefined;
}

function settingsOf(flags: BacklogFlags) {
  const count = (flag: string, typed: string | undefined, least?: number, most?: number) =>
    typed === undefined ? undefined : wholeNumber(flag, typed, least, most);
  return {
    base: flags.base,
    into: flags.into,
    resume: flags.resume,
    parallel: count("--parallel", flags.parallel, 1, MOST_PARALLEL),
    maxIterations: count("--max-iterations", flags.maxIterations),
    maxRetries: count("--max-retries", flags.maxRetries, 0, MOST_RETRIES),
    deadline: flags.until === undefined ? undefined : deadlineOf(flags.until, Date.now()),
  };
}

async function outcomeOf(session: Session, path: string, flags: BacklogFlags): Promise<NightOutcome> {
  const { env, err, signal } = session;
  const settings = { ...settingsOf(flags), adapters: adaptersOf(session, flags) };
  if (flags.dryRun && flags.from !== undefined) throw badUsage("--from calls the planner, so it cannot be a dry run.");
  const folder = flags.from === undefined ? new IssueFolder(path) : undefined;
  const open = async () => {
    const [repository, factory] = await Promise.all([session.repository(), session.factory()]);
    return { repository, factory };
  };
  if (folder && flags.dryRun) {
    const hasLedger = env.JIDOKA_DATABASE_URL || existsSync(join(stateFolder(env), "ledger.db"));
    return dryRun(folder, hasLedger ? await open() : undefined, settings.maxIterations);
  }
  const { factory, repository } = await open();
  const labels = new Map<string, string>();
  using view = new LiveView(err, (run) => `${labels.get(run)} `);
  const options: NightOptions = {
    ...settings,
    signal,
    onEvent(event, label) {
      labels.set(event.run, label);
      view.hear(event);
    },
    onResult(result, label) {
      const { banner, tone } = settle(result);
      view.say(`${err.paint(TONES[tone], banner)} ${label} ${oneLine(result.branch ?? result.reason)}`);
    },
    say: (text) => view.say(err.paint("dim", `  ${oneLine(text)}`)),
  };
  if (folder)
    return await (await import("../../factory/backlog/night.js")).workBacklog(factory, repository, folder, options);
  const { draftBacklog } = await import("../../factory/backlog/draft.js");
  const file = resolve(session.cwd, flags.from ?? "");
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw badUsage(`There is no file ${file}.`, "Give --from a text file that says what to build.");
  const request = { path, spec: await readTask(session, file), base: flags.base };
  return await draftBacklog(factory, repository, request, options);
}

export async function backlog(session: Session, [folder]: [string], flags: BacklogFlags): Promise<number> {
  session.errorFields = (error) => {
    const passing = session.signal.aborted ? "interrupted" : isDiskFull(error) ? "persistence_failed" : undefined;
    const busy = error instanceof JidokaError && error.code === "backlog_busy";
    return { stop: passing ?? (busy ? "locked" : "malformed_input"), issues: [] };
  };
  const outcome = await outcomeOf(session, resolve(session.cwd, folder), flags);
  session.print(outcome, () => nightLines(session.out, outcome));
  return STOPS[outcome.stop][0];
}
