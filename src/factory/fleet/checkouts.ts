import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { JidokaError } from "../../core/errors.js";
import { cloneFor } from "../../fleet/clones.js";
import type { Fleet } from "../../fleet/fleet.js";
import { defaultTip } from "../../fleet/objects.js";
import { identify, registerRemote, remoteOf } from "../../fleet/origins.js";
import { standIn } from "../../fleet/stand-in.js";
import { isInside } from "../../system/files.js";
import { Repository } from "../../workspace/repository.js";

/** A person's checkout of a repository, if a folder of this machine is in one. */
export async function checkoutAt(
  fleet: Fleet,
  id: string,
  folder: string | undefined,
): Promise<Repository | undefined> {
  if (fleet.offer || folder === undefined || !existsSync(folder)) return undefined;
  const found = await Repository.open(folder, fleet.env).catch(() => undefined);
  if (!found || isInside(`${fleet.stateFolder}/clones`, found.commonDir)) return undefined;
  // An agent wrote what is in a folder from `jidoka open`, config and all.
  if (isInside(`${fleet.stateFolder}/opened`, found.root)) return checkoutAt(fleet, id, dirname(found.commonDir));
  return (await identify(fleet.ledger, fleet.home, found)) === id ? found.known(id) : undefined;
}

/** The checkout that a run was started in, unless the person is in another clone of its repository. */
export async function checkoutOf(fleet: Fleet, run: { repository: string; checkout: string }) {
  const [own, visited] = await Promise.all(
    [run.checkout, fleet.visited].map((folder) => checkoutAt(fleet, run.repository, folder)),
  );
  return visited && visited.localId !== own?.localId ? visited : own;
}

/** A repository to start work in: its checkout if that is here, or else a clone with the default branch's files. */
export async function repositoryToStartIn(fleet: Fleet, id: string, path: string): Promise<Repository> {
  const checkout = await checkoutAt(fleet, id, path);
  if (checkout) return checkout;
  const any = fleet.ledger.selectFrom("runs").select("base").where("repository", "=", id).limit(1);
  const clone = await cloneFor(fleet, { repository: id, base: (await any.executeTakeFirst())?.base ?? "" });
  const files = await defaultTip(fleet, clone);
  if (files) return standIn(fleet, clone, { checkout: path, files });
  throw new JidokaError("no_repository", {
    message: `${path} is not on this machine, and has no origin to fetch it from.`,
    next: "Start the run from that checkout, or push it to an origin.",
  });
}

/** A repository by the URL of its origin, or by the path of a checkout on some other machine. */
export async function repositoryNamed(fleet: Fleet, name: string): Promise<Repository | undefined> {
  const remote = remoteOf(name);
  const runs = fleet.ledger.selectFrom("runs").select("repository").where("checkout", "=", name).limit(1);
  const id = remote ? await registerRemote(fleet.ledger, remote) : (await runs.executeTakeFirst())?.repository;
  if (id === undefined) return undefined;
  const known = await fleet.ledger.selectFrom("repositories").select("path").where("id", "=", id).executeTakeFirst();
  return repositoryToStartIn(fleet, id, remote ? (known?.path ?? `/${remote.name}`) : name);
}
