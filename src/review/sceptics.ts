import { envelopes } from "../core/envelopes.js";
import type { Finding } from "../core/findings.js";
import { runAgent } from "../phases/agent-phase.js";
import type { Execution } from "../phases/execution.js";
import { attempt } from "../phases/loop.js";
import { describeFindings } from "../phases/prompt.js";
import { isStruckOut, stillNeeded, type Votes } from "./tally.js";

interface Case extends Votes {
  finding: Finding;
  reason: string;
}

/** One call, with no correction, so that the cap on calls can be kept exactly. */
async function hear(execution: Execution, doubted: Case, seat: number): Promise<string | undefined> {
  const tried = await attempt(() =>
    runAgent(execution, {
      name: `doubt ${doubted.finding.id} ${seat}`,
      role: "sceptic",
      output: envelopes.doubt,
      blind: true,
      corrections: 0,
      instructions: `Your working folder holds the change, as HEAD. Its base is commit ${execution.parts.options.base.commit}.`,
      input: `The finding:\n\n${describeFindings([doubted.finding])}`,
    }),
  );
  const { status, refuted, summary } = tried.ok
    ? tried.value.envelope
    : { status: "fail", refuted: false, summary: "" };
  return status === "success" && refuted ? summary : undefined;
}

/** Puts each finding before the sceptics, in waves, asking only as many as can still change its outcome. */
export async function doubt(execution: Execution, findings: Finding[], callsLeft: number) {
  const panel = execution.parts.config.review.sceptics;
  const cases = findings.map((finding): Case => ({ finding, refuted: 0, other: 0, reason: "" }));
  for (let left = callsLeft; ;) {
    const wave = cases.flatMap((each) => {
      const needed = stillNeeded(each, panel);
      if (needed > left) return [];
      left -= needed;
      return Array.from({ length: needed }, (_, index) => ({ each, seat: each.refuted + each.other + index + 1 }));
    });
    if (wave.length === 0) break;
    const reasons = await Promise.all(wave.map(({ each, seat }) => hear(execution, each, seat)));
    for (const [index, { each }] of wave.entries()) {
      const reason = reasons[index];
      each[reason === undefined ? "other" : "refuted"]++;
      each.reason ||= reason ?? "";
    }
  }
  return {
    refuted: cases.filter((each) => isStruckOut(each, panel)).map(({ finding, reason }) => ({ finding, reason })),
    unsettled: cases.filter((each) => stillNeeded(each, panel) > 0).length,
  };
}
