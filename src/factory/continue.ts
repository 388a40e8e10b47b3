import { setTimeout as sleep } from "node:timers/promises";
import { JidokaError } from "../core/errors.js";
import { UNFINISHED } from "../core/result.js";
import { busy, claim, hasLiveOwner } from "../engine/ownership.js";
import { getRun, getWork, moveRun, type RunRow } from "../ledger/runs.js";
import { getDocument } from "../ledger/store.js";
import type { Repository } from "../workspace/repository.js";
import { definitionOf, optionsOf } from "./execute.js";
import type { Factory } from "./factory.js";
import { progressOf } from "./progress-of.js";
import { identityIn, repositoryOf } from "./repositories.js";
import { type Order, plan, type Plan, type Source } from "./submit.js";

/** The commands whose runs build nothing, by the kind of their work's source. */
const MADE_BY: Partial<Record<string, string>> = {
  check: "check",
  deploy: "deploy",
  pr: "pr",
  draft: "backlog --from",
};

/** The repository's latest run that a resume can take further. */
export async function latestUnfinished({ ledger }: Factory, repository: Repository): Promise<RunRow> {
  const ofRepository = ledger.selectFrom("runs").selectAll().where("repository", "=", repository.id);
  const runs = await ofRepository.where("status", "in", UNFINISHED).orderBy("seq", "desc").limit(200).execute();
  const run = runs.find((each) => !hasLiveOwner(each)) ?? runs[0];
  if (run) return run;
  throw new JidokaError("nothing_to_resume", {
    message: "This repository has no unfinished run.",
    next: "See: jidoka status",
  });
}

/** Takes a run over to go on with it. Undefined if it is over. A rejected run is replayed, in case of a new waiver. */
export async function takeOver({ ledger }: Factory, run: RunRow): Promise<RunRow | undefined> {
  if (!UNFINISHED.includes(run.status) && run.status !== "rejected") return undefined;
  const mine = await claim(ledger, run);
  if (mine) return mine;
  throw busy(await getRun(ledger, run.id));
}

/** The run that holds what a merge joins. A revision has started from later files, with a workflow that builds. */
async function runOfMerge(
  { ledger }: Factory,
  { work }: RunRow,
  base: string | undefined,
): Promise<RunRow | undefined> {
  if (base !== undefined) {
    const message = "A merge is tried again from the same commits, so it takes no --base.";
    throw new JidokaError("bad_usage", { message, next: "Leave that out, or land or gather the changes again." });
  }
  const runs = await ledger.selectFrom("runs").selectAll().where("work", "=", work).orderBy("seq").execute();
  return runs.findLast((each) => optionsOf(each).revision === undefined);
}

/** What it takes to run a work again from the start, with the checkout's config and commit as they are now. */
export async function planRetry(
  factory: Factory,
  run: RunRow,
  { base, queued }: { base?: string; queued?: boolean },
): Promise<{ plan: Plan; order: Order }> {
  if (hasLiveOwner(run)) throw busy(run);
  const work = await getWork(factory.ledger, run.work);
  const source = JSON.parse(work.source) as Source;
  const merge = source.kind === "merge" ? await runOfMerge(factory, run, base) : undefined;
  const { allow, rehearse, thread, commands, protect, adapters, baseRef } = optionsOf(merge ?? run);
  const command = MADE_BY[source.kind];
  if (command)
    throw new JidokaError("not_a_work", {
      message: `Run ${run.id} built nothing: it was made by jidoka ${command}.`,
      next: "Run that command again.",
    });
  const repository = await repositoryOf(factory, merge ?? run);
  const again =
    factory.fleet &&
    repository.standIn &&
    (await (
      await import("./fleet/again.js")
    ).retryIn(factory, factory.fleet, repository, merge ?? run, merge?.base ?? base));
  // A backlog's workflow needs no check of the repository's, or is not one that can be named.
  const workflow = commands ? (await definitionOf(factory, merge ?? run)).workflow : (again?.stored ?? run.workflow);
  const options = {
    allow,
    rehearse,
    thread,
    commands,
    protect,
    adapters,
    start: merge && optionsOf(merge).start,
    ...(again?.options ?? { base: await repository.resolve(merge?.base ?? base ?? baseRef ?? run.base) }),
    actor: await identityIn(factory, repository),
  };
  const order = {
    queued,
    work: work.id,
    replaces: {
      run,
      verb: "retried" as const,
      head: UNFINISHED.includes(run.status) ? await latestCommit(factory, run) : run.head,
    },
    title: work.title,
    source,
    options: { ...options, baseRef: base ?? baseRef },
  };
  return {
    plan: await plan(factory, repository, { workflow, rehearse, queued, loaded: again?.loaded }),
    order: { ...order, task: await getDocument(factory.ledger, work.task) },
  };
}

/** The run's latest candidate, once the files of an agent whose process died are saved. */
async function latestCommit(factory: Factory, run: RunRow): Promise<string | null> {
  const { fleet } = factory;
  const repository = fleet && !run.home ? undefined : await repositoryOf(factory, run).catch(() => undefined);
  const commit = repository && (await progressOf(factory, repository, run)).head.commit;
  if (!commit || commit === run.base) return run.head;
  if (fleet) await (await import("../fleet/objects.js")).publish(fleet, repository, [commit], [run.base]);
  return commit;
}

/** Cancels a run, and waits until its owner, if it has one, has stopped. Its work so far stays saved. */
export async function cancel(factory: Factory, id: string, actor: string): Promise<RunRow> {
  const { ledger } = factory;
  for (;;) {
    const run = await getRun(ledger, id);
    if (!UNFINISHED.includes(run.status)) return run;
    if (hasLiveOwner(run)) {
      if (!run.cancelled_by)
        await ledger.updateTable("runs").set({ cancelled_by: actor }).where("id", "=", id).execute();
      await sleep(50);
      continue;
    }
    const move = {
      to: "cancelled" as const,
      actor,
      reason: `${actor} cancelled it.`,
      changes: { cancelled_by: actor, head: await latestCommit(factory, run) },
    };
    await moveRun(ledger, run, move);
  }
}
