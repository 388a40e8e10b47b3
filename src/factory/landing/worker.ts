import { JidokaError } from "../../core/errors.js";
import type { Result } from "../../core/result.js";
import { plural } from "../../core/text.js";
import { missingFrom } from "../../delivery/combine.js";
import { assemble } from "../../delivery/queue/assemble.js";
import { afterCheck, nextBatch } from "../../delivery/queue/bisect.js";
import { type Entries, type Entry, isOpen } from "../../delivery/queue/entries.js";
import type { Target } from "../../delivery/queue/target.js";
import { RECEIPT_REFS } from "../../gates/receipt/receipt.js";
import type { Repository } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/trees.js";
import type { Change } from "./changes.js";
import type { Batch, Trials } from "./trials.js";

const MOST_MOVES = 10;

export interface WorkerParts {
  repository: Repository;
  target: Target;
  entries: Entries;
  trials: Trials;
  changeOf(run: string): Promise<Change>;
  /** Gets commits that other machines have put in line. */
  bring(commits: string[]): Promise<void>;
  say(text: string): void;
}

/**
 * Works one queue, a batch at a time. What it remembers only saves checks: every step starts from the ledger and the
 * branch, so that another process can go on from anywhere.
 */
export class Worker {
  #suspects: string[] = [];
  readonly #conflicting: string[] = [];
  /** How many checks in a row the branch has outrun. */
  #moves = 0;

  constructor(private readonly parts: WorkerParts) {}

