import { JidokaError } from "../../core/errors.js";
import { blocking, type Finding } from "../../core/findings.js";
import { UNFINISHED } from "../../core/result.js";
import { applyWaivers } from "../../core/waivers.js";
import { busy } from "../../engine/ownership.js";
import { aboutRun, recordDecision, waiversFor } from "../../ledger/decisions.js";
import { getRun, type RunRow } from "../../ledger/runs.js";
import { cancel, planRetry } from "../continue.js";
import { grantBudget } from "../cost.js";
import { answerApproval, findFinding, type Grounds, waive } from "../decide.js";
import type { Factory } from "../factory.js";
import { engineOf } from "../queue.js";
import { baseNamed, repositoryAt } from "../repositories.js";
import { submitRevision } from "../revise.js";
import { checkTask, plan, submit } from "../submit.js";
import { pathOfRepository } from "./projects.js";

// What a signed-in person does. Each ends with the run in the hands of the queue, since no terminal is watching it.

type By = { actor: string };

const idsOf = ({ id, work }: RunRow) => ({ run: id, work });

export async function start(factory: Factory, order: By & Record<"repository" | "task" | "workflow" | "base", string>) {
  const { task, workflow, actor } = order;
  checkTask(task);
  const repository = await repositoryAt(
    factory,
    order.repository,
    await pathOfRepository(factory.ledger, order.repository),
  );
  const options = { ...(await baseNamed(factory, repository, order.base)), actor, allow: [] };
  const planned = await plan(factory, repository, { workflow, queued: true });
  return idsOf(await submit(factory, planned, { task, source: { kind: "prompt" }, options, queued: true }));
}

export async function retry(factory: Factory, run: RunRow, { actor }: By) {
  const { plan: planned, order } = await planRetry(factory, run, { queued: true });
  return idsOf(await submit(factory, planned, { ...order, options: { ...order.options, actor } }));
}

export const revise = async (factory: Factory, run: RunRow, { message, actor }: By & { message: string }) =>
  idsOf((await submitRevision(factory, run, { message, actor, queued: true })).run);

export const stop = async (factory: Factory, run: RunRow, { actor }: By) => void (await cancel(factory, run.id, actor));

function refuseIfOver(run: RunRow, next: string): void {
  if (UNFINISHED.includes(run.status)) return;
  throw new JidokaError("nothing_to_resume", { message: `Run ${run.id} is ${run.status}.`, next });
}

export async function resume(factory: Factory, run: RunRow, { usd, actor }: By & { usd?: number }): Promise<void> {
  refuseIfOver(run, "Retry or revise it.");
  if (usd) await grantBudget(factory, run, { usd }, actor);
  if (!(await engineOf(factory).queue(run))) throw busy(await getRun(factory.ledger, run.id));
}

/** The queue wakes a waiting run by itself. */
async function goOn(factory: Factory, run: RunRow): Promise<void> {
  if (run.status === "blocked" || run.status === "rejected") await engineOf(factory).queue(run);
}

export const answering =
  (approved: boolean) =>
  async (factory: Factory, run: RunRow, verdict: By & { subject: string; reason: string }): Promise<void> => {
    await answerApproval(factory, run, { ...verdict, approved });
    await goOn(factory, run);
  };

export async function waiveOne(
  factory: Factory,
  run: RunRow,
  asked: By & Omit<Grounds, "actor"> & { finding: string },
): Promise<void> {
  const { reason, actor, scope } = asked;
  await waive(factory, run, [findFinding(run, asked.finding)], { class: asked.class, reason, actor, scope });
  const { open } = applyWaivers(JSON.parse(run.findings) as Finding[], await waiversFor(factory.ledger, run));
  if (blocking(open).length === 0) await goOn(factory, run);
}

export async function note({ ledger, redactor }: Factory, run: RunRow, { text, actor }: By & { text: string }) {
  refuseIfOver(run, "Revise it with those words.");
  await recordDecision(ledger, { ...aboutRun(run), kind: "note", subject: "note", actor, reason: redactor.text(text) });
}
