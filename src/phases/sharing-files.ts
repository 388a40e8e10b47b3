import { existsSync, mkdirSync, renameSync } from "node:fs";
import { join, relative } from "node:path";
import { digestOf, partsOf, pruneFolder, restoreFiles, storedFiles, storeParts } from "../fleet/files.js";
import { attemptsIn, filesIn, type Found, logsIn, masked, readPlain, TOO_LARGE } from "../fleet/run-folder.js";
import { newId } from "../ledger/runs.js";
import { remove } from "../system/files.js";
import type { ConversationState } from "./conversation.js";
import type { Execution } from "./execution.js";
import type { Phase } from "./phase.js";
import type { ConversationRecord } from "./progress.js";

// What is attached to the journal is stored before any later write, and only while this process owns the run.

const FOLLOW_MS = 1000;

/** What an execution has handed to its journal: each file as it was then, and the names in each folder. */
interface Sent {
  files: Map<string, { stamp: string; size: number; digest: string }>;
  folders: Map<string, string>;
}

const sent = new WeakMap<Execution, Sent>();

function sentBy(execution: Execution): Sent {
  const known = sent.get(execution) ?? { files: new Map(), folders: new Map() };
  sent.set(execution, known);
  return known;
}

/** True if any of the files had changed. */
function attachFiles(execution: Execution, found: Found[]): boolean {
  const { run, journal, redactor } = execution.parts;
  const { files } = sentBy(execution);
  const parts = found.flatMap(({ path, stamp }) => {
    const before = files.get(path);
    const read = before?.stamp !== stamp && readPlain(execution.folder, path);
    if (!read) return [];
    const content = masked(read, redactor);
    files.set(path, { stamp, size: content.length, digest: digestOf(content) });
    const grown = before?.digest === digestOf(content.subarray(0, before?.size));
    return grown && before.size === content.length ? [] : partsOf(run.id, path, content, grown ? before.size : 0);
  });
  if (parts.length > 0) journal.attach((transaction) => storeParts(transaction, run.id, parts));
  return parts.length > 0;
}

/** The files of a folder that is stored whole. What has left it leaves the database too. */
function mirror(phase: Phase, folder: string): Found[] {
  const { execution } = phase;
  const { files, folders } = sentBy(execution);
  const found = filesIn(execution.folder, folder);
  if (!found) phase.notice(`${folder} holds ${TOO_LARGE}, so it stays on this machine.`);
  const paths = (found ?? []).map(({ path }) => path);
  if (folders.get(folder) !== paths.join("\0")) {
    folders.set(folder, paths.join("\0"));
    for (const path of files.keys()) if (path.startsWith(`${folder}/`) && !paths.includes(path)) files.delete(path);
    execution.parts.journal.attach((transaction) => pruneFolder(transaction, phase.row.run, folder, paths));
  }
  return found ?? [];
}

const logsOf = ({ execution, folder }: Phase) => logsIn(execution.folder, relative(execution.folder, folder));

/** Stores a running phase's logs as they grow, until disposal. */
export function followLogs(phase: Phase): Disposable {
  const { execution } = phase;
  let storing = false;
  const store = async () => {
    storing = true;
    // The write that ends the phase meets the same fault, and reports it.
    if (attachFiles(execution, logsOf(phase))) await execution.parts.journal.write(async () => {}).catch(() => {});
  };
  const timer = setInterval(
    () =>
      storing ||
      void store()
        .catch(() => {})
        .finally(() => (storing = false)),
    FOLLOW_MS,
  );
  return { [Symbol.dispose]: () => clearInterval(timer) };
}

function placeOf({ home }: ConversationRecord) {
  const [, run = "", ...folder] = home.split("/");
  return { run, folder: folder.join("/") };
}

/** Attaches to the journal's next write the files that a phase leaves for readers, and for whoever goes on. */
export function shareFiles(phase: Phase, finished: boolean): void {
  const { execution, effects, row } = phase;
  const underWay = row.lane === "agent" && !finished;
  const current = underWay ? (phase.state as Partial<ConversationState>).conversation : undefined;
  const conversations = [...Object.values(effects.conversations ?? {}), ...(current ? [current] : [])].map(placeOf);
  const folders = new Set([
    ...conversations.filter(({ run }) => run === row.run).map(({ folder }) => folder),
    ...(underWay ? [relative(execution.folder, join(phase.folder, "artifacts"))] : []),
    ...(effects.artifacts ? ["artifacts"] : []),
    ...(execution.parts.options.adapters ? attemptsIn(execution.folder) : []),
  ]);
  attachFiles(execution, [...logsOf(phase), ...[...folders].flatMap((folder) => mirror(phase, folder))]);
}

/** Fetches a conversation that is to go on here. A revision gets its own copy, since it may change only its own files. */
export async function bringConversation(execution: Execution, record: ConversationRecord): Promise<ConversationRecord> {
  const { ledger, run: own } = execution.parts;
  const { run, folder } = placeOf(record);
  const home = join(execution.folder, folder);
  if (!existsSync(home)) {
    // In one step, so that half a conversation is never taken for all of it.
    const draft = `${home}-${newId()}`;
    using _draft = { [Symbol.dispose]: () => remove(draft) };
    mkdirSync(join(draft, folder), { recursive: true });
    await restoreFiles(ledger, run, draft, await storedFiles(ledger, run, `${folder}/`));
    if (!existsSync(home)) renameSync(join(draft, folder), home);
  }
  return { ...record, home: `runs/${own.id}/${folder}` };
}
