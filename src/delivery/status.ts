import { blocking } from "../core/findings.js";
import type { Stop } from "../core/result.js";
import { clip, fenced, headline } from "../core/text.js";
import { type Forge, ForgeUnavailable } from "../forge/forge.js";
import { literal } from "../gates/receipt/markdown.js";
import { decisionsOn } from "../ledger/decisions.js";
import type { Ledger } from "../ledger/tables.js";
import { getThread, putThread, type ThreadRow, threadsOfRun } from "../ledger/threads.js";
import type { Execution } from "../phases/execution.js";
import { forgeOf } from "./step.js";

/** It opens the comment, so that the comment is never read as a command. */
const MARK = "<!-- jidoka:status -->";
const SHOWN_LIMIT = 40_000;
const FINDINGS_SHOWN = 10;

/** Runs a function on the ledger. A run passes its journal's, which fails once the run has changed hands. */
export type Write = <T>(body: (ledger: Ledger) => Promise<T>) => Promise<T>;

/** Makes a thread's one comment say what the ledger holds for it. */
export async function publishStatus(forge: Forge, thread: ThreadRow, write: Write): Promise<void> {
  const body = `${MARK}\n${thread.status}`;
  const self = await forge.self();
  const isOurs = (each: { author: { login: string }; body: string }) =>
    each.author.login === self && each.body.startsWith(MARK);
  let comment = (await forge.comments(thread.number)).find(isOurs);
  if (comment?.body !== body) {
    await write(async () => {});
    comment = await (comment ? forge.editComment(comment, body) : forge.addComment(thread.number, body));
  }
  const shown_at = comment.updatedAt;
  await write((ledger) => putThread(ledger, thread, { shown_at }));
}

/** Records a thread's status and shows it. What cannot be shown now stays unshown in the ledger, for the next poll. */
export async function setStatus(
  forge: Forge,
  thread: Pick<ThreadRow, "repository" | "number">,
  changes: Pick<ThreadRow, "status" | "subject"> & { run?: string },
  write: Write,
): Promise<void> {
  const row = await write(async (ledger) => {
    const { status, subject } = (await getThread(ledger, thread)) ?? {};
    if (status !== changes.status || subject !== changes.subject)
      await putThread(ledger, thread, { ...changes, shown_at: null });
    return getThread(ledger, thread);
  });
  if (row?.shown_at !== null) return;
  await publishStatus(forge, row, write).catch((error: unknown) => {
    if (!(error instanceof ForgeUnavailable)) throw error;
    return publishStatus(forge, row, write);
  });
}

/** Nothing that an agent wrote is outside a code span or block. */
export function statusText(run: string, stop: Pick<Stop, "reason" | "wait" | "findings"> & { status: string }): string {
  const { status, reason, wait, findings = [] } = stop;
  const listed = blocking(findings).slice(0, FINDINGS_SHOWN);
  const answer = "Answer with `/jidoka approve`, or with `/jidoka reject` and your reason.";
  return [
    `**jidoka** run \`${run}\`: **${status}**`,
    reason && literal(clip(reason, 2000)),
    listed.map(({ message }) => `- ${literal(headline(message, 300))}`).join("\n"),
    wait?.for === "approval" && `${fenced(clip(wait.shown, SHOWN_LIMIT), "text")}\n\n${answer}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

export async function show(
  execution: Execution,
  number: number,
  stop: Parameters<typeof statusText>[1],
): Promise<void> {
  const { run, journal, redactor } = execution.parts;
  const pull = execution.progress.delivery?.pull;
  const link = pull && pull.number !== number ? `\n\nPull request: #${pull.number}` : "";
  const status = statusText(run.id, redactor.value(stop)) + link;
  const subject = stop.wait?.for === "approval" ? stop.wait.subject : null;
  const [{ forge }, thread] = [await forgeOf(execution), { repository: run.repository, number }];
  await setStatus(forge, thread, { run: run.id, status, subject }, (body) => journal.write(body));
}

/** Whether the issue was closed by a person, and not by this run's own merge. */
export async function isWithdrawn(forge: Forge, ledger: Ledger, run: string, number: number): Promise<boolean> {
  const issue = await forge.issue(number);
  if (issue?.open || issue?.isPull) return false;
  for (const thread of await threadsOfRun(ledger, run))
    if (thread.number !== number && (await forge.pull(thread.number)).state === "merged") return false;
  return true;
}

/** Says that the run is under way, or gives its stop if its issue has been closed. */
export async function begin(execution: Execution, number: number): Promise<Stop | undefined> {
  const { ledger, run } = execution.parts;
  if (await isWithdrawn((await forgeOf(execution)).forge, ledger, run.id, number))
    return { status: "cancelled", reason: `Issue #${number} was closed.` };
  const thread = await getThread(ledger, { repository: run.repository, number });
  const answered = await decisionsOn(ledger, run)
    .where("subject", "=", thread?.subject ?? "")
    .executeTakeFirst();
  if (answered || !thread?.status?.includes(run.id)) await show(execution, number, { status: "running", reason: "" });
  return undefined;
}
