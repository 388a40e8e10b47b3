import type { Waiver } from "../core/waivers.js";
import type { Receipt } from "../gates/receipt/receipt.js";
import { costsOfRuns, NO_COST } from "../ledger/calls.js";
import { unconfined } from "../phases/adapters.js";
import type { Execution } from "../phases/execution.js";

const GUARDS = ["write boundary", "protected paths", "test reading", "secrets"];

/** Only what was found in the accepted tree itself is listed. */
export async function receiptOf({ parts, progress }: Execution, waivers: Waiver[]): Promise<Receipt> {
  const { run, title, options, sandbox, ledger, config, redactor } = parts;
  const { head, inspection } = progress;
  const review = progress.review?.tree === head.tree ? progress.review : undefined;
  const unrun = config.checks.filter(({ name }) => !inspection?.results.some((result) => result.name === name));
  const unreviewed = progress.review
    ? "Files changed after the review, so its verdict is void"
    : "No judge reviewed this change";
  return redactor.value({
    run: run.id,
    work: run.work,
    workflow: run.workflow,
    title,
    time: new Date().toISOString(),
    base: options.base,
    configHash: run.definition,
    sandbox: sandbox.type,
    cost: (await costsOfRuns(ledger, [run.id])).get(run.id) ?? NO_COST,
    verified: { guards: GUARDS, checks: inspection?.results ?? [], evidence: inspection?.evidence ?? [] },
    asserted: {
      summary: progress.summary ?? null,
      verdicts: review?.verdicts ?? [],
      refuted: review?.refuted.map(({ finding, reason }) => ({ message: finding.message, reason })) ?? [],
      remarks: review?.open.filter(({ blocking }) => !blocking).map(({ message }) => message) ?? [],
    },
    waivers,
    approvals: Object.values(progress.approvals),
    missing: [
      ...(inspection?.missing ?? []),
      ...unrun.map(({ name }) => `The workflow did not run the check "${name}"`),
      ...(review?.cut ?? [unreviewed]),
      ...(unconfined(options.adapters).length > 0 ? ["Adapters ran outside the sandbox"] : []),
      ...(sandbox.type === "none" ? ["There was no sandbox, so agents could reach whatever the user can"] : []),
    ],
  });
}
