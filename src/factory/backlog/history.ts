import { relative } from "node:path";
import { digest } from "../../core/hash.js";
import { statusOf } from "../../engine/ownership.js";
import type { Issue } from "../../intake/backlog/issue.js";
import type { Mark, Past } from "../../intake/backlog/standing.js";
import { CODE, type RunRow } from "../../ledger/runs.js";
import { getFact, setFact } from "../../ledger/store.js";
import type { Ledger } from "../../ledger/tables.js";
import type { RunOptions } from "../../phases/execution.js";
import { isInside } from "../../system/files.js";
import type { Repository } from "../../workspace/repository.js";

/** The source of a work that is an issue. */
export type IssueSource = { kind: "backlog"; folder: string; issue: string; number: number; asked: string };

export type Latest = RunRow & { asked: string };

/** It can go on as it is: it was cut short, waits only for time, or was stopped by something other than its work. */
export const canGoOn = (run: RunRow): boolean =>
  ["queued", "running", "interrupted"].includes(run.status) ||
  (["waiting", "blocked"].includes(run.status) && (run.wake_at ?? run.error ?? run.stopped_by) !== null);

/**
 * Whether a run says which change stands for its issue: an accepted one is that change, and one that a backlog starts
 * sets the last aside. A person's retry or revision leaves it standing until it is accepted itself.
 */
export function decidesChange({ status, options }: Pick<RunRow, "status" | "options">): boolean {
  const { issue, revision } = JSON.parse(options) as RunOptions;
  return status === "accepted" || (issue !== undefined && revision === undefined);
}

/** What the ledger holds about one backlog in one repository. */
export class BacklogHistory {
  /** Each issue's latest run. */
  readonly latest = new Map<number, Latest>();
  /** The run whose change stands for each issue that has one. */
  readonly accepted = new Map<number, RunRow>();
  marks: Record<number, Mark | undefined> = {};
  readonly key: string;
  /** Runs that this process has taken to a stop, as they were then. They are not taken up again until they change. */
  readonly #driven = new Map<string, string>();
  #readUpTo = 0;
  #savedMarks: string | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly repository: Repository,
    private readonly folder: string,
  ) {
    this.key = `backlog ${digest([repository.id, folder])}`;
  }

  keyOf = ({ number }: Issue): string => `${this.key} ${number}`;

  sourceOf = ({ id, number, asked }: Issue): IssueSource => ({
    kind: "backlog",
    folder: this.folder,
    issue: id,
    number,
    asked,
  });

  async refresh(): Promise<void> {
    if (this.#savedMarks === undefined) {
      this.marks = (await getFact<Record<number, Mark | undefined>>(this.ledger, this.key)) ?? {};
      this.#savedMarks = JSON.stringify(this.marks);
    }
    const rows = await this.ledger
      .selectFrom("runs")
      .innerJoin("works", "works.id", "runs.work")
      .selectAll("runs")
      .select("works.source")
      .where("runs.repository", "=", this.repository.id)
      .where("works.intake_key", "like", `${this.key} %`)
      // An accepted run never changes again.
      .where("runs.seq", ">", this.#readUpTo)
      .orderBy("runs.seq")
      .execute();
    for (const { source, ...run } of rows) {
      const { number, asked } = JSON.parse(source) as IssueSource;
      this.latest.set(number, { ...run, asked });
      if (run.status === "accepted") this.accepted.set(number, run);
      else if (decidesChange(run)) this.accepted.delete(number);
    }
    const open = rows.find(({ status }) => status !== "accepted");
    this.#readUpTo = open ? open.seq - 1 : (rows.at(-1)?.seq ?? this.#readUpTo);
  }

  noteDriven(run: RunRow): void {
    this.#driven.set(run.id, `${run.epoch} ${run.wake_at}`);
  }

  async saveMarks(): Promise<void> {
    const marks = JSON.stringify(this.marks);
    if (marks !== this.#savedMarks) await setFact(this.ledger, this.key, this.marks);
    this.#savedMarks = marks;
  }

  async #outranksReady(issue: Issue, run: Latest): Promise<boolean> {
    const { repository, ledger } = this;
    if (run.status === "cancelled" && run.cancelled_by !== CODE && !this.marks[issue.number]) {
      // A run without a phase lost its process before the file could say in_progress.
      return !(await ledger.selectFrom("phases").select("key").where("run", "=", run.id).executeTakeFirst());
    }
    if (run.status !== "accepted" || !isInside(repository.root, issue.file)) return false;
    // `git stash` or a switch of branch puts the committed STATUS back. Deleting the branch asks for a new build.
    const unchanged = ["diff", "--quiet", "HEAD", "--", `:(literal)${relative(repository.root, issue.file)}`];
    const tracked = ["ls-files", "--error-unmatch", "--", unchanged[4] ?? ""];
    const restored = await Promise.all([unchanged, tracked].map((args) => repository.git.maybe(args)));
    if (restored.includes(undefined) || !run.branch) return false;
    return Boolean(await repository.find(`refs/heads/${run.branch}`)) || repository.isAncestor(run.head ?? "", "HEAD");
  }

  /** `justEnded` are issues whose files have not yet been told how their runs ended. */
  async pasts(issues: Issue[], justEnded: ReadonlySet<number> = new Set()): Promise<Map<number, Past>> {
    const pasts = new Map<number, Past>();
    for (const issue of issues) {
      const run = this.latest.get(issue.number);
      if (!run) continue;
      pasts.set(issue.number, {
        run: run.id,
        status: statusOf(run),
        reason: run.reason,
        asked: run.asked,
        amends: this.accepted.has(issue.number),
        paused: canGoOn(run) && run.status !== "blocked",
        resumable: canGoOn(run) && this.#driven.get(run.id) !== `${run.epoch} ${run.wake_at}`,
        outranksReady:
          issue.status === "ready" && (justEnded.has(issue.number) || (await this.#outranksReady(issue, run))),
      });
    }
    return pasts;
  }
}
