import { JidokaError } from "../core/errors.js";
import type { Finding } from "../core/findings.js";
import type { Wait } from "../core/result.js";
import { applyWaivers, type Waiver } from "../core/waivers.js";
import { createBranch } from "../delivery/branch.js";
import { keyToSign } from "../gates/receipt/signers.js";
import { waiverTrailer } from "../gates/receipt/travelling-waivers.js";
import { aboutRun, decisionsOn, recordDecision, waiversFor } from "../ledger/decisions.js";
import { phasesOf } from "../ledger/journal.js";
import type { RunRow } from "../ledger/runs.js";
import type { Ledger } from "../ledger/tables.js";
import type { Outcome } from "../phases/phase.js";
import { Repository } from "../workspace/repository.js";
import type { Factory } from "./factory.js";
import { repositoryOf, whoIsHere } from "./repositories.js";

/** The name that a decision about a run carries: the git identity in its checkout, or else of whoever is here. */
export async function actorFor(factory: Factory, run: RunRow): Promise<string> {
  const { env, fleet } = factory;
  const checkout = fleet
    ? await (await import("./fleet/checkouts.js")).checkoutOf(fleet, run)
    : await Repository.open(run.checkout, env).catch(() => undefined);
  return (await checkout?.identity().catch(() => undefined)) ?? whoIsHere(factory);
}

/** A running server goes on with a run whose time has come. */
export const wake = (ledger: Ledger, run: RunRow) =>
  ledger
    .updateTable("runs")
    .set({ wake_at: Date.now(), ticket: null })
    .where("id", "=", run.id)
    .where("epoch", "=", run.epoch)
    .execute();

export interface Verdict {
  approved: boolean;
  actor: string;
  reason: string;
  /** What the person was shown. The decision is refused if the run now waits on something else. */
  subject?: string;
}

/** Answers the approval that a run is parked on. */
export async function answerApproval({ ledger, redactor }: Factory, run: RunRow, verdict: Verdict): Promise<void> {
  const wait = JSON.parse(run.wait ?? "null") as Wait | null;
  if (wait?.for !== "approval") {
    const message = `Run ${run.id} is ${run.status}, and is not waiting for an approval.`;
    throw new JidokaError("nothing_to_approve", { message, next: `See: jidoka show ${run.id}` });
  }
  const { approved, actor, subject = wait.subject } = verdict;
  if (subject !== wait.subject) {
    throw new JidokaError("changed_since_shown", {
      message: "What waits for approval has changed since it was shown.",
      next: "Look at it again.",
    });
  }
  await ledger.transaction().execute(async (transaction) => {
    const earlier = await decisionsOn(transaction, run)
      .where("run", "=", run.id)
      .where("subject", "=", subject)
      .executeTakeFirst();
    if (earlier) {
      const message = `${earlier.actor} has already ${earlier.kind === "approval" ? "approved" : "rejected"} "${wait.phase}".`;
      throw new JidokaError("already_decided", { message, next: `Go on with: jidoka resume ${run.id}` });
    }
    const reason = redactor.text(verdict.reason);
    await recordDecision(transaction, {
      ...aboutRun(run),
      kind: approved ? "approval" : "rejection",
      subject,
      actor,
      reason,
    });
    await wake(transaction, run);
  });
}

export type Grounds = Pick<Waiver, "class" | "reason" | "actor" | "scope">;

/** A phase that failed left no result for the run to go on from, so a waiver of its findings would change nothing. */
async function refuseIfPhaseFailed(ledger: Ledger, run: RunRow, findings: Finding[]): Promise<void> {
  const last = run.wait === null ? (await phasesOf(ledger, run.id)).at(-1) : undefined;
  const outcome = JSON.parse(last?.outcome ?? "null") as Outcome | null;
  if (!last || !outcome || !("failure" in outcome)) return;
  if (!outcome.failure.report.findings.some(({ id }) => findings.some((each) => each.id === id))) return;
  throw new JidokaError("cannot_waive", {
    message: `That finding failed the phase "${last.key}" itself, so there is no result to accept.`,
    next: `Go on from the run's files with: jidoka revise ${run.id} "…"`,
  });
}

/** Records waivers for findings of a run. If none that blocks is left, a running server goes on with the run. */
export async function waive(
  { ledger, redactor }: Factory,
  run: RunRow,
  findings: Finding[],
  grounds: Grounds,
): Promise<Waiver[]> {
  await refuseIfPhaseFailed(ledger, run, findings);
  const time = Date.now();
  const waivers = findings.map(({ id, gate, message, introduced }): Waiver => {
    const inherited = (grounds.scope === "project" && gate === "checks" && !introduced) || undefined;
    return redactor.value({ ...grounds, finding: id, message, time: new Date(time).toISOString(), inherited });
  });
  await ledger.transaction().execute(async (transaction) => {
    for (const waiver of waivers) {
      await recordDecision(transaction, {
        kind: "waiver",
        repository: run.repository,
        work: grounds.scope === "work" ? run.work : null,
        run: run.id,

        subject: waiver.finding,
        actor: waiver.actor,
        reason: waiver.reason,
        detail: JSON.stringify(waiver),
        time,
      });
    }
    const { open } = applyWaivers(JSON.parse(run.findings) as Finding[], await waiversFor(transaction, run));
    if (run.wait !== null && run.wake_at === null && !open.some(({ blocking }) => blocking))
      await wake(transaction, run);
  });
  return waivers;
}

/** An open finding of a run, by a unique prefix of its id. */
export function findFinding(run: RunRow, prefix: string): Finding {
  const open = JSON.parse(run.findings) as Finding[];
  const [match, ...others] = new Map(
    open.filter(({ id }) => prefix && id.startsWith(prefix)).map((each) => [each.id, each]),
  ).values();
  if (match && others.length === 0) return match;
  const message = `Run ${run.id} has ${match ? "several open findings" : "no open finding"} starting "${prefix}".`;
  throw new JidokaError("unknown_finding", { message, next: `See their ids with: jidoka show ${run.id}` });
}

/** A branch with one empty commit on top of a checked one, carrying its waivers to wherever it is pushed. */
export async function branchWithWaivers(factory: Factory, run: RunRow): Promise<string> {
  const repository = await repositoryOf(factory, run);
  if (repository.standIn) {
    throw new JidokaError("no_repository", {
      message: "The branch that carries a checked commit's waivers is made in a checkout, and there is none here.",
      kept: "The waiver is recorded.",
      next: "Type the same command in a checkout of that repository.",
    });
  }
  const { commit: parent, tree } = await repository.resolve(run.head ?? run.base);
  const { waived } = applyWaivers(JSON.parse(run.findings) as Finding[], await waiversFor(factory.ledger, run));
  const reasons = waived.map(({ message, reason }) => `- ${message}: ${reason}`).join("\n");
  const trailer = waiverTrailer({ tree, waivers: waived }, await keyToSign(factory));
  const commit = await repository.commitAsUser(tree, [parent], `Waive findings\n\n${reasons}\n\n${trailer}`);
  const title = `waived ${parent.slice(0, 8)}`;
  return createBranch(repository, { title, run: commit.slice(0, 8), commit, refs: {}, resumed: false });
}
