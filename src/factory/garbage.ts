import { existsSync, lstatSync, readdirSync, renameSync, rmdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { inBatches } from "../core/groups.js";
import { UNFINISHED } from "../core/result.js";
import { runFolder } from "../phases/execution.js";
import { remove } from "../system/files.js";
import { isHeld, removeLock, tryLock } from "../system/lock.js";
import { machineTime } from "../system/machine-time.js";
import { cacheOfSlot } from "../workspace/dependencies.js";
import { Repository } from "../workspace/repository.js";
import { holdsUnsavedWork } from "../workspace/slots.js";
import { poolOf, repositoryFolder } from "../workspace/workspaces.js";
import type { Factory } from "./factory.js";

/** In the order in which they go when the home is over its cap: the cheapest to do without comes first. */
export const KINDS = ["lock", "workspace", "demo", "conversations", "dependencies", "logs"] as const;

/** Something in the home that can be made again, or that only tells of the past. */
export interface Item {
  kind: (typeof KINDS)[number];
  path: string;
  /** What it consists of, if not all of `path`. */
  parts?: string[];
  usedAt: number;
  /** Why it has to stay, however old or large it is. */
  needed?: string;
  /** False if it has come into use since it was listed. */
  remove(): Promise<boolean>;
}

const IN_USE = "a run is using it";
const DOOMED = ".removed";

const entriesOf = (folder: string) => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : []);
const isFolder = (path: string) => lstatSync(path, { throwIfNoEntry: false })?.isDirectory();
/** A file manager may leave a file of its own among them. */
const foldersIn = (folder: string) => entriesOf(folder).filter(isFolder);
const stampOn = (path: string) => lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** By the ledger's clock, as a run's times are. Files are stamped by the machine's. */
const changedAt = (path: string) => stampOn(path) + (Date.now() - machineTime());

/** Removes the folders that hold no file. A run leaves about ten, and each takes a block of the disk. */
function prune(folder: string): void {
  if (!isFolder(folder)) return;
  entriesOf(folder).forEach(prune);
  if (entriesOf(folder).length === 0) rmdirSync(folder);
}

const lockItem = (path: string): Item => ({
  kind: "lock",
  path,
  usedAt: changedAt(path),
  needed: isHeld(path) ? IN_USE : undefined,
  remove: async () => removeLock(path),
});

function slotItem(path: string, repository: Repository | undefined, stateFolder: string): Item[] {
  const lock = join(path, "lock");
  const contents = () => entriesOf(path).filter((each) => !basename(each).startsWith("lock"));
  const stranded =
    !repository && holdsUnsavedWork(path) ? "it has unsaved work, and its repository is gone" : undefined;
  const empty = async () => {
    if (repository) await poolOf(stateFolder, repository).salvage();
    using held = tryLock(lock);
    if (!held || holdsUnsavedWork(path)) return false;
    // Git's record of the files goes first, so that a slot that is half emptied is filled afresh.
    for (const each of [join(path, "git"), join(path, "stamps.json"), ...contents()]) remove(each);
    return true;
  };
  const parts = contents();
  const needed = isHeld(lock) ? IN_USE : stranded;
  return parts.length === 0 ? [] : [{ kind: "workspace", path, parts, needed, usedAt: changedAt(lock), remove: empty }];
}

function cacheItem(path: string, slots: string): Item {
  const inUse = () => foldersIn(slots).some((slot) => cacheOfSlot(slot) === path && isHeld(join(slot, "lock")));
  const [usedAt, stamp] = [changedAt(path), stampOn(path)];
  const discard = async () => {
    if (path.endsWith(DOOMED)) return (remove(path), true);
    using held = tryLock(`${path}.lock`);
    if (!held || stampOn(path) !== stamp || inUse()) return false;
    // In one step, so that nobody ever finds half a cache.
    remove(path + DOOMED);
    renameSync(path, path + DOOMED);
    remove(path + DOOMED);
    return true;
  };
  return { kind: "dependencies", path, usedAt, needed: inUse() ? IN_USE : undefined, remove: discard };
}

