import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { OWN_FOLDERS } from "../config/folders.js";
import { JidokaError } from "../core/errors.js";
import { digest } from "../core/hash.js";
import { Git, GitError } from "./git.js";
import { Memo } from "./memo.js";
import type { RawPath } from "./raw-path.js";
import {
  type Change,
  changesBetween,
  type Listing,
  listTree,
  filesIn,
  type Outline,
  outlineOf,
  readBlobs,
  type Snapshot,
} from "./trees.js";

const OURSELVES = {
  GIT_AUTHOR_NAME: "jidoka",
  GIT_AUTHOR_EMAIL: "jidoka@localhost",
  GIT_COMMITTER_NAME: "jidoka",
  GIT_COMMITTER_EMAIL: "jidoka@localhost",
};

/** A clone has no files and no branches. It stands in for a checkout elsewhere, as that would be at a commit. */
export interface StandIn {
  checkout: string;
  files: Snapshot;
}

/** The user's repository. It gains objects, `jidoka/*` branches and `refs/jidoka/`, and nothing else. */
export class Repository {
  /** What the ledger knows it by. */
  id: string;
  /** Names this copy of it, and so the workspaces that borrow its objects. */
  readonly localId: string;
  readonly git: Git;
  /** The folder that `copy` files come from. */
  copies: string;
  standIn?: StandIn;
  readonly #changes = new Memo<Change[]>(32);
  readonly #listings = new Memo<Listing>(4);
  readonly #outlines = new Memo<Outline>(40);
  readonly #files = new Memo<Listing["files"]>(40);
  readonly #texts = new Memo<(string | undefined)[]>(32);

  private constructor(
    /** The top of the checkout, or the repository itself if it is bare. */
    readonly root: string,
    readonly commonDir: string,
    /** Its git config, last value first in force. */
    readonly settings: ReadonlyMap<string, string>,
    readonly env: NodeJS.ProcessEnv,
  ) {
    this.id = this.localId = digest(commonDir, 12);
    this.copies = root;
    this.git = new Git(root, env);
  }

  static async open(folder: string, env: NodeJS.ProcessEnv): Promise<Repository> {
    const next = "Run jidoka inside one, name one with -C DIR, or try: jidoka demo";
    if (!existsSync(folder)) throw new JidokaError("no_repository", { message: `There is no folder ${folder}.`, next });
    const git = new Git(folder, env);
    const locate = ["rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel"];
    const [located, config] = await Promise.all([
      git.text(locate).catch((error: unknown) => {
        if (!(error instanceof GitError)) throw error;
        if (error.stdout.length > 0) return error.stdout.toString();
        if (!error.stderr.includes("not a git repository")) throw error;
        throw new JidokaError("no_repository", { message: `${folder} is not in a git repository.`, next });
      }),
      git.fields(["config", "--list", "-z"]),
    ]);
    const [commonDir = "", root] = located.split("\n");
    const settings = config.map((line): [string, string] => {
      const [key = "", ...value] = line.split("\n");
      return [key, value.length > 0 ? value.join("\n") : "true"];
    });
    return new Repository(root || commonDir, commonDir, new Map(settings), env);
  }

  /** On a shared ledger, every copy of a repository goes by one id. */
  known(id: string): this {
    this.id = id;
    return this;
  }

  /** The checkout that a run made here is recorded under. */
  get checkout(): string {
    return this.standIn?.checkout ?? this.root;
  }

  /** The folder where Git LFS keeps content. */
  get lfsStore(): string {
    return resolve(this.commonDir, this.settings.get("lfs.storage") ?? "lfs");
  }

  isOn(setting: string): boolean {
    return /^(true|yes|on|1)$/i.test(this.settings.get(setting) ?? "");
  }

  async find(revision: string): Promise<Snapshot | undefined> {
    if (/^-|[\n\0]/.test(revision)) return undefined;
    const found = await this.git.maybe(["rev-parse", `${revision}^{commit}`, `${revision}^{tree}`, "--"]);
    const [commit = "", tree = "", end] = found?.split("\n") ?? [];
    return end === "--" && /^[0-9a-f]+$/.test(commit) ? { commit, tree } : undefined;
  }

  async resolve(revision: string): Promise<Snapshot> {
    const found = await this.find(revision);
    if (found) return found;
    throw revision === "HEAD"
      ? new JidokaError("no_commit", {
          message: "This repository has no commit to start from.",
          next: 'Make one: git add -A && git commit -m "Start"',
        })
      : new JidokaError("unknown_ref", {
          message: `"${revision}" names no commit in this repository.`,
          next: "Check its spelling, or fetch it first.",
        });
  }

