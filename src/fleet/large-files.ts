import { randomUUID } from "node:crypto";
import { appendFileSync, createReadStream, existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sql } from "kysely";
import { sideBySide } from "../ledger/shared.js";
import { remove } from "../system/files.js";
import type { Repository } from "../workspace/repository.js";
import { readBlobs } from "../workspace/trees.js";
import type { Fleet } from "./fleet.js";

// A commit holds only a pointer to Git LFS content, so the content travels beside its pack. Each file is stored in parts
// as `lfs/OID`, and a row named `lfs/COMMIT` lists those that the commit needs.

export const PART_BYTES = 4 << 20;
const POINTER = /^version \S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n/;

type Store = Pick<Fleet, "ledger">;

const keyOf = (id: string) => `lfs/${id}`;
const fileOf = ({ lfsStore }: Repository, oid: string) =>
  join(lfsStore, "objects", oid.slice(0, 2), oid.slice(2, 4), oid);

/** The content that is pointed to by what `revisions` selects, as far as this machine has it. */
async function contentOf(repository: Repository, revisions: string): Promise<string[]> {
  if (!existsSync(join(repository.lfsStore, "objects"))) return [];
  const small = ["--filter=object:type=blob", "--filter=blob:limit=1k", "--no-object-names"];
  const listed = await repository.git.text(["rev-list", "--objects", ...small, "--stdin"], { input: revisions });
  const blobs = await readBlobs(repository.git, listed.split("\n").filter(Boolean));
  const oids = blobs.flatMap((blob) => POINTER.exec(blob?.toString("latin1") ?? "")?.[1] ?? []);
  return [...new Set(oids)].filter((oid) => existsSync(fileOf(repository, oid)));
}

const storeFile = ({ ledger }: Store, repository: Repository, oid: string) =>
  sideBySide(ledger, async (transaction) => {
    const key = { repository: repository.id, object: keyOf(oid) };
    let position = 0;
    for await (const part of createReadStream(fileOf(repository, oid), { highWaterMark: PART_BYTES })) {
      const bytes = part as Buffer;
      const adding = transaction.insertInto("pack_parts").values({ ...key, position, bytes });
      const added = await adding.onConflict((conflict) => conflict.doNothing()).executeTakeFirstOrThrow();
      // Another commit has brought it, and all of it.
      if (added.numInsertedOrUpdatedRows === 0n) return;
      position += bytes.length;
    }
  });

/** Stores the content that a commit adds. `revisions` is the commit and what it is compared with, as git reads them. */
export async function storeLargeFiles(store: Store, repository: Repository, commit: string, revisions: string) {
  const oids = await contentOf(repository, revisions);
  if (oids.length === 0) return;
  for (const oid of oids) await storeFile(store, repository, oid);
  await store.ledger
    .insertInto("packs")
    .values({ repository: repository.id, object: keyOf(commit), needs: JSON.stringify(oids), objects: null })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

async function obtainFile({ ledger }: Store, repository: Repository, oid: string): Promise<void> {
  const [file, draft] = [fileOf(repository, oid), join(repository.lfsStore, "tmp", randomUUID())];
  const parts = ledger
    .selectFrom("pack_parts")
    .where("repository", "=", repository.id)
    .where("object", "=", keyOf(oid));
  for (const path of [file, draft]) mkdirSync(dirname(path), { recursive: true });
  using _draft = { [Symbol.dispose]: () => remove(draft) };
  writeFileSync(draft, "");
  for (const { position } of await parts.select("position").orderBy("position").execute()) {
    const { bytes } = await parts.select("bytes").where("position", "=", position).executeTakeFirstOrThrow();
    appendFileSync(draft, bytes, { flush: true });
  }
  renameSync(draft, file);
}

/** Brings the content that was stored with these commits. */
export async function obtainLargeFiles(store: Store, repository: Repository, commits: string[]): Promise<void> {
  const lists = await store.ledger
    .selectFrom("packs")
    .select("needs")
    .where("repository", "=", repository.id)
    .where(sql<boolean>`object = any(${commits.map(keyOf)})`)
    .execute();
  for (const oid of new Set(lists.flatMap(({ needs }) => JSON.parse(needs) as string[]))) {
    if (!existsSync(fileOf(repository, oid))) await obtainFile(store, repository, oid);
  }
}
