import { defused } from "../core/delivery.js";
import { finding } from "../core/findings.js";
import { matcher } from "../core/globs.js";
import { faults } from "../core/report.js";
import { type Forge, ForgeUnavailable, type Pull, type PullReview } from "../forge/forge.js";
import { aboutRun, recordDecision } from "../ledger/decisions.js";
import type { Execution } from "../phases/execution.js";
import { consent } from "../phases/person-phase.js";
import type { Phase } from "../phases/phase.js";
import { Halt } from "../phases/stops.js";
import { greenChecks, runCi } from "./ci.js";
import { runPush } from "./push.js";
import { leaveLine, waitInLine } from "./queue/ships.js";
import { act, advance, deliveryOf, forgeOf, keepWaiting, policyOf, runStep } from "./step.js";
import { runTrailer } from "./trailers.js";
import { giveTurnBack, takeTurn } from "./turn.js";
import { lookAtPull, moved, type Watching } from "./watch.js";

/** A merge into the very base that was checked gives the very tree that was checked. */
async function requireCurrentBase(execution: Execution): Promise<void> {
  const { target } = deliveryOf(execution);
  const [tip] = await (await forgeOf(execution)).remote.refs(`refs/heads/${target}`);
  if (tip !== execution.parts.options.base.commit) throw moved("target", `${target} has moved on`);
}

/** GitHub's queue tests a change on the base of the day, but only with the checks that the branch requires. */
async function queueChecks(forge: Forge, { number, target }: Pull): Promise<boolean> {
  return (await forge.mergeQueue(number)).enabled && (await forge.requiredChecks(target)).length > 0;
}

async function policyAllows(execution: Execution): Promise<boolean> {
  const { repository, options } = execution.parts;
  const { autoMerge } = await policyOf(execution);
  if (!autoMerge || deliveryOf(execution).remarked) return false;
  const diff = ["diff-tree", "-r", "-z", "--numstat", "--no-renames", options.base.tree, execution.progress.head.tree];
  const files = (await repository.git.fields(diff)).map((line) => line.split("\t"));
  // A binary file counts "-" lines, which no limit allows.
  const lines = files.reduce((sum, [added, removed]) => sum + Number(added) + Number(removed), 0);
  const listed = matcher(autoMerge.paths);
  return lines <= autoMerge.maxLines && files.every(([, , ...path]) => listed(path.join("\t")));
}

/** Someone with write access whose last word on the pull request is an approval of this very commit. */
async function approverAmong(forge: Forge, reviews: PullReview[], head: string): Promise<string | undefined> {
  const lastWords = new Map(reviews.flatMap((each) => (each.verdict === "comment" ? [] : [[each.author.login, each]])));
  for (const { author, verdict, commit } of lastWords.values())
    if (verdict === "approved" && commit === head && (await forge.mayWrite(author))) return author.login;
  return undefined;
}

async function approval(phase: Phase<Watching>, pull: Pull, reviews: PullReview[]): Promise<string> {
  const { execution } = phase;
  const { run, journal } = execution.parts;
  const { forge } = await forgeOf(execution);
  // Nobody is asked about a commit that cannot be merged as it is.
  if (!(await queueChecks(forge, pull))) await requireCurrentBase(execution);
  if (await policyAllows(execution)) return "the autoMerge policy";
  const reviewer = await approverAmong(forge, reviews, pull.head);
  if (!reviewer) {
    const parked = { status: "waiting" as const, reason: "The merge needs a person's approval." };
    return (await consent(phase, `Merge ${pull.url} at ${pull.head} into ${pull.target}.`, parked)).actor;
  }
  const decision = { kind: "approval" as const, subject: pull.head, actor: reviewer, reason: `Reviewed ${pull.url}` };
  await journal.write((ledger) => recordDecision(ledger, { ...aboutRun(run), ...decision }));
  return reviewer;
}

/** A yes to the pushed commit: by an approving review, by `approve`, or by the base's policy. */
export async function runMergeApproval(execution: Execution): Promise<void> {
  const spec = { name: "approve merge", lane: "person" as const, describe: (actor: string) => `approved by ${actor}` };
  await runStep(execution, spec, async (phase: Phase<Watching>) => {
    const { pull, reviews } = await lookAtPull(phase);
    if (pull.state === "merged") return "its merge by hand";
    const actor = await approval(phase, pull, reviews);
    advance(phase, { approved: pull.head });
    return actor;
  });
}

type MergePhase = Phase<Watching & { enqueued: boolean }>;

/** From here to its merge, no other run's change can come between this one and the base that it was checked on. */
async function goNext(phase: MergePhase, { target }: Pull, turn: string): Promise<void> {
  if (!(await takeTurn(phase.execution, turn))) await keepWaiting(phase, `Another change is merging into ${target}.`);
  await requireCurrentBase(phase.execution);
}

