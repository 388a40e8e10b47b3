import { rmSync } from "node:fs";
import { join } from "node:path";
import { JidokaError } from "../core/errors.js";
import type { Repository } from "../workspace/repository.js";

export function slugOf(title: string): string {
  const words = title
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["change"];
  const slug = words.join("-");
  return slug.length <= 48
    ? slug
    : slug
        .slice(0, 49)
        .replace(/-[^-]*$/, "")
        .slice(0, 48);
}

/** The branch that a ref stands for in a checkout, be it local or origin's. */
export async function branchOf({ git }: Repository, ref = "HEAD"): Promise<string | null> {
  const full = await git.maybe(["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", ref]);
  return /^refs\/(?:heads|remotes\/origin)\/(.+)$/.exec(full ?? "")?.[1] ?? null;
}

export interface BranchRequest {
  title: string;
  run: string;
  commit: string;
  /** Jidoka's own refs, to set in the same step. */
  refs: Record<string, string>;
  /** Other machines make branches too, so the short name may be taken where this one cannot see. */
  unique?: boolean;
  /** An earlier execution may have made the branch and died. */
  resumed: boolean;
}

/** Makes `jidoka/<slug>`, or `jidoka/<slug>-<run>` if that is taken. No branch that exists is ever moved. */
export async function createBranch(repository: Repository, request: BranchRequest): Promise<string> {
  const { title, run, commit, refs } = request;
  const unique = `jidoka/${slugOf(title)}-${run}`;
  const short = request.unique ? unique : `jidoka/${slugOf(title)}`;
  const updates = Object.entries(refs).map(([ref, object]) => `update ${ref} ${object}\n`);
  // A clone may hold what an owner made just before it was fenced out.
  const verb = request.unique && request.resumed ? "update" : "create";
  const creating = (branch: string) => ({ input: `${updates.join("")}${verb} refs/heads/${branch} ${commit}\n` });
  if (request.resumed) {
    for (const ref of [...Object.keys(refs), `refs/heads/${unique}`]) {
      rmSync(join(repository.commonDir, `${ref}.lock`), { force: true });
    }
    for (const branch of [short, unique]) {
      if ((await repository.find(`refs/heads/${branch}`))?.commit !== commit) continue;
      await repository.git.text(["update-ref", "--stdin"], { input: updates.join("") });
      return branch;
    }
  }
  if ((await repository.git.maybe(["update-ref", "--stdin"], creating(short))) !== undefined) return short;
  if (await repository.find("refs/heads/jidoka")) {
    throw new JidokaError("branch_in_the_way", {
      message: `Git cannot make the branch ${short} beside a branch named jidoka. The change is saved.`,
      next: "Rename that one: git branch -m jidoka try-jidoka",
    });
  }
  await repository.git.text(["update-ref", "--stdin"], creating(unique));
  return unique;
}
