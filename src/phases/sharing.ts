import type { Fleet } from "../fleet/fleet.js";
import { leaveToRemote, publish } from "../fleet/objects.js";
import { BRANCHES, recordRefs, type Refs, refsIn, refsNamed } from "../fleet/refs.js";
import { RECEIPT_REFS } from "../gates/receipt/receipt.js";
import type { Ledger } from "../ledger/tables.js";
import type { Phase } from "./phase.js";
import type { Effects } from "./progress.js";
import { shareFiles } from "./sharing-files.js";

export const commitsIn = ({ base, head, committed, merging = [] }: Effects): string[] => [
  ...[base, committed, head].flatMap((snapshot) => snapshot?.commit ?? []),
  ...merging,
];

/** Stores a commit that a phase is about to name in its state, so that another machine can go on from there. */
export async function shareCommits(
  fleet: Fleet,
  { execution }: Pick<Phase, "execution">,
  objects: string[],
): Promise<void> {
  const { repository, options } = execution.parts;
  await publish(fleet, repository, objects, [options.base.commit]);
}

async function shareTrees(fleet: Fleet, phase: Phase): Promise<Refs> {
  const { repository, options } = phase.execution.parts;
  const { accepted } = phase.effects;
  const ofChange = accepted ? [`${RECEIPT_REFS}/${accepted.commit}`, BRANCHES + accepted.branch] : [];
  const found = await Promise.all([refsIn(repository, [phase.ref, `${phase.ref}-*`]), refsNamed(repository, ofChange)]);
  const refs = new Map(found.flatMap((each) => [...each]));
  // A delivery's base is always on its target branch.
  const { base, delivery } = phase.effects;
  if (base && delivery) await leaveToRemote(fleet, repository, base.commit);
  const objects = [...commitsIn(phase.effects), ...refs.values()];
  // Whoever wants only the accepted change should not have to take every candidate with it.
  await publish(fleet, repository, objects, [
    options.base.commit,
    ...(base && delivery ? [base.commit] : []),
    ...(accepted ? [] : [phase.input.commit]),
  ]);
  return refs;
}

/**
 * Puts what a phase has left where any machine can get it, before the journal says that it has ended. What it gives
 * runs in that write, so that an owner who has been fenced out moves no ref.
 */
export async function sharePhase(fleet: Fleet, phase: Phase, finished: boolean) {
  const { row, effects, execution } = phase;
  const mayHaveRefs = !finished || row.lane === "agent" || commitsIn(effects).length > 0 || effects.delivery;
  const refs: Refs = mayHaveRefs ? await shareTrees(fleet, phase) : new Map();
  shareFiles(phase, finished);
  return (transaction: Ledger) => recordRefs(transaction, execution.parts.run, refs);
}
