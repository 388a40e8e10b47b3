import { branchOf } from "../../delivery/branch.js";
import type { Fleet } from "../../fleet/fleet.js";
import { leaveToRemote, publish, publishBase } from "../../fleet/objects.js";
import type { RunOptions } from "../../phases/execution.js";
import { commitsIn } from "../../phases/sharing.js";
import type { Plan } from "../submit.js";
import { needsOf } from "./offers.js";

/** No runner offers this: adapters are programs of one machine, which may run outside any sandbox. */
const ADAPTERS = "adapters";

/** Puts the commits that a run starts from where any runner can get them, and says what that runner needs. */
export async function shareOrder(fleet: Fleet, { repository, config, providers = [] }: Plan, options: RunOptions) {
  // Work from the forge starts at its default branch.
  if (options.thread && !options.baseRef) await leaveToRemote(fleet, repository, options.base.commit);
  await publishBase(fleet, repository, options.base.commit);
  await publish(fleet, repository, commitsIn(options.start ?? {}), [options.base.commit]);
  const author = options.author ?? (await repository.identity().catch(() => undefined));
  const baseBranch =
    options.baseBranch === undefined ? await branchOf(repository, options.baseRef) : options.baseBranch;
  return {
    options: { ...options, author, baseBranch },
    needs: JSON.stringify([...needsOf(config, providers), ...(options.adapters ? [ADAPTERS] : [])]),
  };
}
