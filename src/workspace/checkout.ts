import { chmodSync, lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../core/hash.js";
import { readText, remove, writeAtomically } from "../system/files.js";
import { ignorePatterns, objectStores, usersIgnores, privateGit, writeThrowawayGit } from "./git-folders.js";
import type { Git } from "./git.js";
import { ancestorsOf, fromRaw, isWithin, nulSeparated, type RawPath, under } from "./raw-path.js";
import type { Repository } from "./repository.js";
import { cutDown, isTooLarge, SIZE_LIMIT } from "./size-limit.js";
import { type SubmoduleEdit, submoduleSource } from "./submodules.js";
import { sweep } from "./sweep.js";
import type { Change } from "./trees.js";

const OWNER_READS = 0o400;

/** The files as they stand. */
export interface Capture {
  tree: string;
  /** Paths that git was asked to read again. Their files may differ from a fresh checkout in ways git does not record. */
  touched: RawPath[];
  submoduleEdits: SubmoduleEdit[];
  /** The files and folders whose changes are not in the tree, since they passed the limit on size. */
  leftOut: string[];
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
    // Only a slot's holder gets here, so a lock was left by a git that was killed, perhaps with its parent alive.
    remove(join(gitDir, "index.lock"));
    this.#git = privateGit(repository, gitDir, path);
  }

  /** Makes the folder hold exactly this tree, beside the paths in `keep`. `meanwhile` is called while git works. */
  async reset(tree: string, keep: ReadonlySet<RawPath>, touched: RawPath[] = [], meanwhile = () => {}): Promise<void> {
    for (const path of touched) {
      if (!isWithin(keep, path) && staysInside(this.path, path)) remove(under(this.path, path));
    }
    const attributes = await sweep(
      this.repository,
      { root: this.path, record: join(this.gitDir, "folders") },
      tree,
      keep,
    );
    this.#noteAttributes(attributes && digest(attributes));
    const writing = this.#git.text(["read-tree", "--reset", "-u", tree]);
    try {
      meanwhile();
    } finally {
      await writing;
    }
    await this.#openSubmodules(tree);
    for (const { commit, checkout } of this.#submodules) await checkout.reset(commit, new Set());
  }

  /** Git does not rewrite a file because its attributes have changed, unless it forgets that it wrote it. */
  #noteAttributes(attributes: string): void {
    const file = join(this.gitDir, "attributes-used");
    if ((readText(file) ?? "") === attributes) return;
    remove(join(this.gitDir, "index"));
    writeFileSync(file, attributes);
  }

  /** Gives the tree's files their content back, and names what has been added beside them. */
  async restore(tree: string, skip: ReadonlySet<RawPath>): Promise<RawPath[]> {
    await this.#git.text(["read-tree", "--reset", "-u", tree]);
    const added = await this.#others(skip, "--directory", "--no-empty-directory");
    return added.map((path) => path.replace(/\/$/, ""));
  }

  get hasSubmodules(): boolean {
    return this.#submodules.length > 0;
  }

  async #openSubmodules(tree: string): Promise<void> {
    this.#submodules = [];
    for (const [raw, commit] of (await this.repository.outline(tree)).submodules) {
      const path = fromRaw(raw);
      const source = await submoduleSource(this.repository, path, commit, this.clones);
      // Only files that a dead process left can have something else in a submodule's place.
      if (!staysInside(this.path, `${raw}/`)) continue;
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

  /** Has that `.git` ignore what `capture` will, so that an agent's `git status` shows its change and no more. */
  hideFromGit(skip: ReadonlySet<RawPath>): void {
    const patterns = Buffer.concat([Buffer.from(usersIgnores(this.repository)), ignorePatterns(skip)]);
    if (!staysInside(this.path, ".git/info/exclude")) return;
    remove(join(this.path, ".git/info"));
    writeAtomically(join(this.path, ".git/info/exclude"), patterns);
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
    const modified = pathsWhere((status) => status !== "D");
    const sizes = new Map<RawPath, number | undefined>();
    const sizeOf = (path: RawPath) => (sizes.has(path) ? sizes : sizes.set(path, this.#makeStorable(path))).get(path);
    const replaced = new Set(modified.filter((path) => sizeOf(path) === undefined));
    const removed = [...pathsWhere((status) => status === "D"), ...replaced];
    await this.#updateIndex(["--force-remove", "--stdin"], removed);
    // Git does not look into a repository that stands where it knew a file.
    const allAdded = removed.length > 0 ? await this.#untracked(skip) : added;
    const stillFiles = modified.filter((path) => !replaced.has(path));
    const { kept, leftOut } = await this.#withinLimit(from, stillFiles, allAdded, (path) => sizeOf(path) ?? 0);
    const touched = kept.filter((path) => sizeOf(path) !== undefined);
    await this.#updateIndex(["--add", "--remove", "--replace", "--stdin"], touched);
    const unchanged = removed.length + touched.length === 0;
    return { tree: unchanged ? from : await this.#git.text(["write-tree"]), touched, submoduleEdits, leftOut };
  }

  async #withinLimit(from: string, modified: RawPath[], added: RawPath[], sizeOf: (path: RawPath) => number) {
    const written = [...modified, ...added];
    if (!isTooLarge(written, sizeOf)) return { kept: written, leftOut: [] };
    // A file that was only touched adds nothing to the repository.
    await this.#git.maybe(["update-index", "-q", "--ignore-submodules", "--refresh"]);
    const edited = await this.#git.fields(["diff-files", "-z", "--name-only", "--ignore-submodules=all"], "latin1");
    const differing = new Set(edited);
    const same = modified.filter((path) => !differing.has(path));
    const { kept, leftOut } = cutDown([...edited, ...added], sizeOf, (await this.repository.outline(from)).folders);
    return { kept: [...same, ...kept], leftOut };
  }

  /** Gives a file's size. Undefined for what git cannot hold as a file, such as a pipe. */
  #makeStorable(path: RawPath): number | undefined {
    const found = lstatSync(under(this.path, path), { throwIfNoEntry: false });
    if (found?.isFile() && !(found.mode & OWNER_READS)) chmodSync(under(this.path, path), found.mode | OWNER_READS);
    return found?.isFile() || found?.isSymbolicLink() ? found.size : undefined;
  }

  /** The tree of the latest capture with some of its changes undone. The files follow at the next reset. */
  async undo(changes: Change[]): Promise<string> {
    const lines = changes.map(({ raw, before, after }) =>
      before ? `${before.mode} ${before.object}\t${raw}` : `0 ${after?.object}\t${raw}`,
    );
    await this.#updateIndex(["--add", "--replace", "--index-info"], lines);
    return this.#git.text(["write-tree"]);
  }

  /** As `capture`, after a process died here: the index may be ahead of what was saved. */
  async salvage(parent: string, skip: ReadonlySet<RawPath>): Promise<Capture> {
    await this.#takeOver(parent);
    return this.capture(await this.#git.text(["write-tree"]), skip);
  }

  async #takeOver(tree: string): Promise<void> {
    await this.#openSubmodules(tree);
    for (const { commit, checkout } of this.#submodules) await checkout.#takeOver(commit);
  }

  async #updateIndex(args: string[], fields: RawPath[]): Promise<void> {
    if (fields.length > 0) await this.#git.text(["update-index", "-z", ...args], { input: nulSeparated(fields) });
  }

  async #others(skip: ReadonlySet<RawPath>, ...flags: string[]): Promise<RawPath[]> {
    // This only spares git the walk through folders such as node_modules; the filter below decides.
    const excludes = join(this.gitDir, "skipped");
    writeFileSync(excludes, ignorePatterns(skip));
    const args = ["ls-files", "-zo", "--exclude-standard", "-X", excludes, ...flags];
    return (await this.#git.fields(args, "latin1")).filter((path) => !isWithin(skip, path));
  }

  /** New files. A nested repository loses its `.git`, so that its files count like any others. */
  async #untracked(skip: ReadonlySet<RawPath>): Promise<RawPath[]> {
    const paths = await this.#others(skip);
    const nested = paths.filter((path) => path.endsWith("/"));
    for (const folder of nested) remove(under(this.path, `${folder}.git`));
    return nested.length > 0 ? this.#untracked(skip) : paths;
  }

  async #submoduleEdits(): Promise<SubmoduleEdit[]> {
    const edits: SubmoduleEdit[] = [];
    for (const { path, commit, checkout } of this.#submodules) {
      const there = lstatSync(checkout.path, { throwIfNoEntry: false })?.isDirectory();
      if (!there || !staysInside(this.path, path)) {
        edits.push({ path, patch: "The folder was removed." });
        continue;
      }
      const { tree, submoduleEdits, leftOut } = await checkout.capture(commit, new Set());
      const patch = await checkout.#git.text(["diff-tree", "-p", commit, tree], { limit: 1 << 20 });
      if (patch || leftOut.length > 0) edits.push({ path, patch: patch || `It changes more than ${SIZE_LIMIT}.` });
      edits.push(...submoduleEdits.map((inner) => ({ ...inner, path: `${path}/${inner.path}` })));
    }
    return edits;
  }
}
