import { commandIn } from "../../core/delivery.js";
import type { Author, Forge, Issue } from "../../forge/forge.js";
import { getFact, setFact } from "../../ledger/store.js";
import type { Ledger } from "../../ledger/tables.js";
import { getThread, heardKey, putThread } from "../../ledger/threads.js";

/** On a first start, older commands are history. */
const FIRST_LOOK_BACK_MS = 10 * 60_000;
/** A list may show a comment a little after a later one. */
const OVERLAP_MS = 60_000;

/** Something that someone has asked for on the forge. It is read from the forge's state, never from a webhook. */
export interface Request extends NonNullable<ReturnType<typeof commandIn>> {
  /** Names it for good. */
  what: string;
  thread: number;
  author: Author;
  at: number;
}

export interface Watched {
  forge: Forge;
  ledger: Ledger;
  repository: string;
}

/** False leaves the request for a later look. */
export type Handle = (request: Request) => Promise<boolean>;

async function offer({ forge, ledger, repository }: Watched, request: Request, handle: Handle): Promise<boolean> {
  const key = heardKey(repository, request.what);
  if (await getFact(ledger, key)) return true;
  // An outsider gets no answer, so that nobody can make jidoka talk.
  if ((await forge.mayWrite(request.author)) && !(await handle(request))) return false;
  await setFact(ledger, key, "intake");
  return true;
}

/** Offers each putting on of the label, once. */
export async function readLabels(watched: Watched, label: string, handle: Handle): Promise<void> {
  const { forge, ledger, repository } = watched;
  for (const { number, updatedAt, isPull } of await forge.openIssuesLabelled(label)) {
    const [thread, seen] = [{ repository, number }, String(updatedAt)];
    if (isPull || (await getThread(ledger, thread))?.seen === seen) continue;
    const labelling = await forge.labelling(number, label);
    if (!labelling) continue;
    const request = { ...labelling, what: `label ${labelling.id}`, thread: number, verb: "work" as const, words: "" };
    if (await offer(watched, request, handle)) await putThread(ledger, thread, { seen });
  }
}

/** Offers each `/jidoka` comment since the last look, once and in order. */
export async function readComments(watched: Watched, handle: Handle): Promise<void> {
  const { forge, ledger, repository } = watched;
  const key = `comments read ${repository}`;
  const stored = await getFact<number>(ledger, key);
  const since = stored ?? Date.now() - FIRST_LOOK_BACK_MS;
  let [next, held] = [since, false];
  for (const { id, thread, author, body, createdAt, updatedAt } of await forge.commentsSince(since)) {
    // Whoever edited a comment need not be its author, so an edited one commands nothing.
    const command = createdAt === updatedAt && commandIn(body);
    if (
      command &&
      !(await offer(watched, { ...command, what: `comment ${id}`, thread, author, at: createdAt }, handle))
    )
      held = true;
    if (!held) next = Math.max(next, createdAt - OVERLAP_MS);
  }
  if (next !== stored) await setFact(ledger, key, next);
}

/** The text that a run is pinned to. Nothing that is written there later reaches it. */
export function taskOf({ title, body, isPull }: Issue, words: string): string {
  const about = `# ${title}\n\n${body.trim()}`.trim();
  if (!words) return about;
  return `${about}\n\n## ${isPull ? "What to change in this pull request" : "Asked with it"}\n\n${words}`;
}
