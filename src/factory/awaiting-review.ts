import { inBatches } from "../core/groups.js";
import { Repository } from "../workspace/repository.js";
import type { Factory } from "./factory.js";

export const acceptedChanges = ({ ledger }: Pick<Factory, "ledger">) =>
  ledger.selectFrom("runs").where("status", "=", "accepted").where("branch", "is not", null);

export async function unmergedBranches({ git }: Repository): Promise<string[]> {
  const list = ["for-each-ref", "--format=%(refname:lstrip=2)", "--no-merged=HEAD", "refs/heads/jidoka/"];
  return (await git.maybe(list))?.split("\n").filter(Boolean) ?? [];
}

/** The accepted runs whose branch is still there, and is not merged into what its checkout has checked out. */
export async function awaitingReview(factory: Factory): Promise<string[]> {
  if (factory.fleet) return (await import("./fleet/reviewing.js")).awaitingAnywhere(factory.fleet);
  const awaiting: string[] = [];
  for (const { checkout } of await acceptedChanges(factory).select("checkout").distinct().execute()) {
    // A checkout that has gone has nothing left to review.
    const open = new Set(await Repository.open(checkout, factory.env).then(unmergedBranches, () => []));
    const own = acceptedChanges(factory).select(["id", "branch", "seq"]).where("checkout", "=", checkout);
    for (const branches of inBatches([...open])) {
      const newestFirst = (await own.where("branch", "in", branches).execute()).sort((a, b) => b.seq - a.seq);
      awaiting.push(...newestFirst.filter(({ branch }) => open.delete(branch ?? "")).map(({ id }) => id));
    }
  }
  return awaiting;
}
