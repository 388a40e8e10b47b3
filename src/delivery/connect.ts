import type { Delivery } from "../core/delivery.js";
import { JidokaError } from "../core/errors.js";
import type { Pull } from "../forge/forge.js";
import { type Remote } from "../forge/remote.js";
import type { Execution, RunOptions } from "../phases/execution.js";
import type { Phase } from "../phases/phase.js";
import type { Repository } from "../workspace/repository.js";
import type { Snapshot } from "../workspace/trees.js";
import { branchOf, slugOf } from "./branch.js";
import { forgeOf, runStep } from "./step.js";

/** It holds the run's id, so it is never another clone's branch, nor that of an old pull request. */
export const remoteBranchOf = ({ id, title }: { id: string; title: string }): string => `jidoka/${slugOf(title)}-${id}`;

export const forkPoint = async (repository: Repository, one: Snapshot, other: Snapshot): Promise<Snapshot> =>
  repository.resolve(await repository.git.text(["merge-base", one.commit, other.commit]));

/** The branch that a run's base names, if the remote has one of that name. */
export async function branchNamed(repository: Repository, remote: Remote, { baseRef, baseBranch }: RunOptions) {
  const name = baseBranch === undefined ? await branchOf(repository, baseRef) : baseBranch;
  return name && (await remote.refs(`refs/heads/${name}`))[0] ? name : undefined;
}

export const unpublishedBase = (target: string): JidokaError =>
  new JidokaError("unpublished_base", {
    message: `The base has commits that origin's ${target} lacks. A pull request would publish them unchecked.`,
    next: `Push them first, or start from --base origin/${target}.`,
  });

/** A work that was asked for on a pull request goes on from its head, and the gates judge all of it. */
async function adopt(phase: Phase, remote: Remote, { number, url, branch, target, head, fromFork }: Pull) {
  if (fromFork) throw new JidokaError("fork", { message: `Pull request #${number} comes from a fork.` });
  const theirs = await remote.fetch(head);
  const base = await forkPoint(phase.execution.parts.repository, await remote.tip(target), theirs);
  phase.affect({ base, head: theirs, committed: theirs });
  return { target, branch, pushed: head, pull: { number, url } };
}

/** Finds the forge, the login and the target branch, so that a fault in them shows before any agent is paid. */
export async function runConnect(execution: Execution): Promise<void> {
  if (execution.progress.delivery) return;
  await runStep(execution, { name: "connect", describe: String }, async (phase) => {
    const { repository, options, run } = execution.parts;
    const { forge, remote } = await forgeOf(execution);
    let delivery: Delivery;
    if (options.thread?.isPull) delivery = await adopt(phase, remote, await forge.pull(options.thread.number));
    else {
      const named = options.baseRef && (await branchNamed(repository, remote, options));
      const target = named || (await forge.defaultBranch());
      if (!(await repository.isAncestor(options.base.commit, (await remote.tip(target)).commit)))
        throw unpublishedBase(target);
      delivery = { target, branch: remoteBranchOf(run) };
    }
    phase.affect({ delivery });
    return `${forge.name}, into ${delivery.target}`;
  });
}
