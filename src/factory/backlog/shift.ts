import { JidokaError } from "../../core/errors.js";
import type { Finding } from "../../core/findings.js";
import { summarise } from "../../core/report.js";
import { combine, type Merge, missingFrom } from "../../delivery/combine.js";
import { type Commands, commandsIn } from "../../intake/backlog/commands.js";
import type { Issue } from "../../intake/backlog/issue.js";
import { unconfined } from "../../phases/adapters.js";
import type { RunRow } from "../../ledger/runs.js";
import { findProgram } from "../../system/files.js";
import type { Repository } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/trees.js";
import type { Factory } from "../factory.js";
import { bringCommits } from "../repositories.js";
import { configOf, plan, type Plan, submit } from "../submit.js";
import { findWorkflow } from "../workflows.js";
import { failuresOn } from "./base.js";
import type { Crew } from "./crew.js";
import type { BacklogHistory } from "./history.js";
import { type Asked, type Change, Merges } from "./merges.js";
import { issueFilesIn, withRetries } from "./orders.js";
import type { NightOptions } from "./settings.js";

export class BaseRed extends Error {
  constructor(
    message: string,
    readonly findings: Finding[] = [],
  ) {
    super(message);
  }
}

export interface ShiftParts {
  factory: Factory;
  repository: Repository;
  history: BacklogHistory;
  crew: Crew;
  options: NightOptions;
  /** The issue folder, and the folder of this night's record. */
  folders: { issues: string; night: string };
}

/** What all the runs of a night share. It is worked out once, and only if there is something to do. */
export class Shift {
  readonly merges: Merges;

  private constructor(
    private readonly parts: ShiftParts,
    readonly plan: Plan,
    readonly base: Snapshot,
    private readonly asked: Asked,
  ) {
    this.merges = new Merges(parts.factory, plan, parts.crew, asked);
  }

  /** Throws `BaseRed` before any agent is paid. */
  static async open(parts: ShiftParts): Promise<Shift> {
    const { factory, repository, options, folders } = parts;
    const protect = issueFilesIn(repository.root, folders.issues);
    const [base, actor, { config, chosen }, dirty] = await Promise.all([
      repository.resolve(options.base ?? "HEAD"),
      repository.identity(),
      configOf(factory, repository),
      repository.hasUncommittedWork(protect),
    ]);
    const loaded = { chosen, config: withRetries(config, options.maxRetries) };
    // An issue's own commands may be all the checks that there are.
    const site = { stateFolder: factory.stateFolder, root: repository.root, config };
    const workflow = { ...(await findWorkflow("change", site)), checks: false };
    const agentless = Boolean(options.adapters?.implementer && options.adapters.reviewer);
    const shift = new Shift(parts, await plan(factory, repository, { workflow, loaded, agentless }), base, {
      actor,
      allow: [],
      protect,
    });
    for (const note of shift.plan.notes) options.say(note);
    if (dirty) options.say("your uncommitted work is not in the base, and is left as it is");
    const loose = unconfined(options.adapters).join(", ");
    if (loose) options.say(`outside the sandbox, with your environment: ${loose}; --sandbox-adapters confines them`);
    if (options.adapters?.checker && options.adapters.sandboxed === undefined && !options.adapters.implementer)
      options.say("the checker runs a builder's code, so it is in the sandbox; --no-sandbox-adapters lets it out");

    const failures = await shift.#failuresOn(base).catch((error: unknown) => {
      const cannotRun = error instanceof JidokaError && ["check_cannot_start", "setup_failed"].includes(error.code);
      throw cannotRun ? new BaseRed([error.message, error.next].join("\n")) : error;
    });
    if (failures.length === 0) return shift;
    const fix = 'Mend that and commit, or accept it as known: jidoka waive --baseline --reason "…"';
    throw new BaseRed(`The base (${base.commit.slice(0, 8)}) is red: ${summarise(failures)}\n${fix}`, failures);
  }

  #failuresOn(commit: Snapshot): Promise<Finding[]> {
    const { factory, folders, options } = this.parts;
    return failuresOn(factory, this.plan, commit, { folder: folders.night, signal: options.signal });
  }

  /** A checker is given the issue, and runs its commands itself. */
  #commandsOf(issue: Issue): Commands {
    const { options, factory } = this.parts;
    if (options.adapters?.checker) return { commands: [], prose: [] };
    return commandsIn(issue.commands, (name) => findProgram(name, factory.env) !== undefined);
  }

  /** The accepted changes of these issues that the base lacks. For an issue that has none, its blockers' count. */
  async changesOf(numbers: number[], issues: ReadonlyMap<number, Issue>, base = this.base): Promise<Change[]> {
    const { history, repository } = this.parts;
    const changes = new Map<number, Change>();
    const pending = new Set(numbers);
    for (const number of pending) {
      const [issue, run] = [issues.get(number), history.accepted.get(number)];
      if (issue && run?.branch && run.head) {
        const { commands } = this.#commandsOf(issue);
        changes.set(number, {
          commit: run.head,
          title: run.title,
          run: run.id,
          work: run.work,
          task: issue.task,
          commands,
        });
      } else for (const blocker of issue?.blockers ?? []) pending.add(blocker.number);
    }
    const ordered = [...changes].sort(([a], [b]) => a - b).map(([, change]) => change);
    await bringCommits(
      this.parts.factory,
      repository,
      ordered.map(({ commit }) => commit),
    );
    return missingFrom(repository, base, ordered);
  }

  /** The base with the work of an issue's blockers. Throws `MergeStopped`. */
  async baseFor(issue: Issue, issues: ReadonlyMap<number, Issue>): Promise<Snapshot> {
    const changes = await this.changesOf(
      issue.blockers.map(({ number }) => number),
      issues,
    );
    // A clean merge that is green needs no run of its own: the issue's proof would check its base anyway.
    const isGreen = ({ committed }: Merge<Change>) =>
      this.#failuresOn(committed).then(
        (failures) => failures.length === 0,
        () => false,
      );
    return combine(this.parts.repository, this.base, changes, async (merge) =>
      !merge.conflict && (await isGreen(merge)) ? merge.committed : this.merges.gate(merge),
    );
  }

  submit(issue: Issue, base: Snapshot): Promise<RunRow> {
    const { factory, history, options, folders } = this.parts;
    const { adapters } = options;
    const { commands, prose } = this.#commandsOf(issue);
    if (this.plan.config.checks.length + commands.length === 0 && !adapters?.checker) {
      const message = "Neither the repository nor the issue's COMMANDS has a check, so nothing could be proved.";
      throw new JidokaError("no_checks", { message, next: "Name one under checks in .jidoka/config.yaml." });
    }
    for (const text of prose) options.say(`${issue.id}: no command was found in "${text}", so it is not run`);
    const place = { folder: folders.issues, number: issue.number };
    const baseRef = base === this.base ? (options.base ?? "HEAD") : undefined;
    return submit(factory, this.plan, {
      task: issue.task,
      title: `${issue.id}: ${issue.title}`,
      source: history.sourceOf(issue),
      key: history.keyOf(issue),
      options: { ...this.asked, base, baseRef, adapters, commands, start: { inherited: [] }, issue: place },
    });
  }
}
