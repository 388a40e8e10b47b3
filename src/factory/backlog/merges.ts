import { digest } from "../../core/hash.js";
import type { Result } from "../../core/result.js";
import { clip, fenced } from "../../core/text.js";
import type { Merge, Part } from "../../delivery/combine.js";
import { decisionsOn, recordDecision } from "../../ledger/decisions.js";
import { latestWithKey, type RunRow } from "../../ledger/runs.js";
import type { Ledger } from "../../ledger/tables.js";
import type { RunOptions } from "../../phases/execution.js";
import type { Snapshot } from "../../workspace/trees.js";
import type { Factory } from "../factory.js";
import { type Order, type Plan, submit } from "../submit.js";
import type { Crew } from "./crew.js";

const TASKS_SHOWN = 8;

export type Asked = Pick<RunOptions, "actor" | "allow" | "protect">;

export interface Change extends Part {
  work: string;
  task: string;
  commands: string[];
}

/** A merge whose run stopped without being accepted. */
export class MergeStopped extends Error {
  constructor(readonly result: Result) {
    super(`run ${result.run}, which merges them, is ${result.status}: ${result.reason}`);
  }
}

function taskOf({ parts, conflict }: Merge<Change>): string {
  const problem = conflict
    ? `They conflict, and the files hold git's conflict markers:\n\n${fenced(clip(conflict.messages, 8000))}`
    : "They are merged, and must pass the checks together.";
  return [
    `Join changes that were each accepted alone, so that all of them keep working. Change nothing else. ${problem}`,
    ...parts.map(({ title, task }, index) =>
      index < parts.length - TASKS_SHOWN ? `- ${title}` : fenced(clip(task, 6000)),
    ),
  ].join("\n\n");
}

function orderOf(merge: Merge<Change>, asked: Asked): Order & { key: string } {
  const { base, parts, committed, conflict } = merge;
  const commits = parts.map(({ commit }) => commit);
  const merging = conflict && { merging: commits.slice(-1) };
  return {
    task: taskOf(merge),
    title: `Merge ${parts.at(-1)?.title}`,
    source: { kind: "merge", runs: parts.map(({ run }) => run) },
    key: `merge ${digest([base.commit, commits])}`,
    options: {
      ...asked,
      base,
      commands: parts.flatMap(({ commands }) => commands),
      start: { committed, head: conflict?.head ?? committed, ...merging },
    },
  };
}

/** What a person waived in a change is not put to them again when it is merged. */
async function carryWaivers(ledger: Ledger, run: RunRow, parts: Change[]): Promise<void> {
  const waivers = (work: string) =>
    decisionsOn(ledger, { ...run, work })
      .where("kind", "=", "waiver")
      .execute();
  const carried = new Set((await waivers(run.work)).map(({ subject }) => subject));
  for (const { work } of parts) {
    for (const waiver of await waivers(work)) {
      const copy = { ...waiver, id: undefined, work: run.work, run: null };
      if (!carried.has(waiver.subject)) await recordDecision(ledger, copy);
    }
  }
}

/** Takes merges through the gates, each once however often it is asked for. */
export class Merges {
  readonly #results = new Map<string, Promise<Result>>();

  constructor(
    private readonly factory: Factory,
    private readonly plan: Plan,
    private readonly crew: Crew,
    private readonly asked: Asked,
  ) {}

  async #carryOut(merge: Merge<Change>, order: Order & { key: string }): Promise<Result> {
    const { factory, plan, crew } = this;
    const { ledger } = factory;
    const earlier = await latestWithKey(ledger, order.key);
    const workflow = { name: merge.conflict ? "resolve" : "combine", checks: false };
    const run = earlier ?? (await submit(factory, { ...plan, workflow }, order));
    await carryWaivers(ledger, run, merge.parts);
    return earlier ? crew.adopt(run.id, "merge") : crew.drive(run, "merge", plan.equipment);
  }

  /** Throws `MergeStopped`. */
  readonly gate = async (merge: Merge<Change>): Promise<Snapshot> => {
    const order = orderOf(merge, this.asked);
    const pending = this.#results.get(order.key) ?? this.#carryOut(merge, order);
    this.#results.set(order.key, pending);
    const result = await pending;
    if (result.status !== "accepted") throw new MergeStopped(result);
    return result.branch && result.commit ? this.plan.repository.resolve(result.commit) : merge.base;
  };
}
