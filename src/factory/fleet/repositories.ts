import type { SelectQueryBuilder } from "kysely";
import { fastForward } from "../../delivery/fast-forward.js";
import { cloneFor, compact, isClone } from "../../fleet/clones.js";
import { type Fleet, placeOf } from "../../fleet/fleet.js";
import { obtain } from "../../fleet/objects.js";
import { BRANCHES, recordedRefs, type Refs, refsNamed, setRefs } from "../../fleet/refs.js";
import { standIn } from "../../fleet/stand-in.js";
import { RECEIPT_REFS } from "../../gates/receipt/receipt.js";
import { type PhaseRow, phasesOf } from "../../ledger/journal.js";
import type { RunRow } from "../../ledger/runs.js";
import type { Tables } from "../../ledger/tables.js";
import type { Outcome } from "../../phases/phase.js";
import { commitsIn } from "../../phases/sharing.js";
import type { Repository } from "../../workspace/repository.js";
import { optionsOf } from "../execute.js";
import { checkoutOf } from "./checkouts.js";

const isBranch = (name: string) => name.startsWith(BRANCHES);

/** What a repository has of these refs, and of the receipts of the branches among them. */
function heldOf(repository: Repository, refs: Refs): Promise<Refs> {
  const receipts = [...refs].filter(([name]) => isBranch(name)).map(([, commit]) => `${RECEIPT_REFS}/${commit}`);
  return refsNamed(repository, [...refs.keys(), ...receipts]);
}

/**
 * In a person's checkout a branch is made once, with its receipt, so that one they have deleted stays so. It moves
 * only forward, and not while it is checked out.
 */
async function setInCheckout(repository: Repository, refs: Refs, here: Refs): Promise<void> {
  const changed = [...refs].filter(([name, object]) => here.get(name) !== object);
  const isNew = ([name, object]: [string, string]) => !isBranch(name) || !here.has(`${RECEIPT_REFS}/${object}`);
  const moves = ([name]: [string, string]) => isBranch(name) && here.has(name);
  for (const [name, object] of changed.filter(isNew).filter(moves)) {
    await fastForward(repository, name.slice(BRANCHES.length), object, {});
  }
  await setRefs(repository, new Map(changed.filter(isNew).filter((ref) => !moves(ref))));
}

/** The commits that a run starts from, and those that its journal names. */
export function commitsOfRun(run: RunRow, phases: PhaseRow[]): string[] {
  const { base, start = {} } = optionsOf(run);
  const commits = phases.flatMap(({ outcome, state }) =>
    outcome
      ? commitsIn((JSON.parse(outcome) as Outcome).effects)
      : ((JSON.parse(state) as { commit?: string }).commit ?? []),
  );
  return [base.commit, ...commitsIn(start), ...commits];
}

/** Brings a run's commits, refs, receipts and branch into a repository. */
export async function bringRun(fleet: Fleet, repository: Repository, run: RunRow, withBranch = true): Promise<void> {
  const { start = {}, branch } = optionsOf(run);
  const [refs, phases] = await Promise.all([
    recordedRefs(fleet.ledger, run, [
      `${BRANCHES}${run.branch ?? branch ?? ""}`,
      `${RECEIPT_REFS}/${start.accepted?.commit ?? run.head ?? ""}`,
    ]),
    phasesOf(fleet.ledger, run.id),
  ]);
  if (!withBranch) for (const name of [...refs.keys()].filter(isBranch)) refs.delete(name);
  await obtain(fleet, repository, [...commitsOfRun(run, phases), ...refs.values()]);
  if (refs.size === 0) return;
  const here = await heldOf(repository, refs);
  // The home that last executed it may have saved more since, such as the files of an agent whose process died.
  if (run.home === placeOf(fleet, repository))
    for (const name of here.keys()) if (name.includes(`/runs/${run.id}/`)) refs.delete(name);
  if (!isClone(fleet, repository)) return setInCheckout(repository, refs, here);
  await setRefs(repository, new Map([...refs].filter(([name, object]) => here.get(name) !== object)));
}

/** Gives a checkout the branch and receipt of each of these runs that has them, wherever it ran. */
export async function bringBranches(
  fleet: Fleet,
  repository: Repository,
  runs: SelectQueryBuilder<Tables, "runs", object>,
): Promise<void> {
  const rows = await runs
    .innerJoin("refs", "refs.run", "runs.id")
    .select(["name", "object"])
    .where((row) => row.or([BRANCHES, RECEIPT_REFS].map((folder) => row("name", "like", `${folder}%`))))
    .execute();
  const here = await heldOf(repository, new Map(rows.map(({ name, object }) => [name, object])));
  const fresh = rows.filter(({ name, object }) => !here.has(isBranch(name) ? `${RECEIPT_REFS}/${object}` : name));
  if (fresh.length === 0) return;
  const refs = new Map(fresh.map(({ name, object }) => [name, object]));
  const accepted = [...refs.keys()]
    .filter((name) => !isBranch(name))
    .map((name) => name.slice(RECEIPT_REFS.length + 1));
  await obtain(fleet, repository, [...refs.values(), ...accepted]);
  await setInCheckout(repository, refs, here);
}

export async function sharedRepositoryOf(fleet: Fleet, run: RunRow): Promise<Repository> {
  const { author, base } = optionsOf(run);
  const repository =
    (await checkoutOf(fleet, run)) ??
    (await standIn(fleet, await cloneFor(fleet, run, author), { checkout: run.checkout, files: base }));
  await bringRun(fleet, repository, run);
  if (isClone(fleet, repository)) await compact(repository);
  return repository;
}
