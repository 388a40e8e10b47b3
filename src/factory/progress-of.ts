import { matcher } from "../core/globs.js";
import { phasesOf } from "../ledger/journal.js";
import type { RunRow } from "../ledger/runs.js";
import type { ConversationState } from "../phases/conversation.js";
import { type Outcome, phaseRef } from "../phases/phase.js";
import { type Progress, startingFrom, withEffects } from "../phases/progress.js";
import type { Repository } from "../workspace/repository.js";
import { poolOf } from "../workspace/workspaces.js";
import { definitionOf, optionsOf } from "./execute.js";
import type { Factory } from "./factory.js";

/** All that a run has left. That includes the files of an agent that was cut short, if its role could write them. */
export async function progressOf(factory: Factory, repository: Repository, run: RunRow): Promise<Progress> {
  const { base, start = {} } = optionsOf(run);
  const { roles } = (await definitionOf(factory, run)).config;
  let progress = withEffects(startingFrom(base), start);
  await poolOf(factory.stateFolder, repository).salvage();
  for (const row of await phasesOf(factory.ledger, run.id)) {
    const { outcome, role } = row;
    if (outcome) progress = withEffects(progress, (JSON.parse(outcome) as Outcome).effects);
    const head = !outcome && role && (await repository.find(phaseRef(row)));
    if (!head) continue;
    const changed = (await repository.changes(progress.head, head)).map(({ path }) => path);
    if (!changed.every(matcher(roles[role]?.writes ?? []))) continue;
    const { conversation } = JSON.parse(row.state) as Partial<ConversationState>;
    progress = withEffects(progress, {
      head,
      conversations: conversation ? { [role]: conversation } : {},
    });
  }
  return progress;
}
