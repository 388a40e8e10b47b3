import { finding } from "../core/findings.js";
import { faults, PhaseFailed, type Report, reportOf } from "../core/report.js";
import { plural } from "../core/text.js";
import type { Execution } from "../phases/execution.js";
import type { Phase } from "../phases/phase.js";
import { Halt } from "../phases/stops.js";
import type { Snapshot } from "../workspace/trees.js";
import { mergeTrees } from "./combine.js";
import { forkPoint } from "./connect.js";
import { advance, deliveryOf, forgeOf, runStep } from "./step.js";
import { endedByHand, whatMoved } from "./watch.js";

const MOST_UPDATES = 20;

const rewritten = (branch: string) =>
  new Halt({ status: "blocked", reason: `The history of ${branch} was rewritten under this change. Start it again.` });

/** Merges a commit into the candidate, and gives what git says of any conflicts. */
async function mergeIn(phase: Phase, theirs: Snapshot): Promise<string[]> {
  const { progress, parts } = phase.execution;
  const { head, merging = [] } = { ...progress, ...phase.effects };
  if (await parts.repository.isAncestor(theirs.commit, head.commit)) return [];
  const { tree, messages } = await mergeTrees(parts.repository, head.commit, theirs.commit);
  phase.affect({
    head: await parts.repository.save(phase.ref, tree, head, theirs),
    merging: [...merging, theirs.commit],
    commitMessage: `Merge ${theirs.commit.slice(0, 12)}`,
  });
  return messages === undefined ? [] : [messages];
}

/** Takes in what people have pushed to the change's own branch. */
async function follow(phase: Phase): Promise<string[]> {
  const { repository } = phase.execution.parts;
  const { branch, pushed } = deliveryOf(phase.execution);
  const { remote } = await forgeOf(phase.execution);
  const [tip] = await remote.refs(`refs/heads/${branch}`);
  if (tip === pushed) return [];
  if (!tip) throw endedByHand(`The branch ${branch} was deleted.`);
  const theirs = await remote.fetch(tip);
  advance(phase, { pushed: tip });
  if (phase.input.commit === pushed || (await repository.isAncestor(phase.input.commit, tip))) {
    await repository.setOwnRef(phase.ref, tip);
    phase.affect({ head: theirs, committed: theirs });
    return [];
  }
  if (pushed && !(await repository.isAncestor(pushed, tip))) throw rewritten(branch);
  return mergeIn(phase, theirs);
}

/** Brings the candidate up to date with its branch and, if asked, with its target. Conflicts are for a builder. */
function runUpdate(execution: Execution, withTarget: boolean): Promise<Report> {
  const spec = { name: "update", input: withTarget, writes: true, describe: (report: Report) => report };
  return runStep(execution, spec, async (phase) => {
    const { repository, options } = execution.parts;
    const { forge, remote } = await forgeOf(execution);
    const delivery = deliveryOf(execution);
    const target = delivery.pull ? (await forge.pull(delivery.pull.number)).target : delivery.target;
    const conflicts = await follow(phase);
    const tip = await remote.tip(target);
    if (target === delivery.target && !(await repository.isAncestor(options.base.commit, tip.commit)))
      throw rewritten(target);
    if (withTarget) conflicts.push(...(await mergeIn(phase, tip)));
    phase.affect({ base: await forkPoint(repository, tip, phase.effects.head ?? phase.input) });
    advance(phase, { target, conflicted: delivery.conflicted || conflicts.length > 0 });
    const message = "Another change conflicts with this one. Keep what both mean, and remove the markers";
    const findings = conflicts.map((evidence) => finding({ gate: "conflict", message, evidence }));
    return reportOf(findings, phase.effects.head ? "took in new commits" : "nothing new");
  });
}

/** A round is given what sent the last one back. If that report has `passed`, only new commits came in. */
export type DeliveryRound = (feedback: Report | undefined) => Promise<Report>;

/** Repeats a round each time that one of its steps sends the change back, and gives what the last one returned. */
export async function runRounds(execution: Execution, round: DeliveryRound): Promise<Report> {
  const key = execution.keyFor("round");
  const spent = { repair: 0, update: 0 };
  const most = { repair: execution.parts.config.github.rounds, update: MOST_UPDATES };
  let back: Report | undefined;
  for (let number = 1; ; number++) {
    try {
      return await execution.within({ path: `${key} ${number}/` }, async () => {
        if (!back || !execution.progress.delivery) return round(back);
        const update = await runUpdate(execution, whatMoved(back) === "target");
        const findings = [...(whatMoved(back) ? [] : back.findings), ...update.findings];
        return round(findings.length > 0 ? faults(findings).report : update);
      });
    } catch (error) {
      if (!(error instanceof PhaseFailed) || error.kind === "refused") throw error;
      back = error.report;
      const kind = whatMoved(back) ? "update" : "repair";
      if (++spent[kind] <= most[kind]) continue;
      const summary = `It was sent back again after ${plural(most[kind], kind)}: ${back.summary}`;
      throw new PhaseFailed("refused", { ...back, summary });
    }
  }
}
