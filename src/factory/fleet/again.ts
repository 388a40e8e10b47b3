import type { Fleet } from "../../fleet/fleet.js";
import { resolveOnRemote } from "../../fleet/stand-in.js";
import type { RunRow } from "../../ledger/runs.js";
import type { Repository } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/trees.js";
import { definitionOf, optionsOf } from "../execute.js";
import type { Factory } from "../factory.js";

// A retry or a revision on a machine that has no checkout to read the config and the base from.

/** The named base, or else the run's branch on the origin if that holds the run's base, or else that very base. */
async function baseOfRetry(fleet: Fleet, clone: Repository, run: RunRow, named: string | undefined) {
  if (named !== undefined) return resolveOnRemote(fleet, clone, named);
  const { base, baseBranch = null } = optionsOf(run);
  const now = baseBranch ? await resolveOnRemote(fleet, clone, baseBranch).catch(() => undefined) : undefined;
  return now && (await clone.isAncestor(base.commit, now.base.commit)) ? now : { base, baseBranch };
}

/** The run's stored config, which holds its owner's own settings too, unless `.jidoka/` has changed since its base. */
export async function asBefore(factory: Factory, clone: Repository, run: RunRow, base: Snapshot) {
  clone.standIn = { checkout: run.checkout, files: base };
  const changes = await clone.changes(optionsOf(run).base, base);
  if (changes.some(({ path }) => path.startsWith(".jidoka/"))) return {};
  const { config, workflow } = await definitionOf(factory, run);
  return { loaded: { config, chosen: [] }, stored: workflow };
}

export async function retryIn(factory: Factory, fleet: Fleet, clone: Repository, run: RunRow, named?: string) {
  const options = await baseOfRetry(fleet, clone, run, named);
  return { options, ...(await asBefore(factory, clone, run, options.base)) };
}
