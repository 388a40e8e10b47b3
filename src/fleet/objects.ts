import { createHash } from "node:crypto";
import { join } from "node:path";
import { sql } from "kysely";
import { JidokaError } from "../core/errors.js";
import { openForge } from "../forge/open.js";
import { Remote } from "../forge/remote.js";
import { sideBySide } from "../ledger/shared.js";
import { readText } from "../system/files.js";
import type { Repository } from "../workspace/repository.js";
import type { Snapshot } from "../workspace/trees.js";
import type { Fleet } from "./fleet.js";
import { obtainLargeFiles, PART_BYTES, storeLargeFiles } from "./large-files.js";
import { originOf, remoteOf } from "./origins.js";

// Git objects travel through the database as packs. They are named by their content, so any process may add them.

const PACK_LIMIT = 512 << 20;
const HEADER_BYTES = 12;
const DEFAULT_BRANCHES = ["HEAD", "main", "master"].map((name) => `refs/remotes/origin/${name}`);

type Store = Pick<Fleet, "ledger" | "redactor">;

const packsOf = ({ ledger }: Store, { id }: Repository) => ledger.selectFrom("packs").where("repository", "=", id);

async function stored(store: Store, repository: Repository, objects: string[]): Promise<string[]> {
  const rows = await packsOf(store, repository)
    .select("object")
    .where(sql<boolean>`object = any(${objects})`)
    .execute();
  return rows.map(({ object }) => object);
}

/** Those of the objects that a repository has. */
export async function present({ git }: Repository, objects: string[]): Promise<string[]> {
  if (objects.length === 0) return [];
  const lines = await git.text(["cat-file", "--batch-check=%(objectname)"], { input: `${objects.join("\n")}\n` });
  return lines.split("\n").filter((line) => !line.includes(" "));
}

async function storePack({ ledger }: Store, repository: Repository, object: string, needs: string[]): Promise<void> {
  const input = [object, ...needs.map((commit) => `^${commit}`), ""].join("\n");
  const args = ["pack-objects", "--revs", "--stdout", "--delta-base-offset", "--quiet"];
  const pack = await repository.git.bytes(args, { input, limit: PACK_LIMIT });
  if (pack.length > PACK_LIMIT) {
    throw new JidokaError("too_large_to_share", {
      message: `Commit ${object.slice(0, 12)} holds more than 512 MB that other machines have no way to get.`,
      next: "Push the default branch to an origin that the runners can fetch from.",
    });
  }
  // A whole history's content is not worth carrying: whoever stores that still has it.
  if (needs.length > 0) await storeLargeFiles({ ledger }, repository, object, input);
  // Without its header and checksum, so that many can be joined into one.
  const body = pack.subarray(HEADER_BYTES, -object.length / 2);
  const key = { repository: repository.id, object };
  await sideBySide(ledger, async (transaction) => {
    const row = { ...key, needs: JSON.stringify(needs), objects: pack.readUInt32BE(8) };
    const adding = transaction.insertInto("packs").values(row);
    if (
      !(await adding
        .onConflict((conflict) => conflict.doNothing())
        .returning("object")
        .executeTakeFirst())
    )
      return;
    for (let position = 0; position < body.length; position += PART_BYTES) {
      const bytes = body.subarray(position, position + PART_BYTES);
      await transaction
        .insertInto("pack_parts")
        .values({ ...key, position, bytes })
        .execute();
    }
  });
}

/** Stores commits and blobs. What the `earlier` commits reach is left out, where those are stored themselves. */
export async function publish(store: Store, repository: Repository, objects: string[], earlier: string[]) {
  const there = await stored(store, repository, [...objects, ...earlier]);
  const needs = [...new Set(earlier.filter((commit) => there.includes(commit)))];
  for (const object of new Set(objects)) if (!there.includes(object)) await storePack(store, repository, object, needs);
}

/** What a new base most likely descends from: the remote's default branch, or else the base of the latest run. */
async function footing(store: Store, repository: Repository): Promise<string[]> {
  if (!remoteOf(repository.settings.get("remote.origin.url"))) {
    const runs = store.ledger.selectFrom("runs").select("base").where("repository", "=", repository.id);
    const latest = await runs.orderBy("seq", "desc").limit(1).execute();
    return present(
      repository,
      latest.map(({ base }) => base),
    );
  }
  // No other branch is trusted to be there still.
  const [known] = await present(repository, DEFAULT_BRANCHES);
  const tip = known ?? (await defaultTip(store, repository).catch(() => undefined))?.commit;
  if (tip) await leaveToRemote(store, repository, tip);
  return tip ? [tip] : [];
}

