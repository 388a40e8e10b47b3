import { createHash, randomUUID } from "node:crypto";
import { lstatSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sql } from "kysely";
import { JidokaError } from "../core/errors.js";
import type { Ledger, Tables } from "../ledger/tables.js";
import { makeWay, remove } from "../system/files.js";
import { readPlain } from "./run-folder.js";

// A run's files travel through the database in parts, so that a file that grows is written and read by its new end.

export type Part = Tables["files"];

const PART_BYTES = 1 << 20;
const BATCH = { bytes: 8 << 20, parts: 1000 };

export const digestOf = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("base64url");

/** The parts of a file from a position on. An empty file has one. */
export function partsOf(run: string, path: string, content: Buffer, from = 0): Part[] {
  const hash = createHash("sha256").update(content.subarray(0, from));
  const parts: Part[] = [];
  for (let position = from; position < content.length || parts.length === 0; position += PART_BYTES) {
    const bytes = content.subarray(position, position + PART_BYTES);
    const digest = hash.update(bytes).copy().digest("base64url");
    parts.push({ run, path, position, size: position + bytes.length, digest, bytes });
  }
  return parts;
}

export async function insertParts(ledger: Ledger, parts: Part[]): Promise<void> {
  let [batch, bytes]: [Part[], number] = [[], 0];
  for (const part of parts) {
    bytes += part.bytes.length;
    if (batch.push(part) < BATCH.parts && bytes < BATCH.bytes && part !== parts.at(-1)) continue;
    await ledger.insertInto("files").values(batch).execute();
    [batch, bytes] = [[], 0];
  }
}

/** Each file is replaced from its first given part on, so doing this twice does no harm. */
export async function storeParts(ledger: Ledger, run: string, parts: Part[]): Promise<void> {
  if (parts.length === 0) return;
  const given = sql`unnest(${parts.map(({ path }) => path)}::text[], ${parts.map(({ position }) => position)}::int[])`;
  await sql`delete from files using ${given} as given (path, position)
    where run = ${run} and files.path = given.path and files.position >= given.position`.execute(ledger);
  await insertParts(ledger, parts);
}

const under = (start: string) => sql<boolean>`starts_with(path, ${start})`;

/** Removes what is stored of a folder, but for the files named. */
export async function pruneFolder(ledger: Ledger, run: string, folder: string, kept: string[]): Promise<void> {
  await ledger
    .deleteFrom("files")
    .where("run", "=", run)
    .where(under(`${folder}/`))
    .where(sql<boolean>`path <> all(${kept})`)
    .execute();
}

/** The stored files whose paths start so. */
export const storedFiles = (ledger: Ledger, run: string, start = "") =>
  ledger
    .selectFrom("files")
    .distinctOn("path")
    .select(["path", "digest"])
    .where("run", "=", run)
    .where(under(start))
    .orderBy("path")
    .orderBy("position", "desc")
    .execute();

/** A stored file. If it starts with `had`, only the rest is fetched. */
async function contentOf(ledger: Ledger, run: string, path: string, had: Buffer): Promise<Buffer | undefined> {
  const file = ledger.selectFrom("files").where("run", "=", run).where("path", "=", path);
  const known = file.select(sql<number>`coalesce(max(size), 0)`.as("size")).where("digest", "=", digestOf(had));
  const parts = await file.select(["position", "bytes"]).where("position", ">=", known).orderBy("position").execute();
  return parts[0] && Buffer.concat([had.subarray(0, parts[0].position), ...parts.map(({ bytes }) => bytes)]);
}

function put(root: string, path: string, content: Buffer): void {
  if (path.split("/").some((name) => ["", ".", ".."].includes(name)))
    throw new JidokaError("bad_stored_file", { message: `The database holds a file outside its run: ${path}` });
  mkdirSync(root, { recursive: true });
  const draft = makeWay(root, join(dirname(path), `.${randomUUID()}.tmp`));
  using _draft = { [Symbol.dispose]: () => remove(draft) };
  writeFileSync(draft, content, { flag: "wx", mode: 0o600 });
  if (lstatSync(join(root, path), { throwIfNoEntry: false })?.isDirectory()) remove(join(root, path));
  renameSync(draft, join(root, path));
}

/** Makes the files in a folder here what the database has of them. */
export async function restoreFiles(
  ledger: Ledger,
  run: string,
  root: string,
  files: Pick<Part, "path" | "digest">[],
): Promise<void> {
  for (const { path, digest } of files) {
    const had = readPlain(root, path);
    if (had && digestOf(had) === digest) continue;
    const content = await contentOf(ledger, run, path, had ?? Buffer.alloc(0));
    // The run may have come to this home meanwhile, and be writing the file.
    if (content && readPlain(root, path)?.length === had?.length) put(root, path, content);
  }
}
