import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { JidokaError } from "../../core/errors.js";
import { isInside, remove } from "../../system/files.js";
import { toRaw } from "../../workspace/raw-path.js";
import type { Repository } from "../../workspace/repository.js";
import type { ShellCommand, ShellResult } from "../../workspace/shell.js";
import type { Snapshot } from "../../workspace/trees.js";
import type { Saved, SaveRequest, Workspace } from "../../workspace/workspace.js";

export const NOBODY = Object.fromEntries(
  ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"].map((field) => [`GIT_${field}`, "stand-in"]),
);

/** Writes a file of a script, which must lie in its folder. */
export function writeInside(folder: string, path: string, text: string): void {
  const file = join(folder, path);
  if (!isInside(folder, file)) throw new JidokaError("bad_script", { message: `${path} is outside the folder.` });
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

/** A workspace that holds only what is written to it, so that nothing is checked out, installed, run or given a ref. */
export class StandInWorkspace implements Pick<
  Workspace,
  "path" | "places" | "read" | "exec" | "guard" | "disown" | "save"
> {
  readonly path: string;
  readonly places: Workspace["places"];
  readonly read = [];
  readonly #folder: string;
  readonly #deleted: string[] = [];

  constructor(
    private readonly repository: Repository,
    parent: string,
    private current: Snapshot,
    readonly exec: (command: ShellCommand) => Promise<ShellResult>,
  ) {
    this.#folder = join(parent, randomUUID());
    this.path = join(this.#folder, "tree");
    this.places = { workspace: this.path, home: this.#folder };
    mkdirSync(this.path, { recursive: true });
  }

  put(path: string, text: string | null): void {
    if (text === null) this.#deleted.push(path);
    else writeInside(this.path, path, text);
  }

  guard(): void {}

  async disown(): Promise<void> {}

  async save({ allowed }: SaveRequest): Promise<Saved> {
    const entries = readdirSync(this.path, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const written = entries.map(({ parentPath, name }) => relative(this.path, join(parentPath, name)));
    const touched = [...written, ...this.#deleted.splice(0)];
    const kept = touched.filter(allowed);
    if (kept.length > 0) {
      const place = { GIT_DIR: this.repository.commonDir, GIT_WORK_TREE: this.path };
      const env = { ...NOBODY, ...place, GIT_INDEX_FILE: join(this.#folder, "index") };
      const settings = ["core.fsync=none", "core.splitIndex=false", "core.sparseCheckout=false"];
      const git = (...args: string[]) =>
        this.repository.git.text(["-C", this.path, ...settings.flatMap((each) => ["-c", each]), ...args], { env });
      await git("read-tree", this.current.tree);
      await git("update-index", "--add", "--remove", "--replace", "--", ...kept);
      const tree = await git("write-tree");
      if (tree !== this.current.tree) {
        const commit = await git("commit-tree", "--no-gpg-sign", "-p", this.current.commit, "-m", "Rehearsal", tree);
        this.current = { commit, tree };
      }
    }
    for (const path of written) remove(join(this.path, path));
    const undone = touched
      .filter((path) => !allowed(path))
      .map((path) => ({ path, raw: toRaw(path), before: null, after: null }));
    return { snapshot: this.current, undone, submoduleEdits: [], leftOut: [] };
  }

  [Symbol.dispose](): void {
    remove(this.#folder);
  }
}
