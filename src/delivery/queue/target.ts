import { existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { OWN_FOLDERS } from "../../config/folders.js";
import { JidokaError } from "../../core/errors.js";
import { clip } from "../../core/text.js";
import { ForgeUnavailable } from "../../forge/forge.js";
import { complaintOf, Remote } from "../../forge/remote.js";
import { currentFence } from "../../system/fence.js";
import { readText } from "../../system/files.js";
import { Git, GitError } from "../../workspace/git.js";
import type { Repository } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/trees.js";

/** The branch that a queue lands on. */
export interface Target {
  /** `main`, or `origin/main` for a remote's. */
  name: string;
  tip(): Promise<Snapshot>;
  /** Throws if the branch could not be moved, so that no check is paid for nothing. */
  admit(from: Snapshot, to: Snapshot): Promise<void>;
  /** Compare-and-swap. False if the branch was no longer at `from`. */
  advance(from: Snapshot, to: Snapshot, receipts: string[]): Promise<boolean>;
}

type Push = (from: Snapshot, to: Snapshot, receipts: string[]) => Promise<unknown>;

const KEPT = "The changes that have not landed are kept.";

/**
 * Moves a checked-out branch, and its files first, as a push to it would. A push reads every ref of the repository four
 * times. Its arguments are the ref, and the commits from and to.
 */
const FOLLOW = `!follow() {
  test "$(git symbolic-ref HEAD) $(git rev-parse HEAD)" = "$1 $2" || { echo "Its checkout has moved." >&2; return 1; }
  git update-index -q --ignore-submodules --refresh && git read-tree -u -m "$2" "$3" && git update-ref -m land "$1" "$3" "$2"
}; follow`;

/** Where git notes the branch that a checkout has left for a rebase or a bisection, and will come back to. */
const RETURNS = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];

function swapping(repository: Repository, { name, tip }: Pick<Target, "name" | "tip">, send: Push): Target["advance"] {
  return async (from, to, receipts) => {
    // Sending is a compare-and-swap, and this makes it a fast-forward.
    if (!(await repository.isAncestor(from.commit, to.commit))) throw new Error(`${to.commit} would rewind ${name}.`);
    try {
      await send(from, to, receipts);
      return true;
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      // The reply may be all that was lost.
      const now = await tip();
      if (now.commit !== from.commit) return repository.isAncestor(to.commit, now.commit);
      const said = complaintOf(error);
      const next = "Mend that, and land them again: their checks are not repeated.";
      throw new JidokaError("target_refused", { message: `Git did not move ${name}:\n${said}`, kept: KEPT, next });
    }
  };
}

function refuseIfLeft({ commonDir }: Repository, ref: string): void {
  const linked = join(commonDir, "worktrees");
  const folders = [commonDir, ...(existsSync(linked) ? readdirSync(linked).map((name) => join(linked, name)) : [])];
  const names = folders.flatMap((folder) => RETURNS.map((file) => readText(join(folder, file))?.trim()));
  if (!names.some((name) => name && [name, `refs/heads/${name}`].includes(ref))) return;
  const message = `${ref} is being rebased or bisected.`;
  throw new JidokaError("bad_checkout", { message, kept: KEPT, next: "Finish or abort that, and land again." });
}

/** The working folder that has the branch checked out, if one does. */
async function checkoutOf({ git }: Repository, ref: string): Promise<string | undefined> {
  const worktrees = (await git.fields(["worktree", "list", "--porcelain", "-z"])).join("\0").split("\0\0");
  const paths = worktrees
    .map((each) => each.split("\0"))
    .flatMap(([first = "", ...rest]) => (rest.includes(`branch ${ref}`) ? [first.slice("worktree ".length)] : []));
  const [path, second] = paths;
  if (path === undefined || (second === undefined && existsSync(path))) return path;
  throw new JidokaError("bad_checkout", {
    message: `${ref} is checked out in ${paths.join(" and ")}, ${second ? "and only one can follow it" : "which is gone"}.`,
    next: second ? "Switch one of them to another branch." : "Run: git worktree prune",
  });
}

/** Whether anything is at a new file's place, or is a file where it needs a folder. */
function isTaken(root: string, path: string, removed: Set<string>): boolean {
  const parts = path.split("/");
  for (let depth = 1; depth <= parts.length; depth++) {
    const at = parts.slice(0, depth).join("/");
    const found = lstatSync(join(root, at), { throwIfNoEntry: false });
    if (!found || removed.has(at)) return false;
    if (!found.isDirectory()) return true;
  }
  return ![...removed].some((each) => each.startsWith(`${path}/`));
}

