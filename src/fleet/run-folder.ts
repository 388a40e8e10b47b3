import { closeSync, existsSync, fstatSync, lstatSync, readdirSync, readSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Redactor } from "../core/redact.js";
import { openPlain } from "../system/plain-file.js";

// Which files of a run's folder are worth storing. Agents write in parts of it, so no link is ever followed.

/** Of one log, or of all the files in a folder that an agent writes. */
const MOST_BYTES = 64 << 20;
const MOST_FILES = 2000;
const LONGEST_PATH = 600;

/**
 * Where the CLIs keep their transcripts. All else in a conversation's home stays on its machine: that is where
 * logins and caches are.
 */
const TRANSCRIPTS = [
  ".claude/projects/",
  ".codex/sessions/",
  ".pi/agent/sessions/",
  ".local/share/opencode/opencode.db",
  ".gemini/projects.json",
  ".gemini/tmp/",
  ".gemini/antigravity-cli/conversations/",
  // For a `command` provider.
  "sessions/",
];

export const TOO_LARGE = `more than ${MOST_BYTES >> 20} MB or ${MOST_FILES} files`;

export interface Found {
  /** From the run's folder. */
  path: string;
  size: number;
  /** Changes when the file does. */
  stamp: string;
}

const isLog = (path: string): boolean => /\.log$|(^|\/)prompt\.md$/.test(path);

/** The names in a folder. One that is missing, locked or a link has none. */
export function namesIn(root: string, folder: string): string[] {
  try {
    const path = join(root, folder);
    return lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(path).sort() : [];
  } catch {
    return [];
  }
}

/** `wanted` is asked of each path from the folder. That of a folder ends in a slash. */
function* walk(root: string, folder: string, wanted: (path: string) => boolean, below = ""): Generator<Found> {
  for (const name of namesIn(root, join(folder, below))) {
    const path = join(folder, below, name);
    const stats = path.length <= LONGEST_PATH && lstatSync(join(root, path), { throwIfNoEntry: false });
    if (!stats) continue;
    if (stats.isDirectory() && wanted(`${below}${name}/`)) yield* walk(root, folder, wanted, `${below}${name}/`);
    if (stats.isFile() && wanted(below + name))
      yield { path, size: stats.size, stamp: `${stats.ino} ${stats.size} ${stats.ctimeMs}` };
  }
}

/** Where a backlog's adapters read and write. */
export const attemptsIn = (root: string): string[] => namesIn(root, "").filter((name) => name.startsWith("attempt-"));

export const logsIn = (root: string, phaseFolder: string): Found[] => [...walk(root, phaseFolder, isLog)];

/** All of a folder's files, or undefined if they are too many or too large: half a transcript is worth nothing. */
export function filesIn(root: string, folder: string): Found[] | undefined {
  const isTranscript = (path: string) =>
    TRANSCRIPTS.some((start) => path.startsWith(start) || (path.endsWith("/") && start.startsWith(path)));
  const found: Found[] = [];
  let bytes = 0;
  for (const file of walk(root, folder, folder.startsWith("conversations/") ? isTranscript : () => true)) {
    if (found.push(file) > MOST_FILES || (bytes += file.size) > MOST_BYTES) return undefined;
  }
  return found;
}

/** A plain file that is reached through no link, or else undefined. */
export function readPlain(root: string, path: string): Buffer | undefined {
  const file = existsSync(root) ? openPlain(join(realpathSync(root), path)) : undefined;
  if (file === undefined) return undefined;
  using _open = { [Symbol.dispose]: () => closeSync(file) };
  const bytes = Buffer.allocUnsafe(Math.min(fstatSync(file).size, MOST_BYTES));
  return bytes.subarray(0, readSync(file, bytes));
}

/** Overwrites known secrets in place. The length stays, since a transcript may be a database file. */
export function masked(bytes: Buffer, redactor: Redactor): Buffer {
  for (const { text } of redactor.find(bytes.toString())) {
    const length = Buffer.byteLength(text);
    for (let at = bytes.indexOf(text); at !== -1; at = bytes.indexOf(text, at + length))
      bytes.fill("*", at, at + length);
  }
  return bytes;
}
