import { describeCost } from "../../core/result.js";
import type { CheckResult } from "../checks.js";
import type { Receipt } from "./receipt.js";

/** Words from people and agents go in code spans, where no markup, mention or issue link is live. */
export function literal(text: string): string {
  const line = text.replace(/\s+/g, " ").trim() || " ";
  const ticks = "`".repeat(1 + (line.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0));
  return line.includes("`") ? `${ticks} ${line} ${ticks}` : `${ticks}${line}${ticks}`;
}

export const describeTests = ({ tests }: CheckResult): string =>
  tests ? ` (${tests.passed} passed, ${tests.failed} failed, ${tests.skipped} skipped)` : "";

const section = (title: string, lines: string[]) =>
  lines.length > 0 ? [`### ${title}\n\n${lines.map((line) => `- ${line}`).join("\n")}`] : [];

export function renderReceipt(receipt: Receipt): string {
  const { verified, asserted } = receipt;
  const scores = (given: Record<string, number | null>) =>
    Object.entries(given).map(([item, score]) => `${item} ${score ?? "n/a"}`);
  return [
    `## Receipt for ${literal(receipt.title)}`,
    ...section("Verified by code", [
      `Guards: ${verified.guards.join(", ")}`,
      ...verified.checks.map((check) => `Check ${literal(check.command)}: ${check.status}${describeTests(check)}`),
      ...verified.evidence.map(literal),
    ]),
    ...section("Asserted by agents", [
      ...(asserted.summary === null ? [] : [`Builder: ${literal(asserted.summary)}`]),
      ...asserted.verdicts.map(
        (each) =>
          `Judge ${literal(each.lens)} on ${each.provider}: ${each.verdict}, ${literal(scores(each.scores).join(", "))}: ${literal(each.summary)}`,
      ),
      ...asserted.refuted.map(({ message, reason }) => `Struck out: ~~${literal(message)}~~ ${literal(reason)}`),
      ...asserted.remarks.map((remark) => `Remark: ${literal(remark)}`),
    ]),
    ...section("Decided by people", [
      ...receipt.approvals.map(({ phase, actor, time }) => `${literal(actor)} approved ${literal(phase)} at ${time}`),
      ...receipt.waivers.map(
        (each) => `${literal(each.actor)} waived ${literal(each.message)} as ${each.class}: ${literal(each.reason)}`,
      ),
    ]),
    ...section("Not proved", receipt.missing.map(literal)),
    ...section("Run", [
      `Run ${receipt.run} of workflow ${literal(receipt.workflow)}, at ${receipt.time}`,
      `Base ${receipt.base.commit}`,
      `Config ${receipt.configHash}`,
      `Sandbox: ${receipt.sandbox}`,
      `Cost: ${describeCost(receipt.cost)}`,
    ]),
  ].join("\n\n");
}
