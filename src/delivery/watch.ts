import { commandIn } from "../core/delivery.js";
import { type Finding, finding } from "../core/findings.js";
import { faults, type PhaseFailed, type Report } from "../core/report.js";
import { clip } from "../core/text.js";
import type { Author, Forge, Pull, PullReview } from "../forge/forge.js";
import { getFact, setFact } from "../ledger/store.js";
import { heardKey } from "../ledger/threads.js";
import type { Phase } from "../phases/phase.js";
import { Halt } from "../phases/stops.js";
import { advance, deliveryOf, forgeOf, keepWaiting, type StepState } from "./step.js";

const REMARK_LIMIT = 16_000;

export type Watching = StepState & { remarks: Finding[] };

const MOVES = { branch: "branch moved", target: "target moved" };

/** Sends the change back to be brought up to date, which needs no builder unless there is a conflict. */
export const moved = (what: keyof typeof MOVES, message: string): PhaseFailed =>
  faults([finding({ gate: MOVES[what], message })]);

export const whatMoved = ({ findings }: Report): keyof typeof MOVES | undefined =>
  (["branch", "target"] as const).find((what) => findings.some(({ gate }) => gate === MOVES[what]));

export const endedByHand = (what: string): Halt =>
  new Halt({ status: "cancelled", reason: `${what} The work is kept here.` });

export const pushedTo = (branch: string): PhaseFailed => moved("branch", `Someone has pushed to ${branch}`);

/** What people with write access have said on the pull request, and no run has yet been told. */
async function newRemarks(phase: Phase<Watching>, forge: Forge, pull: Pull, reviews: PullReview[]) {
  const { ledger, repository } = phase.execution.parts;
  const said: { what: string; author: Author; body: string; path?: string; line?: number }[] = [];
  for (const { id, author, verdict, body, lines } of reviews) {
    // Remarks that come with an approval ask for nothing.
    if (verdict !== "changes" && verdict !== "comment") continue;
    const words = body.trim() || (verdict === "changes" && lines.length === 0 ? "Changes are requested." : "");
    if (words) said.push({ what: `review ${id}`, author, body: words });
    said.push(...lines.map(({ id: line, ...rest }) => ({ what: `line ${line}`, author, ...rest })));
  }
  for (const { id, author, body, createdAt, updatedAt } of await forge.comments(pull.number)) {
    const command = commandIn(body);
    if (command?.verb === "work" && command.words && createdAt === updatedAt)
      said.push({ what: `comment ${id}`, author, body: command.words });
  }
  const fresh = [];
  // A stranger's remarks stay unheard, so each poll meets all of them again.
  const writers = new Map<string, boolean>();
  for (const { what, author, body, path, line } of said) {
    const key = heardKey(repository.id, what);
    if (writers.get(author.login) === false || (await getFact(ledger, key))) continue;
    if (!writers.has(author.login)) writers.set(author.login, await forge.mayWrite(author));
    if (!writers.get(author.login)) continue;
    const message = `${author.login} wrote: ${clip(body, REMARK_LIMIT)}`;
    fresh.push({ key, remark: finding({ gate: "remark", key: what, message, path, line }) });
  }
  return fresh;
}

/**
 * The pull request, if it is merged, or open at the checked commit with nothing left to answer. Otherwise this ends
 * the run, or sends the change back.
 */
export async function lookAtPull<S>(watching: Phase<S & Watching>): Promise<{ pull: Pull; reviews: PullReview[] }> {
  const phase = watching as Phase<Watching>;
  const { branch, target, pushed, pull: known } = deliveryOf(phase.execution, "pushed", "pull");
  const { forge, remote } = await forgeOf(phase.execution);
  const pull = await forge.pull(known.number);
  if (pull.state === "merged") return { pull, reviews: [] };
  if (pull.state === "closed") throw endedByHand(`Pull request #${pull.number} was closed, or its branch deleted.`);
  if (pull.target !== target) throw moved("target", `The pull request is now for ${pull.target}`);
  if (pull.head !== pushed) {
    // The pull request lags behind a push, so git has the last word.
    if ((await remote.refs(`refs/heads/${branch}`))[0] !== pushed) throw pushedTo(branch);
    await keepWaiting(phase, "GitHub does not show the push yet.");
  }
  const reviews = await forge.reviews(pull.number);
  const fresh = await newRemarks(phase, forge, pull, reviews);
  const remarks = [...(phase.state.remarks ?? []), ...fresh.map(({ remark }) => remark)];
  if (remarks.length === 0) return { pull, reviews };
  await phase.remember({ remarks }, async (transaction) => {
    for (const { key } of fresh) await setFact(transaction, key, phase.row.run);
  });
  advance(phase, { remarked: true });
  throw faults(remarks);
}
