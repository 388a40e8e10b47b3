import { JidokaError } from "../core/errors.js";
import { clip } from "../core/text.js";
import { busy, hasLiveOwner } from "../engine/ownership.js";
import { getWork, type RunRow } from "../ledger/runs.js";
import { getDocument } from "../ledger/store.js";
import type { RunOptions } from "../phases/execution.js";
import type { Effects } from "../phases/progress.js";
import { joined } from "../phases/prompt.js";
import type { Repository } from "../workspace/repository.js";
import type { Snapshot } from "../workspace/trees.js";
import { optionsOf } from "./execute.js";
import type { Factory } from "./factory.js";
import { progressOf } from "./progress-of.js";
import { identityIn, repositoryOf } from "./repositories.js";
import { configOf, type Order, plan, type Plan, type Source, submit } from "./submit.js";

export interface Revision {
  message: string;
  /** The person's own version of the files. `commit` is the last that they committed of it. */
  from?: Snapshot;
  workflow?: string;
  allow?: string[];
  /** Who asks for it. By default, the checkout's git identity. */
  actor?: string;
  /** Leaves the new run for a server. */
  queued?: boolean;
}

const refusal = (message: string, next: string) => new JidokaError("cannot_revise", { message, next });

function refuseIfUnfit(old: RunRow, message: string): void {
  const { judgeOnly, rehearse } = optionsOf(old);
  if (hasLiveOwner(old)) throw busy(old);
  if (judgeOnly || rehearse) {
    const was = rehearse ? "was a rehearsal" : "only checked a commit";
    throw refusal(`Run ${old.id} ${was}, so there is no work to go on from.`, "Start one with: jidoka run");
  }
  if (!message.trim()) throw refusal("The message is empty.", `Say what to change: jidoka revise ${old.id} "…"`);
}

/** What a person's edits change about the start, and the words that tell the agents of them. */
async function takeEdits(repository: Repository, old: RunRow, head: Snapshot, from: Snapshot) {
  if (!(await repository.isAncestor(old.base, from.commit))) {
    const message = `${from.commit.slice(0, 12)} does not descend from the run's base, ${old.base.slice(0, 12)}.`;
    throw refusal(message, `Make your edits in the folder from: jidoka open ${old.id}`);
  }
  const theirs = await repository.resolve(from.commit);
  const ref = `refs/jidoka/runs/${old.id}/edits-${from.tree.slice(0, 12)}`;
  // As a candidate, since judges can read its message.
  const edited = await repository.save(ref, from.tree, head);
  const onAccepted = old.status === "accepted" && old.branch && (await repository.isAncestor(head.commit, from.commit));
  const paths = clip((await repository.changes(head, edited)).map(({ path }) => path).join(", "), 4000);
  return {
    // Commits made on top of an accepted change stay the person's own.
    effects: { head: edited, ...(onAccepted && { committed: theirs }) } satisfies Effects,
    words: paths && `They edited these files themselves: ${paths}. Keep their edits; if that is all, answer success.`,
  };
}

/** Records a new run of the same work that starts where the old one got to, and closes the old one if it is parked. */
export async function submitRevision(
  factory: Factory,
  old: RunRow,
  { message, from, workflow, allow = [], queued, actor: named }: Revision,
): Promise<{ run: RunRow; plan: Plan }> {
  refuseIfUnfit(old, message);
  const { ledger } = factory;
  const asked = optionsOf(old);
  const repository = await repositoryOf(factory, old);
  const progress = await progressOf(factory, repository, old);
  const base = progress.base ?? asked.base;
  const before =
    repository.standIn && (await (await import("./fleet/again.js")).asBefore(factory, repository, old, base));
  const [loaded, actor, work] = await Promise.all([
    before?.loaded ?? configOf(factory, repository),
    named ?? identityIn(factory, repository),
    getWork(ledger, old.work),
  ]);
  const edits = from && (await takeEdits(repository, old, progress.head, from));
  const { delivery } = progress;
  const start: Effects = {
    ...progress,
    // No verdict or approval carries over: the gates run again.
    inherited: undefined,
    inspection: undefined,
    review: undefined,
    approvals: {},
    waivers: {},
    accepted: undefined,
    checksAsked: {},
    // An agent answers for what it changes from now on.
    ownFiles: {},
    // An open pull request stays the work's own.
    delivery: delivery?.merged ? undefined : delivery && { ...delivery, green: undefined, approved: undefined },
    ...(old.branch !== null && { summary: undefined, commitMessage: undefined }),
    ...edits?.effects,
  };
  const building = start.head?.tree !== base.tree && loaded.config.checks.length > 0;
  const name = workflow ?? (building ? "change" : old.workflow);
  const stored = before?.stored?.name === name ? before.stored : undefined;
  const planned = await plan(factory, repository, { workflow: stored ?? name, loaded, queued });
  const options: RunOptions = {
    ...asked,
    base,
    actor,
    start,
    allow: [...asked.allow, ...allow],
    branch: old.branch ?? asked.branch,
    revision: joined(message.trim(), edits?.words, asked.revision && `Before that: ${asked.revision}`),
  };
  const about = { work: work.id, title: old.title, source: JSON.parse(work.source) as Source, queued };
  const order: Order = {
    ...about,
    task: await getDocument(ledger, old.task),
    options,
    replaces: { run: old, verb: "revised" },
  };
  return { run: await submit(factory, planned, order), plan: planned };
}
