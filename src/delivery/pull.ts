import { defused } from "../core/delivery.js";
import { JidokaError } from "../core/errors.js";
import { renderReceipt } from "../gates/receipt/markdown.js";
import { verifyReceipt } from "../gates/receipt/receipt.js";
import { receiptKeys } from "../gates/receipt/signers.js";
import { putThread } from "../ledger/threads.js";
import type { Execution } from "../phases/execution.js";
import { act, advance, deliveryOf, forgeOf, runStep } from "./step.js";
import { endedByHand, pushedTo } from "./watch.js";

/** GitHub takes 65,536 characters, and a person may have written some of them. */
const RECEIPT_LIMIT = 40_000;
const [START, END] = ["<!-- jidoka:receipt -->", "<!-- /jidoka:receipt -->"];

/** A body with the receipt in its place. What people wrote round it is kept. */
function withReceipt(body: string, receipt: string): string {
  const block = `${START}\n\n${receipt}\n\n${END}`;
  const [from, to] = [body.indexOf(START), body.lastIndexOf(END)];
  if (from === -1 || to < from) return `${body}\n\n${block}`.trim();
  return body.slice(0, from) + block + body.slice(to + END.length);
}

async function receiptText({ parts }: Execution, commit: string): Promise<string> {
  const { repository, config } = parts;
  const keys = await receiptKeys(parts, config.trust);
  const verification = await verifyReceipt(repository, await repository.resolve(commit), keys);
  if (!verification.verified) throw new JidokaError("no_receipt", { message: verification.reason });
  // A squash by hand can make the body a commit message, where a code span guards nothing.
  const text = defused(renderReceipt(verification.receipt));
  // It is cut between lines, since half a code span is live text.
  const shown =
    text.length > RECEIPT_LIMIT ? `${text.slice(0, text.lastIndexOf("\n", RECEIPT_LIMIT))}\n\n(cut short)` : text;
  return `${shown}\n\nTo read all of it and check its signature: \`jidoka verify ${commit}\``;
}

/** Opens the branch's pull request, or takes up the one that it has, and keeps the receipt in it current. */
export function runOpenPull(execution: Execution, draft: boolean): Promise<{ number: number; url: string }> {
  const describe = ({ url }: { number: number; url: string }) => url;
  return runStep(execution, { name: "pull request", input: draft, describe }, async (phase) => {
    const { title, options, journal, run } = execution.parts;
    const { branch, target, pushed, pull: known } = deliveryOf(execution, "pushed");
    const { forge, remote } = await forgeOf(execution);
    const receipt = await receiptText(execution, pushed);
    let pull = await (known ? forge.pull(known.number) : forge.pullFrom(branch));
    if (!pull) {
      const [tip] = await remote.refs(`refs/heads/${branch}`);
      if (tip !== pushed) throw tip ? pushedTo(branch) : endedByHand(`The branch ${branch} was deleted.`);
      const body = withReceipt(options.thread ? `Closes #${options.thread.number}` : "", receipt);
      const wanted = { branch, target, draft, body, title: defused(title) };
      pull = await act(phase, "Opening a pull request", () => forge.openPull(wanted));
    }
    const { number, url, state } = pull;
    if (state === "closed") throw endedByHand(`Pull request #${number} was closed, or its branch deleted.`);
    const body = withReceipt(pull.body, receipt);
    if (body !== pull.body) await act(phase, "Renewing the receipt", () => forge.setPullBody(number, body));
    await journal.write((ledger) => putThread(ledger, { repository: run.repository, number }, { run: run.id }));
    advance(phase, { pull: { number, url } });
    return { number, url };
  });
}
