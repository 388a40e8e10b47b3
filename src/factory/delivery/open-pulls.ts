import type { Delivery } from "../../core/delivery.js";
import { JidokaError } from "../../core/errors.js";
import { UNFINISHED } from "../../core/result.js";
import { branchNamed, remoteBranchOf, unpublishedBase } from "../../delivery/connect.js";
import { openForge } from "../../forge/open.js";
import { Remote } from "../../forge/remote.js";
import { latestWithKey, type RunRow } from "../../ledger/runs.js";
import type { Repository } from "../../workspace/repository.js";
import { takeOver } from "../continue.js";
import { definitionOf, optionsOf } from "../execute.js";
import type { Factory } from "../factory.js";
import { progressOf } from "../progress-of.js";
import { identityIn, repositoryOf } from "../repositories.js";
import { plan, submit } from "../submit.js";
import { OPEN_PULL } from "./workflows.js";

/** One accepted run's pull request, to be opened. */
export interface Opening {
  run: RunRow;
  repository: Repository;
  delivery: Delivery;
  /** How many unpublished commits are under it. */
  depth: number;
}

const keyOf = ({ id }: RunRow) => `pull ${id}`;

const earlierOpening = ({ ledger }: Factory, run: RunRow) => latestWithKey(ledger, keyOf(run));

/** The pull request that a run has, from an earlier `pr`, from its own workflow, or from the run that it revised. */
async function deliveredBy(factory: Factory, repository: Repository, run: RunRow): Promise<Delivery | undefined> {
  const opener = await earlierOpening(factory, run);
  const { delivery } = await progressOf(factory, repository, opener?.status === "accepted" ? opener : run);
  return delivery?.pull && delivery;
}

async function openingOf(factory: Factory, run: RunRow, named: RunRow[]): Promise<Opening> {
  if (run.status !== "accepted" || !run.branch) {
    const message = `Run ${run.id} is ${run.status}, and has no accepted change to open a pull request for.`;
    throw new JidokaError("not_accepted", { message, next: `See: jidoka show ${run.id}` });
  }
  const repository = await repositoryOf(factory, run);
  const known = await deliveredBy(factory, repository, run);
  if (known) return { run, repository, delivery: known, depth: 0 };
  const branch = remoteBranchOf(run);
  const forge = await openForge(repository, factory.redactor);
  const remote = new Remote(repository, forge);
  const trunk = (await branchNamed(repository, remote, optionsOf(run))) ?? (await forge.defaultBranch());
  const listed = async (...args: string[]) =>
    (await repository.git.text(["rev-list", ...args])).split("\n").filter(Boolean);
  const beyond = [run.base, `^${(await remote.tip(trunk)).commit}`];
  const under = await listed("--topo-order", ...beyond);
  if (under.length === 0) return { run, repository, delivery: { target: trunk, branch }, depth: 0 };

  const accepted = await factory.ledger
    .selectFrom("runs")
    .selectAll()
    .where("repository", "=", run.repository)
    .where("status", "=", "accepted")
    .where("branch", "is not", null)
    .where("workflow", "!=", OPEN_PULL.name)
    .execute();
  const byCommit = new Map(accepted.map((each) => [each.head, each]));
  const below = under.flatMap((commit) => byCommit.get(commit) ?? []);
  // A run that only merged others is no change of its own.
  const merges = new Set(await listed("--merges", ...beyond));
  const changes = below.filter(({ head }) => !merges.has(head ?? ""));
  const [nearest] = changes;
  const strays = await listed("--no-merges", ...beyond, ...changes.map(({ head }) => `^${head}`));
  if (!nearest || strays.length > 0) throw unpublishedBase(trunk);
  for (const needed of changes) {
    if (named.some(({ id }) => id === needed.id) || (await deliveredBy(factory, repository, needed))) continue;
    const message = `Run ${run.id} builds on run ${needed.id}, which has no pull request.`;
    throw new JidokaError("missing_dependency", { message, next: `Name both: jidoka pr ${needed.id} ${run.id}` });
  }
  const target = (await deliveredBy(factory, repository, nearest))?.branch ?? remoteBranchOf(nearest);
  return { run, repository, delivery: { target, branch }, depth: under.length };
}

/** Where each pull request goes, lowest first. One that builds on another run is stacked on that run's branch. */
export async function planOpenings(factory: Factory, runs: RunRow[]): Promise<Opening[]> {
  const openings: Opening[] = [];
  for (const run of new Map(runs.map((each) => [each.id, each])).values())
    openings.push(await openingOf(factory, run, runs));
  return openings.sort((a, b) => a.depth - b.depth);
}

/** The run that opens one pull request, owned by this process. An unfinished one from before is taken up. */
export async function startOpening(factory: Factory, { run, repository, delivery }: Opening): Promise<RunRow> {
  const earlier = await earlierOpening(factory, run);
  const resumed = earlier && UNFINISHED.includes(earlier.status) && (await takeOver(factory, earlier));
  if (resumed) return resumed;
  const head = await repository.resolve(run.head ?? "");
  const start = { head, committed: head, accepted: { branch: run.branch ?? "", commit: head.commit }, delivery };
  const { thread } = optionsOf(run);
  const options = {
    base: await repository.resolve(run.base),
    actor: await identityIn(factory, repository),
    allow: [],
    thread,
  };
  const loaded = repository.standIn && { config: (await definitionOf(factory, run)).config, chosen: [] };
  const planned = await plan(factory, repository, { workflow: OPEN_PULL, agentless: true, loaded });
  const order = {
    title: run.title,
    task: `Open a pull request for run ${run.id}`,
    source: { kind: "pr", run: run.id },
  };
  return submit(factory, planned, { ...order, key: keyOf(run), options: { ...options, start } });
}