async function throughQueue(phase: MergePhase, forge: Forge, pull: Pull, turn: string): Promise<never> {
  if (phase.state.enqueued) {
    if ((await forge.pull(pull.number)).state === "merged") return keepWaiting(phase, "It is in the merge queue.");
    await requireCurrentBase(phase.execution);
    throw faults([finding({ gate: "ci", message: "GitHub's merge queue took the change out without merging it" })]);
  }
  if (!(await queueChecks(forge, pull))) await goNext(phase, pull, turn);
  const { refused } = await act(phase, "Joining the merge queue", () => forge.enqueue(pull.number, pull.head));
  if (!refused) await phase.remember({ enqueued: true });
  return keepWaiting(phase, refused ? `GitHub does not queue it yet: ${refused}` : "It is in the merge queue.");
}

/** Waits for something that only this pull request lacks, and lets the others by. */
async function standAside(phase: MergePhase, reason: string): Promise<never> {
  await leaveLine(phase.execution, { state: "held", reason });
  return keepWaiting(phase, reason);
}

async function directly(phase: MergePhase, forge: Forge, pull: Pull, turn: string): Promise<Pull> {
  const { title, run } = phase.execution.parts;
  await goNext(phase, pull, turn);
  const commit = { title: `${defused(title)} (#${pull.number})`, body: runTrailer(run.id) };
  const { refused } = await act(phase, "Merging", () => forge.merge(pull.number, pull.head, commit));
  const after = (await lookAtPull(phase)).pull;
  if (after.state === "merged") return after;
  return standAside(phase, `GitHub has not merged it: ${refused ?? "it gave no reason"}`);
}

async function mergedPull(phase: MergePhase, forge: Forge, turn: string): Promise<Pull> {
  const { pull } = await lookAtPull(phase);
  if (pull.state === "merged") return pull;
  const queue = await forge.mergeQueue(pull.number);
  if (queue.queued && !phase.state.enqueued) await phase.remember({ enqueued: true });
  if (queue.queued) await keepWaiting(phase, "It is in the merge queue.");
  const blocked = pull.mergeability === "blocked";
  if (!queue.enabled) await waitInLine(phase, !pull.draft && !blocked);
  if (pull.mergeability === "conflict") throw moved("target", `The change conflicts with ${pull.target}`);
  await greenChecks(phase);
  if (pull.draft) await standAside(phase, "The pull request is a draft.");
  if (queue.enabled) return throughQueue(phase, forge, pull, turn);
  if (pull.mergeability === "clean") return directly(phase, forge, pull, turn);
  // An administrator's token would be let past the protection, so it is never tried.
  await requireCurrentBase(phase.execution);
  if (blocked) return standAside(phase, "Branch protection is not satisfied yet.");
  return keepWaiting(phase, "GitHub is testing the merge.");
}

/** Merges the pushed commit, once CI has passed it, it is approved, and its base is the target's latest commit. */
export async function runMerge(execution: Execution): Promise<string> {
  const lacks = (step: "pushed" | "green" | "approved") =>
    execution.progress.delivery?.[step] !== execution.progress.head.commit;
  if (lacks("pushed") || execution.progress.accepted?.commit !== execution.progress.head.commit)
    await runPush(execution);
  if (lacks("green")) await runCi(execution);
  if (lacks("approved")) await runMergeApproval(execution);
  return runStep(execution, { name: "merge", describe: String }, async (phase: MergePhase) => {
    const { forge, remote } = await forgeOf(execution);
    // Machines may spell one remote's URL in different ways.
    const turn = `merging ${execution.parts.fleet ? execution.parts.run.repository : forge.gitUrl} ${deliveryOf(execution).target}`;
    const pull = await mergedPull(phase, forge, turn).catch(async (error: unknown) => {
      // In the queue, or with its reply lost, a merge is still on its way.
      const pending = error instanceof ForgeUnavailable || (error instanceof Halt && phase.state.enqueued);
      if (!pending) await giveTurnBack(execution, turn);
      throw error;
    });
    await giveTurnBack(execution, turn);
    const { commit, tree } = await remote.fetch(pull.mergedAs ?? (await keepWaiting(phase, "GitHub is merging it.")));
    const queued =
      phase.state.enqueued === true && pull.head === phase.input.commit && (await queueChecks(forge, pull));
    await execution.parts.repository.setOwnRef(phase.ref, commit);
    await leaveLine(execution, { state: "landed", landed_as: commit });
    advance(phase, { merged: { commit, checked: queued || tree === phase.input.tree } });
    return commit;
  });
}
