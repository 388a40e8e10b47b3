import { existsSync, lstatSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../sandbox/sandbox.js";
import { makeWay } from "../system/files.js";
import { type Capture, staysInside } from "./checkout.js";
import { mirror } from "./mirror.js";
import { ancestorsOf, fromRaw, type RawPath, under } from "./raw-path.js";
import type { Repository } from "./repository.js";
import { runShell, type ShellCommand, type ShellResult, type ShellSite } from "./shell.js";
import type { Slot } from "./slots.js";
import { keepEdits } from "./submodules.js";
import type { Change, Snapshot } from "./trees.js";

export interface Saved extends Pick<Capture, "submoduleEdits" | "leftOut"> {
  snapshot: Snapshot;
  /** Changes that were not allowed, and are not in the snapshot. */
  undone: Change[];
}

export interface SaveRequest {
  ref: string;
  /** Changes since this snapshot are kept only where `allowed` says so. */
  since: Snapshot;
  allowed: (path: string) => boolean;
}

/** Moves paths from one home to another. An agent may have left links in either, so none is followed. */
function move(paths: string[], from: string, to: string): void {
  const isFolder = (path: string) => lstatSync(path, { throwIfNoEntry: false })?.isDirectory();
  for (const path of paths) {
    const folders = [...ancestorsOf(path)].reverse();
    const target = makeWay(to, path);
    if (folders.every((folder) => isFolder(join(from, folder))) && existsSync(join(from, path)))
      renameSync(join(from, path), target);
  }
}

/** A clean copy of one tree, with its dependencies, for as long as it is held. */
export class Workspace implements Disposable {
  readonly path: string;
  readonly places: Places;
  /** Host paths that a sandbox must show for the workspace's `.git` to work. */
  readonly read: string[];
  #lastCommand: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly repository: Repository,
    private readonly slot: Slot,
    private readonly site: ShellSite,
    private current: Snapshot,
    /** What jidoka put here beside the tree: in the workspace, and in its home. */
    private readonly extras: { tree: Set<RawPath>; home: string[] },
  ) {
    this.path = slot.checkout.path;
    this.places = site.places;
    this.read = site.read;
    slot.checkout.hideFromGit(extras.tree);
  }

  exec(command: ShellCommand): Promise<ShellResult> {
    if (!this.places.beneath) return runShell(this.site, command);
    // Two overlays of one folder would each miss what the other writes, so commands take turns.
    const result = this.#lastCommand.then(() => runShell(this.site, command));
    this.#lastCommand = result.catch(() => {});
    return result;
  }

  /** Puts what setup left in its home (`.m2`, Go's and Cargo's caches) in an agent's home, until disposal. */
  lendHome(home: string): Disposable {
    mkdirSync(home, { recursive: true });
    move(this.extras.home, this.slot.home, home);
    return { [Symbol.dispose]: () => move(this.extras.home, home, this.slot.home) };
  }

  /** Copies its files and dependencies, without its `.git`, before any command has run in it. */
  async copyTo(folder: string): Promise<void> {
    const entries = readdirSync(this.path).filter((name) => name !== ".git");
    await mirror(this.path, folder, entries, new Map());
    const cache = this.places.beneath?.workspace;
    if (!cache) return;
    const isCached = (path: RawPath) =>
      staysInside(cache, path) && lstatSync(under(cache, path), { throwIfNoEntry: false });
    const roots = [...this.extras.tree].filter((path) => isCached(path) && staysInside(folder, path));
    await mirror(cache, folder, roots.map(fromRaw), new Map());
  }

  /** Whatever has been written so far, such as a build's output, is no part of what `save` will find. */
  async disown(): Promise<void> {
    for (const path of await this.slot.checkout.restore(this.current.tree, this.extras.tree))
      this.extras.tree.add(path);
    this.slot.checkout.hideFromGit(this.extras.tree);
  }

  /** From now until `save`, the files are saved under `ref` even if this process dies. */
  guard(ref: string): void {
    this.slot.record({ ...this.slot.state, unsaved: { ref, parent: this.current, skip: [...this.extras.tree] } });
  }

  async save({ ref, since, allowed }: SaveRequest): Promise<Saved> {
    const { checkout, state } = this.slot;
    const {
      tree,
      touched,
      leftOut,
      submoduleEdits: found,
    } = await checkout.capture(this.current.tree, this.extras.tree);
    const submoduleEdits = checkout.hasSubmodules ? await keepEdits(this.repository, ref, found) : [];
    const keep = async (kept: string) => {
      if (kept !== this.current.tree) this.current = await this.repository.save(ref, kept, this.current);
    };
    // What is undone stays in the ref's history, where a person can still find it.
    const compared = this.repository.changes(since, { commit: "", tree }).finally(() => this.repository.expect(tree));
    const [changes] = await Promise.all([compared, keep(tree)]);
    const undone = changes.filter(({ path }) => !allowed(path));
    if (undone.length > 0) await keep(await checkout.undo(undone));
    this.slot.record({ run: state.run, touched: [...(state.touched ?? []), ...touched] });
    return { snapshot: this.current, undone, submoduleEdits, leftOut };
  }

  [Symbol.dispose](): void {
    this.slot[Symbol.dispose]();
  }
}