/** The copy of a repository that a pool of workspaces belongs to: one of these checkouts, or a clone in this home. */
async function ownerOfPool({ env, fleet, ledger }: Factory, localId: string) {
  const clones = fleet ? (await import("../fleet/clones.js")).cloneFolders(fleet) : [];
  const all = ledger.selectFrom("runs").select("checkout").distinct();
  const checkouts = (await (fleet ? all : all.where("repository", "=", localId)).execute()).map((run) => run.checkout);
  for (const folder of [...new Set([...clones, ...checkouts])].filter(existsSync)) {
    const found = await Repository.open(folder, env).catch(() => undefined);
    if (found?.localId === localId) return found;
  }
  return undefined;
}

/** The runs that still have a folder here. The ledger holds every run that there has ever been. */
async function runsOnDisk({ ledger, stateFolder }: Factory) {
  const runs = ledger.selectFrom("runs").select(["id", "status", "epoch", "updated_at"]);
  const ids = entriesOf(runFolder(stateFolder, "")).map((folder) => basename(folder));
  return (await Promise.all(inBatches(ids).map((batch) => runs.where("id", "in", batch).execute()))).flat();
}

/**
 * Branches, `refs/jidoka/`, clones, artefacts, keys and the ledger are never listed: they are the work and its record.
 * The folders of runs that ended after `endedBy` are not looked into.
 */
export async function itemsOf(factory: Factory, endedBy: number): Promise<Item[]> {
  const { ledger, stateFolder } = factory;
  const runs = await runsOnDisk(factory);
  const unfinished = await ledger
    .selectFrom("runs")
    .select(["checkout", "options"])
    .where("status", "in", UNFINISHED)
    .execute();
  const items = entriesOf(join(stateFolder, "locks"))
    .filter((path) => basename(path).startsWith("base-"))
    .map(lockItem);

  for (const folder of foldersIn(repositoryFolder(stateFolder, { localId: "" }))) {
    const slots = join(folder, "slots");
    const needsSaving = foldersIn(slots).some(holdsUnsavedWork);
    const repository = needsSaving ? await ownerOfPool(factory, basename(folder)) : undefined;
    items.push(...foldersIn(slots).flatMap((slot) => slotItem(slot, repository, stateFolder)));
    for (const path of foldersIn(join(folder, "dependencies")))
      items.push(basename(path).includes(".lock") ? lockItem(path) : cacheItem(path, slots));
  }

  // A revision goes on in the conversations of the run before it.
  const borrowed = new Set(
    unfinished.flatMap(({ options }) => options.match(/(?<=runs\/)\w+(?=\/conversations\/)/g) ?? []),
  );
  for (const { id, status, epoch, updated_at: usedAt } of runs) {
    const needed = UNFINISHED.includes(status) || borrowed.has(id) ? "its run can be resumed" : undefined;
    if (!needed && usedAt > endedBy) continue;
    const add = (kind: Item["kind"], path: string, parts: string[]) => {
      const discard = async () => {
        const now = await ledger.selectFrom("runs").select("epoch").where("id", "=", id).executeTakeFirst();
        if (now?.epoch !== epoch) return false;
        parts.forEach(remove);
        prune(path);
        if (entriesOf(dirname(path)).length === 0) remove(dirname(path));
        return true;
      };
      if (parts.length > 0) items.push({ kind, path, parts, usedAt, needed, remove: discard });
    };
    const [conversations, phases] = [
      join(runFolder(stateFolder, id), "conversations"),
      join(runFolder(stateFolder, id), "phases"),
    ];
    add("conversations", conversations, entriesOf(conversations));
    add(
      "logs",
      phases,
      foldersIn(phases)
        .flatMap(entriesOf)
        .filter((file) => /\.log$|\/prompt\.md$/.test(file)),
    );
  }

  for (const path of foldersIn(join(stateFolder, "demos"))) {
    const needed = unfinished.some(({ checkout }) => checkout === path) ? "its run can be resumed" : undefined;
    const usedAt = Math.max(changedAt(path), changedAt(join(path, ".git")));
    items.push({ kind: "demo", path, usedAt, needed, remove: async () => (remove(path), true) });
  }
  return items;
}