  /** The entries still in line. Any that the branch holds has landed, whoever died before writing that down. */
  async #inLine(tip: Snapshot): Promise<Entry[]> {
    const { repository, entries, target } = this.parts;
    const all = (await entries.unlanded()).map((entry) => ({ ...entry, commit: entry.revision, title: "" }));
    // A commit that is not here would pass for landed.
    await this.parts.bring(all.map(({ commit }) => commit));
    const missing = await missingFrom(repository, tip, all);
    const there = all.filter((entry) => !missing.includes(entry));
    await entries.move(there, { state: "landed", landed_as: tip.commit, reason: `${target.name} has it.` });
    return missing.filter(isOpen);
  }

  async #land(members: Entry[], { base, parts }: Batch, checked: Snapshot, by?: Result): Promise<void> {
    const { repository, target, entries, say } = this.parts;
    const commits = new Set([checked, ...parts].map(({ commit }) => commit));
    const receipts = [...commits].map((commit) => `${RECEIPT_REFS}/${commit}`);
    if (await target.advance(base, checked, receipts)) {
      this.#moves = 0;
      say(`${target.name} is at ${checked.commit.slice(0, 12)}, with ${plural(members.length, "more change")}.`);
      await entries.move(members, { state: "landed", landed_as: checked.commit, trial: by?.run ?? null });
      // Nobody asked for the trial's branch, and the target now has its commit.
      if (by?.branch && (await repository.find(`refs/heads/${by.branch}`))?.commit === checked.commit)
        await repository.git.maybe(["branch", "--delete", "--force", by.branch]);
      // A change that was held may have come along inside its revision.
      return void (await this.#inLine(checked));
    }
    return this.#outrun(members);
  }

  async #outrun(members: Entry[]): Promise<void> {
    const { target, entries, say } = this.parts;
    say(`${target.name} has moved meanwhile, so the checks run again.`);
    await entries.move(members, { state: "waiting" });
    if (++this.#moves < MOST_MOVES) return;
    const message = `${target.name} moved during each of ${MOST_MOVES} checks in a row.`;
    throw new JidokaError("target_busy", { message, next: "Land again when it is quieter." });
  }

  async #gate(members: Entry[], batch: Batch): Promise<Result | undefined> {
    const { trials, entries, say, target } = this.parts;
    const plan = await trials.planOn(batch.base);
    if (trials.isProved(batch, plan)) return undefined;
    return trials.run(batch, plan, async ({ id }) => {
      const doing = batch.conflict ? "A builder resolves the conflicts of" : "Checking";
      say(
        `${doing} ${plural(members.length, "change")} on ${target.name} at ${batch.base.commit.slice(0, 12)}: run ${id}`,
      );
      const stale = (await entries.unlanded()).filter((entry) => isOpen(entry) && entry.trial && entry.trial !== id);
      for (const trial of new Set(stale.flatMap((entry) => entry.trial ?? []))) await trials.abandon(trial);
      await entries.move(stale, { state: "waiting", trial: null });
      await entries.move(members, { state: "checking", trial: id });
    });
  }

  async #try(members: Entry[], batch: Batch): Promise<void> {
    const { repository, entries, target } = this.parts;
    const result = await this.#gate(members, batch);
    if (!result) return this.#land(members, batch, batch.committed);
    const { status, error, branch, commit } = result;
    // Only a conflict calls agents, so only there may one change wait for them while the rest go on.
    if (!batch.conflict && (error ?? status === "interrupted"))
      throw new JidokaError(error?.code ?? "interrupted", { message: error?.message ?? result.reason });
    const green = status === "accepted" && branch !== null && commit !== null;
    const runs = members.map(({ run }) => run);
    const { suspects, blamed } = afterCheck(this.#suspects, runs, green);
    // A base that is red by itself, or a person's cancel, is no fault of one change: a search would find nothing.
    const searching = status === "rejected" && blamed === undefined;
    this.#suspects = green || searching ? suspects : [];
    if (green) return this.#land(members, batch, await repository.resolve(commit), result);
    if (searching) return entries.move(members, { state: "waiting" });
    // What has come since may be the repair. A builder's failure is not paid for twice unasked.
    const outdated = !batch.conflict && status !== "cancelled" && (await target.tip()).commit !== batch.base.commit;
    if (outdated) return this.#outrun(members);
    const why = status === "accepted" ? "The builder's resolution left nothing of it." : result.reason;
    await entries.move(members, {
      state: "held",
      trial: result.run,
      reason: `On ${target.name} at ${batch.base.commit.slice(0, 12)}: ${why}`,
    });
  }

  /** Undefined if one of them cannot be read any more. That one is held, so that it does not stop the rest. */
  async #changesOf(members: Entry[]): Promise<Change[] | undefined> {
    const changes: Change[] = [];
    for (const entry of members) {
      try {
        changes.push(await this.parts.changeOf(entry.run));
      } catch (error) {
        if (!(error instanceof JidokaError)) throw error;
        return void (await this.parts.entries.move([entry], { state: "held", reason: error.message }));
      }
    }
    return changes;
  }

  /** Lands a batch, holds a change, or learns something that narrows the next batch. */
  async step(): Promise<void> {
    const { repository, target, entries } = this.parts;
    const tip = await target.tip();
    const line = await this.#inLine(tip);
    const waiting = line.map(({ run }) => run);
    const chosen = nextBatch({ waiting, suspects: this.#suspects, conflicting: this.#conflicting });
    const members = line.filter(({ run }) => chosen.includes(run));
    const changes = await this.#changesOf(members);
    if (!changes || !members[0]) return;

    const merge = await assemble(repository, tip, changes);
    const clashing = merge.conflict && merge.parts.at(-1)?.run;
    if (clashing && !this.#conflicting.includes(clashing)) return void this.#conflicting.push(clashing);
    const merged = merge.conflict?.head ?? merge.committed;
    if (merged.tree === tip.tree && !merge.conflict)
      return entries.move(members, { state: "landed", landed_as: tip.commit, reason: `${target.name} has its edits.` });
    await target.admit(tip, merged);
    const queuedAt = Math.max(...members.map(({ queued_at }) => queued_at));
    await this.#try(members, { ...merge, target: target.name, actor: members[0].actor, queuedAt });
  }
}
