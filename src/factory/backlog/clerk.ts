import type { IssueFolder } from "../../intake/backlog/folder.js";
import type { Issue, Status } from "../../intake/backlog/issue.js";
import type { Planned } from "../../intake/backlog/plan.js";
import { CODE } from "../../ledger/runs.js";
import { cancel } from "../continue.js";
import type { Factory } from "../factory.js";
import { writeAttempts } from "./attempts.js";
import type { BacklogHistory } from "./history.js";
import type { NightRecord } from "./record.js";

/** Keeps the issue files and the ledger in step. Each act can be repeated after a crash. */
export class Clerk {
  /** Each issue's STATUS as it was last read or written. */
  readonly #seen = new Map<number, Status>();

  constructor(
    private readonly factory: Factory,
    private readonly folder: IssueFolder,
    private readonly history: BacklogHistory,
    private readonly record: NightRecord,
  ) {}

  /** A person who blocks an issue during the night means it, even if its blockers then finish. */
  async noteEdits(issues: Issue[]): Promise<void> {
    const { marks } = this.history;
    for (const { number, status } of issues) {
      const before = this.#seen.get(number) ?? status;
      if (status === "blocked" && before !== "blocked") marks[number] = "held";
      if (status !== "blocked" && marks[number] === "held") marks[number] = undefined;
      this.#seen.set(number, status);
    }
    await this.history.saveMarks();
  }

  async setStatus(issue: Issue, status: Status): Promise<Issue> {
    if (issue.status === status) return issue;
    const { history } = this;
    if (status === "blocked") history.marks[issue.number] = "stopped";
    await history.saveMarks();
    if (!this.folder.setStatus(issue, status)) return issue;
    this.#seen.set(issue.number, status);
    this.record.log("status", { issue: issue.id, from: issue.status, to: status });
    if (status !== "blocked") history.marks[issue.number] = undefined;
    await history.saveMarks();
    return { ...issue, status };
  }

  /** Does what the plan says of one issue, and gives the issue as it then is. */
  async settle({ issue, write = issue.status, cancel: unwanted }: Planned): Promise<Issue> {
    const run = this.history.latest.get(issue.number);
    if (run && write !== issue.status && (write === "done" || write === "blocked"))
      await writeAttempts(this.factory, run);
    const settled = await this.setStatus(issue, write);
    if (run && unwanted) {
      this.record.log("withdrawn", { issue: issue.id, run: run.id, status: issue.status });
      await cancel(this.factory, run.id, CODE);
    }
    return settled;
  }
}
