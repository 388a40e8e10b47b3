import { JidokaError } from "../core/errors.js";
import { finding } from "../core/findings.js";
import { faults } from "../core/report.js";
import { RECEIPT_REFS } from "../gates/receipt/receipt.js";
import { runCheckPhase } from "../phases/check-phase.js";
import type { Execution } from "../phases/execution.js";
import { runPhase } from "../phases/phase.js";
import { accept } from "./accept.js";
import { hasConflictMarkers } from "./combine.js";
import { runConnect } from "./connect.js";
import { act, advance, deliveryOf, forgeOf, runStep } from "./step.js";
import { endedByHand, pushedTo } from "./watch.js";

function runMarkerGate(execution: Execution): Promise<void> {
  return runPhase(execution, { name: "conflicts", lane: "code" }, async (phase) => {
    const { repository, options } = execution.parts;
    const paths = (await repository.changes(options.base, phase.input)).map(({ path }) => path);
    const texts = await repository.texts(phase.input, paths);
    const left = paths.filter((_, at) => hasConflictMarkers(texts[at] ?? ""));
    const message = "It still has conflict markers";
    if (left.length > 0) throw faults(left.map((path) => finding({ gate: "conflict", path, message })));
    advance(phase, { conflicted: false });
  });
}

/** Every check, whichever the workflow has run, and then the gates' own yes. Without it the run stops here. */
async function acceptForPush(execution: Execution): Promise<void> {
  const { head, inspection, accepted, delivery } = execution.progress;
  if (accepted?.commit === head.commit) return;
  if (delivery?.conflicted) await runMarkerGate(execution);
  const asked = inspection?.tree === head.tree ? inspection.asked.length : 0;
  if (asked < execution.parts.config.checks.length) await runCheckPhase(execution, "check");
  const stop = await accept(execution, "");
  if (stop.status !== "accepted") await execution.halt(stop);
  if (!stop.branch) await execution.halt({ status: "blocked", reason: "Nothing differs from the base to be pushed." });
}

/** Pushes the accepted commit with its receipt. The branch is never forced, and never made again once deleted. */
export async function runPush(execution: Execution): Promise<{ branch: string; commit: string }> {
  await runConnect(execution);
  await acceptForPush(execution);
  const describe = ({ branch, commit }: { branch: string; commit: string }) => `${commit.slice(0, 12)} to ${branch}`;
  return runStep(execution, { name: "push", describe }, async (phase) => {
    const { branch, pushed, pull } = deliveryOf(execution);
    const { forge, remote } = await forgeOf(execution);
    const { commit } = phase.input;
    const [ref, receiptRef] = [`refs/heads/${branch}`, `${RECEIPT_REFS}/${commit}`];
    const receipt = await execution.parts.repository.git.text(["rev-parse", "--verify", receiptRef]);
    const isThere = async () => {
      const [tip, theirReceipt] = await remote.refs(ref, receiptRef);
      if (tip === commit || tip === pushed) return tip === commit && theirReceipt === receipt;
      throw tip ? pushedTo(branch) : endedByHand(`The branch ${branch} was deleted.`);
    };

    if (!(await isThere())) {
      const state = pull && (await forge.pull(pull.number)).state;
      if (pull && state !== "open") throw endedByHand(`Pull request #${pull.number} was ${state} before this push.`);
      const push = async () => {
        await remote.uploadLargeFiles(commit);
        await remote.push(`${commit}:${ref}`, `+${receiptRef}:${receiptRef}`);
      };
      const refusal = await act(phase, `Pushing to ${branch}`, push).catch((error: unknown) => error);
      // Git's own word is not taken: the reply may be lost, or a person may have been quicker.
      if (!(await isThere()))
        throw refusal ?? new JidokaError("remote_refused", { message: `The remote did not keep ${branch}.` });
    }
    advance(phase, { pushed: commit });
    return { branch, commit };
  });
}
