import { plural } from "../../core/text.js";
import { WAIVER_CLASSES, type WaiverClass } from "../../core/waivers.js";
import { planBaseline } from "../../factory/check.js";
import {
  actorFor,
  answerApproval,
  branchWithWaivers,
  findFinding,
  waive as recordWaivers,
} from "../../factory/decide.js";
import { optionsOf } from "../../factory/execute.js";
import { findRun, getRun } from "../../ledger/runs.js";
import { findingLines } from "../ending.js";
import { badUsage } from "../flags.js";
import { carryOut, conclude } from "../foreground.js";
import type { Session } from "../session.js";
import { oneLine } from "../terminal.js";

interface AnswerFlags {
  reason?: string;
  shown?: string;
}

async function answer(
  session: Session,
  id: string,
  approved: boolean,
  { reason = "", shown }: AnswerFlags,
): Promise<undefined> {
  const factory = await session.factory();
  const run = await findRun(factory.ledger, id);
  const actor = await actorFor(factory, run);
  await answerApproval(factory, run, { approved, actor, reason, subject: shown });
  session.print({ run: run.id, decision: approved ? "approved" : "rejected", actor, reason }, () => [
    `${approved ? "Approved" : "Rejected"} by ${oneLine(actor)}. Go on with: jidoka resume ${run.id}`,
  ]);
}

function required(reason: string | undefined): string {
  if (reason?.trim()) return reason;
  throw badUsage("A reason is required: it goes in the ledger with your name.", 'Add: --reason "…"');
}

export const approve = (session: Session, [id]: [string], flags: AnswerFlags) => answer(session, id, true, flags);

export const reject = (session: Session, [id]: [string], flags: AnswerFlags) =>
  answer(session, id, false, { ...flags, reason: required(flags.reason) });

interface WaiveFlags {
  class?: string;
  reason?: string;
  project?: boolean;
  baseline?: boolean;
  base?: string;
}

function classOf(typed: string | undefined): WaiverClass {
  const known = WAIVER_CLASSES.find((each) => each === typed);
  if (known) return known;
  throw badUsage(
    typed ? `"${typed}" is no waiver class.` : "A waiver needs a class.",
    `Add --class with one of: ${WAIVER_CLASSES.join(", ")}`,
  );
}

async function waiveBaseline(session: Session, flags: WaiveFlags): Promise<number | undefined> {
  const factory = await session.factory();
  const planned = await planBaseline(factory, await session.repository(), flags.base ?? "HEAD");
  const reason = flags.reason ?? `Already failing on ${planned.order.options.base.commit.slice(0, 12)}`;
  const grounds = { class: classOf(flags.class ?? "known-failure"), reason, actor: planned.order.options.actor };
  const result = await carryOut(session, planned);
  if (result.status !== "accepted" && result.status !== "rejected") return conclude(session, result);
  const waivers = await recordWaivers(factory, await getRun(factory.ledger, result.run), result.findings, {
    ...grounds,
    scope: "project",
  });
  session.print({ waivers }, () => [
    ...findingLines(session.out, result.findings),
    waivers.length > 0
      ? `Recorded ${plural(waivers.length, "known failure")}. From now on only new failures block.`
      : "Nothing is failing that is not already known.",
  ]);
}

export async function waive(
  session: Session,
  [id, prefix]: [string?, string?],
  flags: WaiveFlags,
): Promise<number | undefined> {
  if (flags.baseline && id === undefined) return waiveBaseline(session, flags);
  if (flags.baseline || id === undefined || prefix === undefined)
    throw badUsage("Name a run and a finding, or give --baseline alone.");
  const given = { class: classOf(flags.class), reason: required(flags.reason) };
  const factory = await session.factory();
  const run = await findRun(factory.ledger, id);
  const grounds = {
    ...given,
    actor: await actorFor(factory, run),
    scope: flags.project ? ("project" as const) : ("work" as const),
  };
  const finding = findFinding(run, prefix);
  const waivers = await recordWaivers(factory, run, [finding], grounds);
  const branch = optionsOf(run).judgeOnly ? await branchWithWaivers(factory, run) : null;
  session.print({ run: run.id, waivers, branch }, () => [
    `Waived for this ${grounds.scope}: ${oneLine(finding.message)}`,
    branch
      ? `The signed waiver is in one empty commit on ${branch}. Push that to the change's branch for CI to see it.`
      : `Go on with: jidoka resume ${run.id}`,
  ]);
}
