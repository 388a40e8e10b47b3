import { userInfo } from "node:os";
import type { RunRow } from "../ledger/runs.js";
import { Git } from "../workspace/git.js";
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
  return (await import("./fleet/repositories.js")).sharedRepositoryOf(factory.fleet, run);
}

/** The checkout that a person is working in. It gets the branches that other machines have made for it. */
export async function visitCheckout(factory: Factory, folder: string): Promise<Repository> {
  const repository = await openRepository(factory, folder);
  if (factory.fleet) await (await import("./fleet/reviewing.js")).visit(factory.fleet, repository);
  return repository;
}

/** A repository that the ledger knows, to start work in. A server on a shared ledger may have no checkout of it. */
export async function repositoryAt({ env, fleet }: Factory, id: string, path: string): Promise<Repository> {
  if (!fleet) return Repository.open(path, env);
  return (await import("./fleet/checkouts.js")).repositoryToStartIn(fleet, id, path);
}

/** The base that a name stands for, as a run's options hold it. */
export async function baseNamed({ fleet }: Factory, repository: Repository, baseRef: string) {
  if (!fleet || !repository.standIn) return { base: await repository.resolve(baseRef), baseRef };
  return { ...(await (await import("../fleet/stand-in.js")).resolveOnRemote(fleet, repository, baseRef)), baseRef };
}

/** Sees to it that a repository has commits which other machines may have made. */
export async function bringCommits({ fleet }: Factory, repository: Repository, commits: string[]): Promise<void> {
  if (fleet) await (await import("../fleet/objects.js")).obtain(fleet, repository, commits);
}

/** Who is at this machine, outside any checkout: their global git identity, or else their login. */
export async function whoIsHere({ stateFolder, env }: Factory): Promise<string> {
  const git = new Git(stateFolder, env);
  const [name, email] = await Promise.all(["user.name", "user.email"].map((key) => git.maybe(["config", key])));
  return name && email ? `${name} <${email}>` : userInfo().username;
}

/** Who is acting. A clone's own identity is that of a run's author. */
export const identityIn = (factory: Factory, repository: Repository): Promise<string> =>
  repository.standIn ? whoIsHere(factory) : repository.identity();
