import type { GitHubSettings } from "../../config/delivery.js";
import { JidokaError } from "../../core/errors.js";
import { digest } from "../../core/hash.js";
import { UNFINISHED, type Wait } from "../../core/result.js";
import { isWithdrawn, publishStatus, setStatus, statusText } from "../../delivery/status.js";
import { statusOf } from "../../engine/ownership.js";
import { type Forge, ForgeUnavailable } from "../../forge/forge.js";
import { openForge } from "../../forge/open.js";
import { readComments, readLabels, type Request } from "../../intake/github/requests.js";
import { aboutRun, recordDecision } from "../../ledger/decisions.js";
import { getRun, latestWithKey, type RunRow } from "../../ledger/runs.js";
import { getFact } from "../../ledger/store.js";
import type { Ledger } from "../../ledger/tables.js";
import { getThread, putThread, type ThreadRow, threadsOfRun } from "../../ledger/threads.js";
import { behind, currentFence, pass } from "../../system/fence.js";
import type { Repository } from "../../workspace/repository.js";
import { cancel } from "../continue.js";
import { answerApproval, wake } from "../decide.js";
import { optionsOf } from "../execute.js";
import type { Factory } from "../factory.js";
import { ledgerLock } from "../locks.js";
import { plan, submit } from "../submit.js";
import { orderFor } from "./from-issue.js";

interface Desk {
  factory: Factory;
  repository: Repository;
  forge: Forge;
  settings: GitHubSettings;
  /** New work is taken here. Otherwise only the runs that are under way are tended. */
  taking: boolean;
}

const actorOf = ({ author }: Request) => `${author.login} on GitHub`;
const threadOf = ({ repository }: Desk, number: number) => ({ repository: repository.id, number });
const writer =
  ({ factory }: Desk) =>
  <T>(body: (ledger: Ledger) => Promise<T>) =>
    body(factory.ledger);

/** Only for a thread that no run is writing to. */
async function say(desk: Desk, number: number, status: string): Promise<true> {
  const changes = { status: desk.factory.redactor.text(status), subject: null };
  await setStatus(desk.forge, threadOf(desk, number), changes, writer(desk));
  return true;
}

async function stop(desk: Desk, run: RunRow, number: number, actor: string): Promise<true> {
  const over = await cancel(desk.factory, run.id, actor);
  if (over.status !== "cancelled") return true;
  const status = statusText(run.id, { status: over.status, reason: over.reason });
  return say(desk, optionsOf(run).thread?.number ?? number, status);
}

async function refusalOf({ forge }: Desk, { thread, at, words }: Request, isPull: boolean) {
  if ((await forge.lastEdited(thread)) >= at)
    return "The text was edited after the work was asked for. Read it, and ask again.";
  if (isPull && (await forge.pull(thread)).fromFork) return "jidoka does not work on a pull request from a fork.";
  return isPull && !words ? "Say what to change: `/jidoka` and your words." : undefined;
}

async function start(desk: Desk, request: Request): Promise<boolean> {
  const { factory, repository, forge, settings } = desk;
  const issue = await forge.issue(request.thread);
  if (!issue?.open || !desk.taking) return true;
  // Asked after the text was read, so that no edit can come between the two.
  const refusal = await refusalOf(desk, request, issue.isPull);
  if (refusal) return say(desk, issue.number, `**jidoka** started nothing. ${refusal}`);
  try {
    const order = await orderFor(repository, forge, issue, { actor: actorOf(request), words: request.words });
    const planned = await plan(factory, repository, {
      workflow: issue.isPull ? "pr" : settings.workflow,
      queued: true,
    });
    const run = await submit(factory, planned, { ...order, key: keyOf(desk, request), queued: true });
    await putThread(factory.ledger, threadOf(desk, issue.number), { run: run.id });
    return true;
  } catch (error) {
    if (!(error instanceof JidokaError) || error instanceof ForgeUnavailable) throw error;
    // The cause may name the server's files and accounts, which are not for an issue. The request stays open.
    await say(desk, issue.number, `**jidoka** cannot start yet (\`${error.code}\`). Its server's log says why.`);
    throw error;
  }
}

const keyOf = ({ repository }: Desk, { what }: Request) => `github ${repository.id} ${what}`;

/** An answer counts only for what the status comment showed before the answer was written. */
async function answer(desk: Desk, run: RunRow, request: Request): Promise<boolean> {
  if (statusOf(run) === "running") return false;
  const wait = JSON.parse(run.wait ?? "null") as Wait | null;
  if (wait?.for !== "approval") return true;
  const shown = (await threadsOfRun(desk.factory.ledger, run.id)).find(({ subject }) => subject === wait.subject);
  if (request.at <= (shown?.shown_at ?? Infinity)) return true;
  const verdict = { approved: request.verb === "approve", actor: actorOf(request), reason: request.words };
  await answerApproval(desk.factory, run, verdict).catch((error: unknown) => {
    if (!(error instanceof JidokaError && error.code === "already_decided")) throw error;
  });
  return true;
}

