import type { Lens } from "../config/config.js";
import { envelopes, type Review } from "../core/envelopes.js";
import { blocking, type Finding, finding } from "../core/findings.js";
import { fenced } from "../core/text.js";
import { type Gate, gates } from "../gates/claims.js";
import { describeTests } from "../gates/receipt/markdown.js";
import { runAgent } from "../phases/agent-phase.js";
import type { Execution } from "../phases/execution.js";
import { describeFindings, joined, section } from "../phases/prompt.js";
import type { Snapshot } from "../workspace/trees.js";

const DIFF_LIMIT = 160_000;

async function diffSince({ parts, progress }: Execution, from: Pick<Snapshot, "tree">): Promise<string> {
  const { text, cut } = await parts.repository.patch({ commit: "", ...from }, progress.head, DIFF_LIMIT);
  const rest = cut ? `The diff is cut here. Read the rest with: git diff ${from.tree} HEAD` : "";
  return joined(text ? fenced(text, "diff") : "Nothing changed.", rest);
}

/** What code found. A builder's reason for a removal is left out, like all its words. */
function checkResults({ progress: { inspection, head } }: Execution): string {
  if (inspection?.tree !== head.tree || inspection.results.length === 0) return "No check has been run on this change.";
  const { results, evidence, missing, open, waived } = inspection;
  const lines = [
    ...results.map((each) => `${each.command}: ${each.status}${describeTests(each)}`),
    ...evidence,
    ...missing,
    ...blocking(open).map(({ message }) => `Left for a person to decide: ${message}`),
    // The checks' own remarks are in `evidence` already.
    ...open.filter((each) => !each.blocking && each.gate === "tamper").map(({ message }) => message),
    ...waived.map(({ message }) => `Waived by a person: ${message}`),
  ];
  return lines.map((line) => `- ${line}`).join("\n");
}

/** All that a judge is told of the change. It is built from git and the gates alone. */
export async function caseFile(execution: Execution): Promise<string> {
  const { base } = execution.parts.options;
  const earlier = execution.progress.review;
  const [diff, since] = await Promise.all([diffSince(execution, base), earlier && diffSince(execution, earlier)]);
  const raised = earlier && blocking(earlier.open).length > 0 && describeFindings(blocking(earlier.open));
  return joined(
    `Your working folder holds the change, as HEAD. Its base is commit ${base.commit.slice(0, 12)}.`,
    section("Check results", checkResults(execution)),
    section(
      "The last round's findings",
      raised && `See whether these are settled before you look for others.\n\n${raised}`,
    ),
    section("Changed since the last round", raised && since),
    section("The diff", diff),
  );
}

const scoresEveryItem =
  ({ rubric }: Lens): Gate<Review> =>
  ({ envelope }) =>
    Object.keys(rubric)
      .filter((item) => !(item in envelope.scores))
      .map((item) => `"${item}" has no score; use null if it does not apply`);

function findingsOf({ verdict, findings, summary, scores }: Review): Finding[] {
  const raised = findings.map((each) => finding({ gate: "review", ...each }));
  if (verdict === "pass" || blocking(raised).length > 0) return raised;
  const message = `The review failed on its scores (${JSON.stringify(scores)}): ${summary}`;
  return [finding({ gate: "review", message }), ...raised];
}

export async function judge(execution: Execution, lens: Lens, dossier: () => Promise<string>, corrections: number) {
  const { review: settings } = execution.parts.config;
  const rubric = Object.entries(lens.rubric).map(([item, meaning]) => `- ${item}: ${meaning}`);
  const scoring = `Score each item from 1 to 5, or null if it does not apply. A pass needs every score at ${settings.threshold} or above and no blocking finding.`;
  const { envelope, calls, provider } = await runAgent(execution, {
    name: lens.name,
    role: lens.role,
    output: envelopes.review,
    blind: true,
    indispensable: true,
    corrections,
    gates: [gates.verdictConsistent, scoresEveryItem(lens)],
    correctGates: true,
    instructions: joined(lens.focus, scoring, rubric.join("\n")),
    lateInput: dossier,
  });
  const { verdict, scores, summary } = envelope;
  return { calls, findings: findingsOf(envelope), verdict: { lens: lens.name, provider, verdict, scores, summary } };
}
