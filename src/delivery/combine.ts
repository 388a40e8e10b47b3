import { GitError } from "../workspace/git.js";
import type { Repository } from "../workspace/repository.js";
import type { Snapshot } from "../workspace/trees.js";
import { runsNamedIn, runTrailer } from "./trailers.js";

/** An accepted change, to be merged with others. */
export interface Part {
  commit: string;
  title: string;
  /** The run that made it. */
  run: string;
}

/** A merge that the gates have not seen. */
export interface Merge<P extends Part> {
  /** The latest commit that has passed them. */
  base: Snapshot;
  /** All that is merged so far; with a conflict, the last is the part that caused it. */
  parts: P[];
  /** The clean merges. */
  committed: Snapshot;
  /** `head` holds git's conflict markers, and `messages` what git said. */
  conflict?: { head: Snapshot; messages: string };
}

/** Gates a merge, with a builder where that takes one, and gives the accepted commit. Throws if there is none. */
export type MergeGate<P extends Part> = (merge: Merge<P>) => Promise<Snapshot>;

/** Markers are labelled with the two commits, so that a file which merely shows a conflict is not taken for one. */
export const hasConflictMarkers = (text: string): boolean => /^(<{7,}|>{7,}) [0-9a-f]{40}/m.test(text);

export async function mergeTrees({ git }: Repository, ours: string, theirs: string) {
  try {
    return { tree: await git.text(["merge-tree", "--write-tree", ours, theirs]), messages: undefined };
  } catch (error) {
    if (!(error instanceof GitError) || error.exitCode !== 1 || error.stdout.length === 0) throw error;
    const [listing = "", ...messages] = error.stdout.toString().split("\n\n");
    return { tree: listing.split("\n")[0] ?? "", messages: messages.join("\n").trim() };
  }
}

/** The parts that the base lacks. A squash or rebase makes a new commit, but keeps the trailer that names the run. */
export async function missingFrom<P extends Part>({ git }: Repository, base: Snapshot, parts: P[]): Promise<P[]> {
  if (parts.length === 0) return [];
  const input = [`^${base.commit}`, ...parts.map(({ commit }) => commit), ""].join("\n");
  const beyond = (await git.text(["rev-list", "--ignore-missing", "--parents", "--stdin"], { input }))
    .split("\n")
    .map((line) => line.split(" "));
  const commits = new Set(beyond.map(([commit]) => commit));
  const forks = new Set(beyond.flatMap(([, ...parents]) => parents).filter((commit) => !commits.has(commit)));
  const apart = parts.filter(({ commit }) => commits.has(commit));
  forks.delete(base.commit);
  if (forks.size === 0) return apart;
  const log = ["log", "--no-show-signature", "--format=%B", `--grep=${runTrailer("")}`, "--stdin"];
  const since = await git.text(log, { input: [base.commit, ...[...forks].map((fork) => `^${fork}`), ""].join("\n") });
  const landed = runsNamedIn(since);
  return apart.filter(({ run }) => !landed.has(run));
}

/**
 * Merges accepted changes onto a base without a checkout. Each conflict goes to `gate`, and so does the whole,
 * unless it is a commit that has passed already.
 */
export async function combine<P extends Part>(
  repository: Repository,
  start: Snapshot,
  all: P[],
  gate: MergeGate<P>,
): Promise<Snapshot> {
  if (all.length === 0) return start;
  const commits = [start.commit, ...all.map(({ commit }) => commit)];
  const tips = new Set((await repository.git.text(["merge-base", "--independent", ...commits])).split("\n"));
  let [base, committed] = [start, start];
  // What another part contains comes with that part.
  const parts = all.filter(({ commit }) => !tips.has(commit));
  for (const part of all.filter(({ commit }) => tips.has(commit))) {
    parts.push(part);
    const forward =
      committed === start &&
      !tips.has(start.commit) &&
      (tips.size === 1 || (await repository.isAncestor(start.commit, part.commit)));
    if (forward) {
      base = committed = await repository.resolve(part.commit);
      continue;
    }
    const { tree, messages } = await mergeTrees(repository, committed.commit, part.commit);
    if (messages === undefined && tree === committed.tree) continue;
    const commit = await repository.commitAsUser(tree, [committed.commit, part.commit], `Merge ${part.title}`);
    if (messages === undefined) committed = { commit, tree };
    else
      base = committed = await gate({
        base,
        parts: [...parts],
        committed,
        conflict: { head: { commit, tree }, messages },
      });
  }
  return committed === base ? base : gate({ base, parts, committed });
}