/** Works on one thread run one after another: while one is under way, new words go to it. */
async function addWords({ factory, forge }: Desk, run: RunRow, request: Request): Promise<boolean> {
  if (!request.words) return true;
  // On a pull request the run reads them itself. If it ends first, they start the next.
  if ((await forge.issue(request.thread))?.isPull) return false;
  const note = { subject: request.what, actor: actorOf(request), reason: factory.redactor.text(request.words) };
  await recordDecision(factory.ledger, { ...aboutRun(run), ...note, kind: "note" });
  return true;
}

async function handle(desk: Desk, request: Request): Promise<boolean> {
  pass(currentFence());
  const { ledger } = desk.factory;
  const thread = threadOf(desk, request.thread);
  const made = await latestWithKey(ledger, keyOf(desk, request));
  if (made) {
    // An earlier look died after it had submitted this.
    await putThread(ledger, thread, { run: made.id });
    return true;
  }
  const id = (await getThread(ledger, thread))?.run;
  const run = id ? await getRun(ledger, id) : undefined;
  if (!run || !UNFINISHED.includes(run.status)) return request.verb !== "work" || start(desk, request);
  if (request.verb === "cancel") return stop(desk, run, request.thread, actorOf(request));
  if (request.verb !== "work") return answer(desk, run, request);
  if (run.status !== "blocked") return addWords(desk, run, request);
  // A blocked run needs a person, and here is one.
  await cancel(desk.factory, run.id, actorOf(request));
  return start(desk, request);
}

/** Cancels a run whose issue was closed, and wakes one whose pull request has changed or been heard of. */
async function tend(desk: Desk, thread: ThreadRow, run: RunRow, hinted: boolean): Promise<void> {
  const { forge, factory } = desk;
  const asked = optionsOf(run).thread;
  if (asked?.number === thread.number && !asked.isPull) {
    if (await isWithdrawn(forge, factory.ledger, run.id, thread.number))
      await stop(desk, run, thread.number, "Closing the issue");
    return;
  }
  if (run.status !== "waiting") return;
  if (run.wake_at !== null && !hinted) return;
  const { state, head, updatedAt } = await forge.pull(thread.number);
  const seen = digest([state, head, updatedAt]);
  if (run.wake_at === null && seen === thread.seen) return;
  await wake(factory.ledger, run);
  await putThread(factory.ledger, thread, { seen });
}

/** The fact that holds the checkout in which a repository's work is taken from its forge. */
export const intakeKey = (repository: string): string => `intake ${repository}`;

/** Threads with a run under way, or a status that is not yet shown. */
export const threadsToTend = (ledger: Ledger) =>
  ledger
    .selectFrom("threads")
    .leftJoin("runs", "runs.id", "threads.run")
    .selectAll("threads")
    .where((row) =>
      row.or([row("runs.status", "in", UNFINISHED), row("threads.status", "is not", null).and("shown_at", "is", null)]),
    );

async function look(factory: Factory, repository: Repository, settings: GitHubSettings, hinted: boolean) {
  const { ledger } = factory;
  const faults: unknown[] = [];
  const taking = Boolean(await getFact(ledger, intakeKey(repository.id)));
  const forge = await openForge(repository, factory.redactor);
  const desk = { factory, repository, forge, settings, taking };
  const keepGoing = (error: unknown) => {
    if (error instanceof ForgeUnavailable) throw error;
    faults.push(error);
    return false;
  };
  const watched = { forge, ledger, repository: repository.id };
  const handleOne = (request: Request) => handle(desk, request).catch(keepGoing);
  if (taking) await readLabels(watched, settings.label, handleOne);
  await readComments(watched, handleOne);
  for (const thread of await threadsToTend(ledger).where("threads.repository", "=", repository.id).execute()) {
    const run = thread.run === null ? undefined : await getRun(ledger, thread.run);
    const behind = thread.status !== null && thread.shown_at === null && (!run || statusOf(run) !== "running");
    if (behind) await publishStatus(forge, thread, writer(desk)).catch(keepGoing);
    if (run && UNFINISHED.includes(run.status)) await tend(desk, thread, run, hinted).catch(keepGoing);
  }
  return faults;
}

/**
 * One look at a repository on its forge: the same for a poll, a webhook and a restart, so nothing depends on a
 * webhook arriving. `hinted` says that one did. Gives the faults of single requests, which stay open.
 */
export async function catchUp(factory: Factory, repository: Repository, settings: GitHubSettings, hinted = false) {
  await using alone = await ledgerLock(factory, `intake-${repository.id}`);
  return await behind(alone?.fence, () => look(factory, repository, settings, hinted));
}
