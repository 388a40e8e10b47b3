import { lstatSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../core/hash.js";
import { remove } from "../system/files.js";
import { objectStores, privateGit, writeThrowawayGit } from "./git-folders.js";
import type { Git } from "./git.js";
import { ancestorsOf, fromRaw, isWithin, nulSeparated, type RawPath, under } from "./raw-path.js";
import type { Repository } from "./repository.js";
import { straysIn } from "./strays.js";
import { submoduleSource } from "./submodules.js";
import type { Change } from "./trees.js";

/** The files as they stand. */
export interface Capture {
  tree: string;
  /** Paths that git was asked to read again. Their files may differ from a fresh checkout in ways git does not record. */
  touched: RawPath[];
  /** Edits inside submodules, which no commit of this repository can hold. */
  submoduleEdits: { path: string; patch: string }[];
}

/** Whether a path can be written below a folder without passing through a link, which could lead anywhere. */
export const staysInside = (root: string, path: RawPath): boolean =>
  [...ancestorsOf(path)].reverse().every((folder) => {
    return lstatSync(under(root, folder), { throwIfNoEntry: false })?.isDirectory() ?? true;
  });

/** A folder of files that is kept equal to a tree, and read back as one. */
export class Checkout {
  readonly #git: Git;
  #submodules: { path: string; commit: string; checkout: Checkout }[] = [];

  constructor(
    private readonly repository: Repository,
    readonly path: string,
    private readonly gitDir: string,
    /** Where submodules that the user has not fetched are cloned. */
    private readonly clones: string,
  ) {
    mkdirSync(path, { recursive: true });
    this.#git = privateGit(repository, gitDir, path);
  }

  /** Makes the folder hold exactly this tree, beside the paths in `keep`. */
  async reset(tree: string, keep: ReadonlySet<RawPath>, touched: RawPath[] = []): Promise<void> {
    const listing = await this.repository.listing(tree);
    for (const stray of straysIn(this.path, listing, keep)) remove(under(this.path, stray));
    for (const path of touched) {
      if (listing.files.has(path) && staysInside(this.path, path)) remove(under(this.path, path));
    }
    await this.#git.text(["read-tree", "--reset", "-u", tree]);
    await this.#openSubmodules(tree);
    for (const { commit, checkout } of this.#submodules) await checkout.reset(commit, new Set());
  }

  async #openSubmodules(tree: string): Promise<void> {
    this.#submodules = [];
    for (const [raw, commit] of (await this.repository.listing(tree)).submodules) {
      const path = fromRaw(raw);
      const source = await submoduleSource(this.repository, path, commit, this.clones);
      const [folder, gitDir] = [join(this.path, path), join(this.gitDir, "submodules", digest([path, source?.id]))];
      if (source) this.#submodules.push({ path, commit, checkout: new Checkout(source, folder, gitDir, this.clones) });
      else remove(folder);
    }
  }

  /** Gives the folder a `.git` whose HEAD is `head`, and returns the host paths that it needs to see. */
  exposeGit(head: string): string[] {
    writeThrowawayGit(this.repository, this.path, head, join(this.gitDir, "index"));
    return objectStores(join(this.repository.commonDir, "objects"));
  }

  /** Reads the files, which were last equal to `from`. Paths within `skip` are no part of the result. */
  async capture(from: string, skip: ReadonlySet<RawPath>): Promise<Capture> {
    const [changed, added, submoduleEdits] = await Promise.all([
      this.#git.fields(["diff-files", "-z", "--name-status", "--no-renames", "--ignore-submodules=all"], "latin1"),
      this.#untracked(skip),
      this.#submoduleEdits(),
    ]);
    const pathsWhere = (wanted: (status?: string) => boolean) =>
      changed.filter((_, index) => index % 2 === 1 && wanted(changed[index - 1]));
    const removed = pathsWhere((status) => status === "D");
    const touched = [...pathsWhere((status) => status !== "D"), ...added];
    await this.#updateIndex(["--force-remove", "--stdin"], removed);
    await this.#updateIndex(["--add", "--remove", "--replace", "--stdin"], touched);
    const unchanged = removed.length + touched.length === 0;
    return { tree: unchanged ? from : await this.#git.text(["write-tree"]), touched, submoduleEdits };
  }

  /** The tree of the latest capture with some of its changes undone. The files follow at the next reset. */
  async undo(changes: Change[]): Promise<string> {
    const lines = changes.map(({ raw, before, after }) =>
      before ? `${before.mode} ${before.object}\t${raw}` : `0 ${after?.object}\t${raw}`,
    );
    await this.#updateIndex(["--add", "--replace", "--index-info"], lines);
    return this.#git.text(["write-tree"]);
  }

  /** As `capture`, after a process died here: its lock may remain, and the index may be ahead of what was saved. */
  async salvage(skip: ReadonlySet<RawPath>): Promise<string> {
    remove(join(this.gitDir, "index.lock"));
    return (await this.capture(await this.#git.text(["write-tree"]), skip)).tree;
  }

  async #updateIndex(args: string[], fields: RawPath[]): Promise<void> {
    if (fields.length > 0) await this.#git.text(["update-index", "-z", ...args], { input: nulSeparated(fields) });
  }

  /** New files. A nested repository loses its `.git`, so that its files count like any others. */
  async #untracked(skip: ReadonlySet<RawPath>): Promise<RawPath[]> {
    const excludes = [...skip].map((path) => `--exclude=/${fromRaw(path).replace(/[\\*?[ ]/g, "\\$&")}`);
    const listed = await this.#git.fields(["ls-files", "-zo", "--exclude-standard", ...excludes], "latin1");
    const paths = listed.filter((path) => !isWithin(skip, path));
    const nested = paths.filter((path) => path.endsWith("/"));
    for (const folder of nested) remove(under(this.path, `${folder}.git`));
    return nested.length > 0 ? this.#untracked(skip) : paths;
  }

  async #submoduleEdits(): Promise<Capture["submoduleEdits"]> {
    const edits: Capture["submoduleEdits"] = [];
    for (const { path, commit, checkout } of this.#submodules) {
      const there = lstatSync(checkout.path, { throwIfNoEntry: false })?.isDirectory();
      if (!there || !staysInside(this.path, path)) {
        edits.push({ path, patch: "The folder was removed." });
        continue;
      }
      const { tree, submoduleEdits } = await checkout.capture(commit, new Set());
      const patch = await checkout.#git.text(["diff-tree", "-p", commit, tree], { limit: 1 << 20 });
      if (patch) edits.push({ path, patch });
      edits.push(...submoduleEdits.map((inner) => ({ ...inner, path: `${path}/${inner.path}` })));
    }
    return edits;
  }
}
