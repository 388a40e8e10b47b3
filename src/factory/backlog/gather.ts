import { JidokaError } from "../../core/errors.js";
import { combine } from "../../delivery/combine.js";
import type { Planned } from "../../intake/backlog/plan.js";
import type { Repository } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/trees.js";
import type { Shift } from "./shift.js";

/** Set in the same step as the branch, so that a later night knows the branch for its own. */
const ownRef = (branch: string) => `refs/jidoka/gathered/${branch}`;

/** The tip of a branch that an earlier night gathered on. Refuses any other branch that exists. */
export async function gatheredSoFar(repository: Repository, branch: string): Promise<Snapshot | undefined> {
  const refuse = (message: string) =>
    new JidokaError("bad_branch", { message, next: "Give --into a new branch's name." });
  if (
    /^-|^HEAD$/.test(branch) ||
    (await repository.git.maybe(["check-ref-format", `refs/heads/${branch}`])) === undefined
  ) {
    throw refuse(`"${branch}" cannot be the name of a branch.`);
  }
  const [tip, ours] = await Promise.all([repository.find(`refs/heads/${branch}`), repository.find(ownRef(branch))]);
  if (!tip) return undefined;
  if (tip.commit !== ours?.commit)
    throw refuse(`The branch ${branch} is yours, and a backlog never merges into one of those.`);
  const checkouts = await repository.git.fields(["worktree", "list", "--porcelain", "-z"]);
  if (checkouts.includes(`branch refs/heads/${branch}`))
    throw refuse(`The branch ${branch} is checked out, so it cannot be moved.`);
  return tip;
}

/** Puts the changes of all done issues on one branch, checked as a whole. Throws `MergeStopped`. */
export async function gather(shift: Shift, planned: Planned[], branch: string): Promise<string | undefined> {
  const { repository } = shift.plan;
  const issues = new Map(planned.map(({ issue }) => [issue.number, issue]));
  const done = planned.filter(({ state }) => state === "done").map(({ issue }) => issue.number);
  const earlier = await gatheredSoFar(repository, branch);
  const start = earlier ?? shift.base;
  const changes = await shift.changesOf(done, issues, start);
  if (changes.length === 0) return earlier?.commit;
  const { commit } = await combine(repository, start, changes, shift.merges.gate);
  // The gates may have taken long, and a person may have checked the branch out meanwhile.
  if (earlier) await gatheredSoFar(repository, branch);
  const move = earlier
    ? `update refs/heads/${branch} ${commit} ${earlier.commit}`
    : `create refs/heads/${branch} ${commit}`;
  await repository.git.text(["update-ref", "--stdin"], { input: `update ${ownRef(branch)} ${commit}\n${move}\n` });
  return commit;
}
