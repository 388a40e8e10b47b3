import type { Repository } from "../workspace/repository.js";

/**
 * Moves an earlier run's branch on to its revision, and sets jidoka's own refs in the same step. Undefined if the
 * branch is gone, holds a commit that the revision lacks, or is checked out, where its files would fall behind.
 */
export async function fastForward(
  repository: Repository,
  branch: string,
  commit: string,
  refs: Record<string, string>,
): Promise<string | undefined> {
  const { git } = repository;
  const ref = `refs/heads/${branch}`;
  const [tip, worktrees] = await Promise.all([
    repository.find(ref),
    git.fields(["worktree", "list", "--porcelain", "-z"]),
  ]);
  if (!tip || (tip.commit !== commit && worktrees.includes(`branch ${ref}`))) return undefined;
  if (!(await repository.isAncestor(tip.commit, commit))) return undefined;
  const updates = Object.entries({ ...refs, [ref]: `${commit} ${tip.commit}` });
  const input = updates.map(([name, objects]) => `update ${name} ${objects}\n`).join("");
  return (await git.maybe(["update-ref", "--stdin"], { input })) === undefined ? undefined : branch;
}
