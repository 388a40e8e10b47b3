import type { Config } from "../../config/config.js";
import { CONFIG_FILE } from "../../config/folders.js";
import { digest } from "../../core/hash.js";
import { type Result, UNFINISHED } from "../../core/result.js";
import { clip, fenced, plural } from "../../core/text.js";
import type { Waiver } from "../../core/waivers.js";
import type { Merge } from "../../delivery/combine.js";
import { claim, hasLiveOwner } from "../../engine/ownership.js";
import { CODE, getRun, latestWithKey, type RunRow } from "../../ledger/runs.js";
import { getDocument } from "../../ledger/store.js";
import type { Effects } from "../../phases/progress.js";
import type { Repository } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/trees.js";
import type { Crew } from "../backlog/crew.js";
import { cancel } from "../continue.js";
import { definitionOf, optionsOf } from "../execute.js";
import type { Factory } from "../factory.js";
import { GATES_ON_TARGET } from "../judging-workflows.js";
import { resultOf } from "../results.js";
import { configOf, type Order, plan, type Plan, submit } from "../submit.js";
import type { Change } from "./changes.js";

const KEY = "land";

/** A batch on the tip of a branch, to be taken through the gates. */
export interface Batch extends Merge<Change> {
  target: string;
  actor: string;
  /** When its latest change joined the queue. A failure from before then is not held against it. */
  queuedAt: number;
}

/** Whether a change's own run had all of these checks. */
function metChecks({ receipt }: Change, { checks }: Config): boolean {
  const met = receipt.verified.checks;
  return (
    met.length > 0 && checks.every(({ name, run }) => met.some((each) => each.name === name && each.command === run))
  );
}

/** Takes batches through the gates as runs of their own, which is what makes them resumable and gives them receipts. */
export class Trials {
  constructor(
    private readonly factory: Factory,
    private readonly repository: Repository,
    private readonly crew: Crew,
  ) {}

  /** The branch's own config judges, so that a change cannot choose its judge. Without one, the checkout's does. */
  async planOn(tip: Snapshot): Promise<Plan> {
    const { factory, repository } = this;
    const own = (await repository.text(tip, CONFIG_FILE)) !== undefined;
    const loaded = await configOf(factory, repository, own ? (path) => repository.text(tip, path) : undefined);
    return plan(factory, repository, { workflow: GATES_ON_TARGET, agentless: true, loaded });
  }

  /** Whether the batch is one commit that has met these very gates on this very base. */
  isProved({ base, committed, conflict, parts }: Batch, { config }: Plan): boolean {
    const itself = (change: Change) => change.commit === committed.commit && change.receipt.base.commit === base.commit;
    return !conflict && parts.some((change) => itself(change) && metChecks(change, config));
  }

  async #taskOf({ parts, target, conflict }: Batch): Promise<string> {
    const [only] = parts;
    if (!only || parts.length > 1) return [`Land on ${target}:`, ...parts.map(({ title }) => `- ${title}`)].join("\n");
    return [
      `This change was accepted on an older base, and is now merged with ${target}. Make it work there, and keep all that ${target} does working. Change nothing else.`,
      fenced(clip(await getDocument(this.factory.ledger, only.row.task), 12_000)),
      ...(conflict ? ["The files hold git's conflict markers:", fenced(clip(conflict.messages, 8000))] : []),
    ].join("\n\n");
  }

  /** What people waived in these changes, and in earlier tries to land them, on whichever base. */
  async #waiversOf(parts: Change[]): Promise<Waiver[]> {
    const earlier = await this.factory.ledger
      .selectFrom("decisions")
      .innerJoin("works", "works.id", "decisions.work")
      .select("decisions.detail")
      .where("decisions.repository", "=", this.repository.id)
      .where("decisions.kind", "=", "waiver")
      .where("works.intake_key", "like", `${KEY} %`)
      .where((row) => row.or(parts.map(({ run }) => row("works.source", "like", `%"${run}"%`))))
      .execute();
    return [
      ...parts.flatMap(({ receipt }) => receipt.waivers),
      ...earlier.map(({ detail }) => JSON.parse(detail) as Waiver),
    ];
  }

  async #startOf({ base, parts, committed, conflict }: Batch, config: Config): Promise<Effects> {
    const carried = await this.#waiversOf(parts);
    if (conflict) return { carried, committed, head: conflict.head, merging: parts.map(({ commit }) => commit) };
    // A change's own commit has its receipt, which this run's must not replace.
    const own = parts.find(({ commit }) => commit === committed.commit);
    const commit = own
      ? await this.repository.commitAsUser(committed.tree, [base.commit, own.commit], `Merge ${own.title}`)
      : committed.commit;
    const head = { commit, tree: committed.tree };
    const proved = parts.every((change) => metChecks(change, config));
    return { carried, committed: head, head, ...(proved && { joined: { tree: head.tree, changes: parts.length } }) };
  }

  async #submit(batch: Batch, planned: Plan, key: string): Promise<RunRow> {
    const { base, parts, conflict, target, actor } = batch;
    const commands = parts.flatMap(({ row }) => optionsOf(row).commands ?? []);
    const order: Order = {
      task: await this.#taskOf(batch),
      title: `Land ${parts.length === 1 ? parts[0]?.title : plural(parts.length, "change")} on ${target}`,
      source: { kind: "merge", runs: parts.map(({ run }) => run) },
      options: { base, actor, allow: [], commands, start: await this.#startOf(batch, planned.config) },
    };
    const workflow = conflict ? { ...planned.workflow, name: "resolve" } : planned.workflow;
    return submit(this.factory, { ...planned, workflow }, { ...order, key });
  }

  /** Gates a batch. A run that an earlier process began for the same batch is taken up, and not paid for again. */
  async run(batch: Batch, planned: Plan, onStart: (run: RunRow) => Promise<void>): Promise<Result> {
    const { factory, crew } = this;
    const commits = batch.parts.map(({ commit }) => commit);
    const key = `${KEY} ${digest([this.repository.id, batch.target, batch.base.commit, commits, planned.config], 32)}`;
    const earlier = await latestWithKey(factory.ledger, key);
    // A run that was abandoned gave no verdict.
    const holds = ({ status, updated_at, cancelled_by }: RunRow) =>
      status === "accepted" || UNFINISHED.includes(status) || (updated_at >= batch.queuedAt && cancelled_by !== CODE);
    // A person's revision is a change of its own, and lands when they name it.
    const standing = earlier && !optionsOf(earlier).revision && holds(earlier);
    // A person's retry is judged by their checkout's config, which need not be the branch's.
    const resumed = standing && digest((await definitionOf(factory, earlier)).config) === digest(planned.config);
    const run = resumed ? earlier : await this.#submit(batch, planned, key);
    if (factory.fleet && resumed)
      await (await import("../fleet/repositories.js")).bringRun(factory.fleet, this.repository, run);
    if (!UNFINISHED.includes(run.status)) return resultOf(factory, run);
    await onStart(run);
    if (!resumed) return crew.drive(run, run.id, planned.equipment);
    const mine = await claim(factory.ledger, run);
    return mine ? crew.drive(mine, run.id) : crew.adopt(run.id, run.id);
  }

  /** Closes a run that a dead process left, for a batch that will not be tried again. */
  async abandon(id: string): Promise<void> {
    const run = await getRun(this.factory.ledger, id);
    if (UNFINISHED.includes(run.status) && !hasLiveOwner(run)) await cancel(this.factory, id, CODE);
  }
}