/** Records that a commit is on a lasting branch of the remote, so that it never goes through the database. */
export async function leaveToRemote({ ledger }: Store, { id }: Repository, object: string): Promise<void> {
  await ledger
    .insertInto("packs")
    .values({ repository: id, object, needs: "[]", objects: null })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Where a shallow checkout's history of a commit ends. What it lacks beyond, the remote that it came from has. */
async function edgesUnder(store: Store, repository: Repository, commit: string, earlier: string[]): Promise<string[]> {
  const shallow = readText(join(repository.commonDir, "shallow"));
  if (!shallow || !remoteOf(repository.settings.get("remote.origin.url"))) return [];
  const listed = await repository.git.text(["rev-list", commit, ...earlier.map((each) => `^${each}`)]);
  const edges = listed.split("\n").filter((each) => each && shallow.includes(each));
  for (const edge of edges) await leaveToRemote(store, repository, edge);
  return edges;
}

export async function publishBase(store: Store, repository: Repository, commit: string): Promise<void> {
  if ((await stored(store, repository, [commit])).length > 0) return;
  const earlier = await footing(store, repository);
  await publish(store, repository, [commit], [...earlier, ...(await edgesUnder(store, repository, commit, earlier))]);
}

/** Undefined if the repository has no remote that other machines can reach. */
export async function remoteFor(store: Store, repository: Repository): Promise<Remote | undefined> {
  const gitUrl = (await originOf(store.ledger, repository.id))?.url;
  if (!gitUrl) return undefined;
  // Any other host is reached with whatever this machine's git is set up with.
  const forge = await openForge(repository, store.redactor).catch(() => ({ gitUrl, gitEnvironment: async () => ({}) }));
  return new Remote(repository, forge);
}

async function fetchFrom(remote: Remote, repository: Repository, commit: string): Promise<Snapshot> {
  const fetched = await remote.fetch(commit);
  // The next fetch tells the remote of it, and so gets only what is new.
  await repository.git.maybe(["update-ref", "refs/jidoka/fetched", commit]);
  return fetched;
}

async function fetchFromRemote(store: Store, repository: Repository, commit: string): Promise<void> {
  const remote = await remoteFor(store, repository);
  if (!remote) throw new JidokaError("unknown_ref", { message: `The database does not hold ${commit}.` });
  await fetchFrom(remote, repository, commit);
}

/** The latest commit of the remote's default branch, fetched. */
export async function defaultTip(store: Store, repository: Repository): Promise<Snapshot | undefined> {
  const remote = await remoteFor(store, repository);
  const [commit] = (await remote?.refs("HEAD")) ?? [];
  return remote && commit ? fetchFrom(remote, repository, commit) : undefined;
}

/** Brings these commits and the remote's latest, as far as they can still be had: a clone has only what it has needed. */
export async function obtainLatest(store: Store, repository: Repository, commits: string[]): Promise<void> {
  const unlessGone = (error: unknown) => {
    if (!(error instanceof JidokaError && ["unknown_ref", "remote_refused"].includes(error.code))) throw error;
  };
  await defaultTip(store, repository).catch(unlessGone);
  await obtain(store, repository, commits).catch(unlessGone);
}

async function unpack({ ledger }: Store, repository: Repository, packs: Map<string, number>): Promise<void> {
  const objects = [...packs.keys()];
  const parts = await ledger
    .selectFrom("pack_parts")
    .select("bytes")
    .where("repository", "=", repository.id)
    .where(sql<boolean>`object = any(${objects})`)
    .orderBy("object")
    .orderBy("position")
    .execute();
  const header = Buffer.from("PACK\0\0\0\x02\0\0\0\0", "latin1");
  header.writeUInt32BE(
    [...packs.values()].reduce((sum, count) => sum + count),
    8,
  );
  const pieces = [header, ...parts.map(({ bytes }) => bytes)];
  const hash = createHash(objects[0]?.length === 64 ? "sha256" : "sha1");
  for (const piece of pieces) hash.update(piece);
  await repository.git.text(["index-pack", "--stdin"], { input: Buffer.concat([...pieces, hash.digest()]) });
}

/** Brings objects into a repository, with all that they reach. They arrive together or not at all. */
export async function obtain(store: Store, repository: Repository, objects: string[]): Promise<void> {
  const [packs, seen] = [new Map<string, number>(), new Set<string>()];
  for (let wanted = [...new Set(objects)]; wanted.length > 0;) {
    for (const object of wanted) seen.add(object);
    const here = new Set(await present(repository, wanted));
    const missing = wanted.filter((object) => !here.has(object));
    if (missing.length === 0) break;
    const rows = await packsOf(store, repository)
      .selectAll()
      .where(sql<boolean>`object = any(${missing})`)
      .execute();
    for (const row of rows) if (row.objects !== null) packs.set(row.object, row.objects);
    for (const object of missing) if (!packs.has(object)) await fetchFromRemote(store, repository, object);
    wanted = [...new Set(rows.flatMap(({ needs }) => JSON.parse(needs) as string[]))].filter((each) => !seen.has(each));
  }
  if (![...packs.values()].some(Boolean)) return;
  await obtainLargeFiles(store, repository, [...packs.keys()]);
  await unpack(store, repository, packs);
}
