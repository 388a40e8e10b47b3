import { stateFolder } from "../../config/folders.js";
import { JidokaError } from "../../core/errors.js";
import { readGrant } from "../../dispatch/budget.js";
import { grantBudget } from "../../factory/cost.js";
import { cancel as cancelRun, latestUnfinished, planRetry, takeOver } from "../../factory/continue.js";
import { actorFor } from "../../factory/decide.js";
import { resultOf } from "../../factory/results.js";
import { checkTask, configOf, type Order, plan, type PlanRequest } from "../../factory/submit.js";
import { findRun } from "../../ledger/runs.js";
import { openSandboxSoon } from "../../sandbox/open.js";
import { endingLines } from "../ending.js";
import { badUsage, wholeNumber } from "../flags.js";
import { announce, carryOut, conclude, watch } from "../foreground.js";
import type { Session } from "../session.js";
import { readTask } from "../task-file.js";

interface RunFlags {
  file?: string;
  issue?: string;
  workflow?: string;
  base?: string;
  allow?: string[];
  detach?: boolean;
  rehearse?: boolean;
}

async function prepare(session: Session, baseRef: string, request: PlanRequest) {
  const repository = await session.repository();
  const { env } = session;
  // A fault of the config's is told after one of the repository's.
  const loading = configOf(session, repository);
  const opening = loading
    .catch(() => undefined)
    .then((loaded) => {
      const executesHere = !request.rehearse && !request.queued;
      if (loaded && executesHere) openSandboxSoon(loaded.config.sandbox, { env, stateFolder: stateFolder(env) });
      return session.factory();
    });
  const resolving = repository.resolve(baseRef).then((base) => (repository.expect(base.tree), base));
  const [base, actor, factory] = await Promise.all([resolving, repository.identity(), opening]);
  return { base, actor, factory, planned: await plan(factory, repository, { ...request, loaded: await loading }) };
}

export async function run(session: Session, [typed]: [string?], flags: RunFlags): Promise<number> {
  const { file, workflow = "change", base: baseRef = "HEAD", allow = [] } = flags;
  if (typed !== undefined && file !== undefined) throw badUsage("Give a task or --file, not both.");
  if (flags.issue !== undefined && (typed ?? file) !== undefined) throw badUsage("Give a task or --issue, not both.");
  const issue = flags.issue === undefined ? undefined : wholeNumber("--issue", flags.issue.replace(/^#/, ""));
  if (flags.detach && flags.rehearse) throw badUsage("Give --detach or --rehearse, not both.");
  const task = file === undefined ? (typed ?? "") : await readTask(session, file);
  if (!issue) checkTask(task);
  if (flags.rehearse) session.keepToThisMachine();
  const repository = await session.repository();
  const [dirty, { base, actor, factory, planned }] = await Promise.all([
    repository.hasUncommittedWork(),
    prepare(session, baseRef, { workflow, rehearse: flags.rehearse, queued: flags.detach }),
  ]);
  if (dirty) planned.notes.push("your uncommitted work is not in this run's base, and is left as it is");
  const order: Order = issue
    ? await (await import("../../factory/delivery/from-issue.js")).orderOfIssue(factory, repository, issue, flags.base)
    : { task, source: { kind: "prompt" }, options: { base, baseRef, actor, allow } };
  order.options.allow = allow;
  if (flags.rehearse) return (await import("./rehearse.js")).showRehearsal(session, planned, order);
  if (flags.detach)
    return conclude(session, await (await import("../detach.js")).submitDetached(session, planned, order));
  return conclude(session, await carryOut(session, { plan: planned, order }));
}

export async function resume(
  session: Session,
  [id]: [string?],
  { budget = [], detach }: { budget?: string[]; detach?: boolean },
): Promise<number> {
  const grants = budget.map(readGrant);
  const factory = await session.factory();
  const found = await (id === undefined
    ? latestUnfinished(factory, await session.repository())
    : findRun(factory.ledger, id));
  for (const grant of grants) await grantBudget(factory, found, grant);
  if (detach) return conclude(session, await (await import("../detach.js")).resumeDetached(session, found));
  const mine = await takeOver(factory, found);
  if (!mine) return conclude(session, await resultOf(factory, found));
  announce(session, mine, []);
  return conclude(session, await watch(session, mine));
}

export async function retry(session: Session, [id]: [string], { base }: { base?: string }): Promise<number> {
  const factory = await session.factory();
  return conclude(
    session,
    await carryOut(session, await planRetry(factory, await findRun(factory.ledger, id), { base })),
  );
}

export async function cancel(session: Session, [id]: [string]): Promise<undefined> {
  const factory = await session.factory();
  const found = await findRun(factory.ledger, id);
  const result = await resultOf(factory, await cancelRun(factory, found.id, await actorFor(factory, found)));
  if (result.status !== "cancelled") {
    throw new JidokaError("already_over", {
      message: `Run ${result.run} is already ${result.status}, so there is nothing to cancel.`,
    });
  }
  session.print(result, () => endingLines(session.out, result));
}