  async isAncestor(older: string, newer: string): Promise<boolean> {
    return older === newer || (await this.git.maybe(["merge-base", "--is-ancestor", older, newer])) !== undefined;
  }

  changes(from: Snapshot, to: Snapshot): Promise<Change[]> {
    return this.#changes.get(from.tree + to.tree, () => changesBetween(this.git, from.tree, to.tree));
  }

  outline(tree: string): Promise<Outline> {
    return this.#outlines.get(tree, () => outlineOf(this.git, tree));
  }

  /** Starts to read what a workspace of this tree will need. A fault is met again by whoever needs it. */
  expect(tree: string): void {
    Promise.all([this.outline(tree), this.filesIn([["", tree]])]).catch(() => {});
  }

  filesIn(folders: [RawPath, string][]): Promise<Listing["files"]> {
    const read = () => filesIn(this.git, folders);
    // Only the usual few are worth remembering.
    return folders.length > 16 ? read() : this.#files.get(JSON.stringify(folders), read);
  }

  listing(tree: string): Promise<Listing> {
    return this.#listings.get(tree, () => listTree(this.git, tree));
  }

  /** The text of each file in a tree; undefined where it has no such file. */
  texts({ tree }: Snapshot, paths: string[]): Promise<(string | undefined)[]> {
    return this.#texts.get([tree, ...paths].join("\0"), async () => {
      const names = paths.map((path) => `${tree}:${path}`);
      return (await readBlobs(this.git, names)).map((blob) => (blob ? new TextDecoder().decode(blob) : undefined));
    });
  }

  async text(snapshot: Snapshot, path: string): Promise<string | undefined> {
    return (await this.texts(snapshot, [path]))[0];
  }

  /** The diff as a patch, of at most `limit` bytes. */
  async patch(from: Snapshot, to: Snapshot, limit: number): Promise<{ text: string; cut: boolean }> {
    const bytes = await this.git.bytes(["diff-tree", "-p", "-M", "--no-color", from.tree, to.tree], { limit });
    return { text: bytes.toString("utf8", 0, limit), cut: bytes.length > limit };
  }

  /** `except` are globs from the top of the checkout. */
  async hasUncommittedWork(except: string[] = []): Promise<boolean> {
    const status = ["status", "--porcelain", "--ignore-submodules=dirty", "--", ":/"];
    const excluded = [...OWN_FOLDERS, ...except].map((glob) => `:(top,exclude)${glob}`);
    return Boolean(await this.git.maybe([...status, ...excluded], { limit: 1 }));
  }

  /** Keeps a tree under a ref of jidoka's. Judges can see its message, so it holds nobody's words. */
  async save(ref: string, tree: string, ...parents: Snapshot[]): Promise<Snapshot> {
    const lineage = parents.flatMap(({ commit }) => ["-p", commit]);
    const args = ["commit-tree", "--no-gpg-sign", ...lineage, "-m", "Candidate", tree];
    const commit = await this.git.text(args, { env: OURSELVES });
    await this.setOwnRef(ref, commit);
    return { commit, tree };
  }

  /** Sets a ref under `refs/jidoka/`. It has one writer, so a lock on it was left by a process that was killed. */
  async setOwnRef(ref: string, object: string): Promise<void> {
    if ((await this.git.maybe(["update-ref", ref, object])) !== undefined) return;
    rmSync(join(this.commonDir, `${ref}.lock`), { force: true });
    await this.git.text(["update-ref", ref, object]);
  }

  /** A commit by the user's git identity, signed if their config asks for that. */
  commitAsUser(tree: string, parents: string[], message: string): Promise<string> {
    const flags = [...(this.isOn("commit.gpgsign") ? ["-S"] : []), ...parents.flatMap((parent) => ["-p", parent])];
    // `git log` would pass a terminal's control characters on.
    const input = `${message.replace(/[^\P{Cc}\n\t]/gu, "").trim()}\n`;
    return this.git.text(["commit-tree", ...flags, tree], { input });
  }

  /** `Name <email>`, as commits will show it. */
  async identity(): Promise<string> {
    const name = this.env.GIT_AUTHOR_NAME ?? this.settings.get("user.name");
    const email = this.env.GIT_AUTHOR_EMAIL ?? this.settings.get("user.email");
    if (name && email) return `${name} <${email}>`;
    const guessed = await this.git.maybe(["var", "GIT_AUTHOR_IDENT"]);
    if (guessed) return guessed.slice(0, guessed.lastIndexOf(">") + 1);
    throw new JidokaError("no_identity", {
      message: "Git does not know who you are, and commits and decisions carry your name.",
      next: 'Run: git config --global user.name "Your Name" && git config --global user.email you@example.com',
    });
  }
}