/** The checkout of the branch, if there is one. Throws if moving it could cost a person anything. */
async function cleanCheckout(repository: Repository, ref: string, from: Snapshot, to: Snapshot) {
  const path = await checkoutOf(repository, ref);
  if (path === undefined) return void refuseIfLeft(repository, ref);
  const status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all"];
  const [lines, changes] = await Promise.all([
    new Git(path, repository.env).fields(status),
    repository.changes(from, to),
  ]);
  const isOwn = (line: string) => OWN_FOLDERS.some((folder) => line.startsWith(`?? ${folder}/`));
  const edited = lines.filter((line) => !isOwn(line)).map((line) => line.slice(3));
  // Git would overwrite an ignored file without a word.
  const removed = new Set(changes.flatMap((change) => (change.after ? [] : [change.path])));
  const inTheWay = changes.filter((change) => !change.before && isTaken(path, change.path, removed));
  const files = edited.length > 0 ? edited : inTheWay.map((change) => change.path);
  // If the branch has just moved, the swap fails by itself.
  if (files.length === 0 || (await repository.find(ref))?.commit !== from.commit) return path;
  const what = edited.length > 0 ? "has changes in it" : "has untracked files where a change adds its own";
  throw new JidokaError("dirty_checkout", {
    message: `The checkout in ${path} ${what}: ${clip(files.join(", "), 500)}`,
    kept: KEPT,
    next: "Commit, stash or move them, and land again.",
  });
}

function localTarget(repository: Repository, name: string): Target {
  const ref = `refs/heads/${name}`;
  const tip = () => repository.resolve(ref);
  const advance = swapping(repository, { name, tip }, async (from, to) => {
    const path = await cleanCheckout(repository, ref, from, to);
    if (!path)
      return repository.git.text(["update-ref", "-m", "land", ref, to.commit, from.commit], { detached: true });
    // One git process, which outlives jidoka's, so that no signal leaves a checkout halfway between two commits.
    const git = new Git(path, repository.env, { settings: [`alias.jidoka-follow=${FOLLOW}`] });
    return git.text(["jidoka-follow", ref, from.commit, to.commit], { detached: true });
  });
  return { name, tip, advance, admit: async (from, to) => void (await cleanCheckout(repository, ref, from, to)) };
}

function remoteTarget(repository: Repository, remote: string, branch: string): Target {
  const [name, ref] = [`${remote}/${branch}`, `refs/heads/${branch}`];
  const reader = new Remote(repository, { gitUrl: remote, gitEnvironment: async () => ({}) });
  const unavailable = (error: unknown) => {
    if (!(error instanceof ForgeUnavailable)) throw error;
    const next = "Land again when it can be reached.";
    throw new JidokaError("remote_unavailable", { message: `${remote}: ${error.message}`, kept: KEPT, next });
  };
  const tip = () => reader.tip(branch).catch(unavailable);
  const advance = swapping(repository, { name, tip }, async (from, to, receipts) => {
    await reader.uploadLargeFiles(to.commit).catch(unavailable);
    const refspecs = [`${to.commit}:${ref}`, ...receipts.map((each) => `${each}:${each}`)];
    const push = ["push", "--porcelain", "--no-follow-tags", "--no-recurse-submodules", "--atomic"];
    const lease = `--force-with-lease=${ref}:${from.commit}`;
    return repository.git.text([...push, lease, "--", remote, ...refspecs], { fence: currentFence() });
  });
  return { name, tip, advance, admit: async () => {} };
}

/** A local branch, or else `REMOTE/BRANCH`. */
export async function findTarget(repository: Repository, typed: string): Promise<Target> {
  const { git, settings } = repository;
  const name = typed.replace(/^refs\/(heads|remotes)\//, "");
  const wellFormed = (await git.maybe(["check-ref-format", `refs/heads/${name}`])) !== undefined;
  const local = wellFormed && !typed.startsWith("refs/remotes/");
  if (local && (await git.maybe(["show-ref", "--verify", `refs/heads/${name}`]))) return localTarget(repository, name);
  const remote = [...settings.keys()]
    .flatMap((key) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? [])
    .find((each) => name.startsWith(`${each}/`));
  if (wellFormed && remote) return remoteTarget(repository, remote, name.slice(remote.length + 1));
  throw new JidokaError("no_target", {
    message: `There is no branch "${typed}" to land on.`,
    next: "Name a local branch, such as main, or a remote's, such as origin/main.",
  });
}
