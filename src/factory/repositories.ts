import type { RunRow } from "../ledger/runs.js";
import { Repository } from "../workspace/repository.js";
import type { Factory } from "./factory.js";

/** A checkout on this machine, under the id that the ledger knows it by. */
export async function openRepository({ env, fleet }: Factory, folder: string): Promise<Repository> {
  const repository = await Repository.open(folder, env);
  if (!fleet) return repository;
  return repository.known(await (await import("../fleet/origins.js")).identify(fleet.ledger, fleet.home, repository));
}

/** A repository that holds all of a run's commits and refs. On a shared ledger that may be a clone in this home. */
export async function repositoryOf(factory: Factory, run: RunRow): Promise<Repository> {
  if (!factory.fleet) return Repository.open(run.checkout, factory.env);
  return (await import("./fleet/repositories.js")).sharedRepositoryOf(factory, factory.fleet, run);
}

/** The checkout that a person is working in. It gets the branches that other machines have made for it. */
export async function visitCheckout(factory: Factory, folder: string): Promise<Repository> {
  const repository = await openRepository(factory, folder);
  if (factory.fleet) await (await import("./fleet/repositories.js")).bringBranches(factory.fleet, repository);
  return repository;
}
