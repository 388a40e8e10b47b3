import { quote } from "shell-quote";
import { editsFrom, openRun } from "../../factory/open.js";
import { submitRevision } from "../../factory/revise.js";
import { findRun } from "../../ledger/runs.js";
import { announce, conclude, watch } from "../foreground.js";
import type { Session } from "../session.js";
import { inert } from "../terminal.js";

interface ReviseFlags {
  from?: string;
  workflow?: string;
  allow?: string[];
}

export async function revise(session: Session, [id, message]: [string, string], flags: ReviseFlags): Promise<number> {
  const factory = await session.factory();
  const old = await findRun(factory.ledger, id);
  const from = flags.from === undefined ? undefined : await editsFrom(factory, old, session.cwd, flags.from);
  const { workflow, allow } = flags;
  const { run, plan } = await submitRevision(factory, old, { message, from, workflow, allow });
  announce(session, run, [`goes on from run ${old.id}, with the workflow ${run.workflow}`, ...plan.notes]);
  return conclude(session, await watch(session, run, plan.equipment));
}

/** Only the path goes to stdout, for `cd "$(jidoka open RUN)"`. */
export async function open(session: Session, [id]: [string]): Promise<undefined> {
  const factory = await session.factory();
  const run = await findRun(factory.ledger, id);
  const opened = await openRun(factory, run, session.signal, (text) => session.err.line(inert(text)));
  session.print({ run: run.id, ...opened }, () => [opened.path]);
  const path = quote([opened.path]);
  if (opened.warning) session.err.line(`It has no dependencies. ${inert(opened.warning)}`);
  session.err.line("An agent wrote these files, and what you run there has no sandbox.");
  session.err.line(`To hand your edits back: jidoka revise ${run.id} "…" --from ${path}`);
  session.err.line(`When you are done: git worktree remove --force ${path}`);
}
