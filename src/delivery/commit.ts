import { closingNothing, defused } from "../core/delivery.js";
import { faults } from "../core/report.js";
import { headline } from "../core/text.js";
import { applyWaivers, type Waiver } from "../core/waivers.js";
import { RECEIPT_REFS, storeReceipt } from "../gates/receipt/receipt.js";
import { keyToSign } from "../gates/receipt/signers.js";
import { waiverTrailer } from "../gates/receipt/travelling-waivers.js";
import { addedSecrets } from "../gates/secrets.js";
import { waiversInForce } from "../phases/check-phase.js";
import type { Execution } from "../phases/execution.js";
import { type Phase, runPhase } from "../phases/phase.js";
import type { Snapshot } from "../workspace/trees.js";
import { createBranch } from "./branch.js";
import { fastForward } from "./fast-forward.js";
import { receiptOf } from "./receipt-of-run.js";
import { runTrailer, withoutTrailers } from "./trailers.js";

interface CommitState {
  commit: string;
}

const MESSAGE_LIMIT = 8000;

async function commitCandidate(
  phase: Phase<CommitState>,
  words: string | undefined,
  waivers: Waiver[],
): Promise<Snapshot> {
  const { progress, parts } = phase.execution;
  const { repository, options, run, redactor } = parts;
  const { tree } = phase.input;
  const parent = progress.committed ?? options.base;
  const { merging = [] } = progress;
  if (parent.tree === tree && waivers.length === 0 && merging.length === 0) return parent;
  if (!phase.state.commit) {
    const fallback = `${headline((options.branch && options.revision) ?? parts.title)}\n\n${progress.summary ?? ""}`;
    const signed = waivers.length > 0 ? [waiverTrailer({ tree, waivers }, await keyToSign(parts))] : [];
    const trailers = [runTrailer(run.id), ...signed].join("\n");
    // A word joiner would keep `git log --grep @types/node` from finding the commit.
    const tamed = progress.delivery ? defused : closingNothing;
    const said = withoutTrailers((words || progress.commitMessage || fallback).slice(0, MESSAGE_LIMIT));
    const message = `${tamed(redactor.text(said))}\n\n${trailers}`;
    const commit = await repository.commitAsUser(tree, [parent.commit, ...merging], message);
    if (parts.fleet) await (await import("../phases/sharing.js")).shareCommits(parts.fleet, phase, [commit]);
    await phase.remember({ commit });
  }
  return { commit: phase.state.commit ?? "", tree };
}

/** The final gates see only the last tree, and a secret in an earlier commit would be pushed with it. */
async function refuseSecrets(phase: Phase<CommitState>): Promise<void> {
  const { repository, options } = phase.execution.parts;
  const { findings } = await addedSecrets(phase.gateContext, await repository.changes(options.base, phase.input));
  const { open } = applyWaivers(findings, await waiversInForce(phase.execution, findings));
  if (open.length > 0) throw faults(open);
}

/** Makes the files so far a commit of their own in the eventual branch. */
export function runCommit(execution: Execution, message: string | undefined): Promise<string> {
  const spec = {
    name: "commit",
    lane: "code" as const,
    input: message,
    describe: (commit: string) => commit.slice(0, 12),
  };
  return runPhase(execution, spec, async (phase: Phase<CommitState>) => {
    if (execution.parts.options.rehearse) return phase.input.commit;
    await refuseSecrets(phase);
    const committed = await commitCandidate(phase, message, []);
    await execution.parts.repository.setOwnRef(phase.ref, committed.commit);
    phase.affect({ committed, commitMessage: "", merging: [] });
    return committed.commit;
  });
}

/** The last phase of an accepted change: the commit, its receipt and its branch. */
export function runAcceptance(execution: Execution, waivers: Waiver[]): Promise<string> {
  const { repository, title, run, options } = execution.parts;
  const spec = { name: "accept", lane: "code" as const, describe: (branch: string) => branch };
  return runPhase(execution, spec, async (phase: Phase<CommitState>) => {
    const [committed, key] = await Promise.all([
      commitCandidate(phase, undefined, waivers),
      keyToSign(execution.parts),
    ]);
    const receipt = await storeReceipt(repository, committed, await receiptOf(execution, waivers), key);
    const refs = { [`${RECEIPT_REFS}/${committed.commit}`]: receipt, [phase.ref]: committed.commit };
    const earlier = execution.progress.accepted?.branch;
    const own = earlier ?? options.branch;
    const moved = own && (await fastForward(repository, own, committed.commit, refs));
    const branch =
      moved ??
      (await createBranch(repository, {
        title,
        run: earlier ? committed.commit.slice(0, 10) : run.id,
        commit: committed.commit,
        refs,
        unique: execution.parts.fleet !== undefined,
        resumed: phase.resumed,
      }));
    phase.affect({ committed, head: committed, merging: [], accepted: { branch, commit: committed.commit } });
    return branch;
  });
}
