import {
  chmodSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf, JidokaError, messageOf } from "../../core/errors.js";
import { problemsAmong } from "./graph.js";
import { describeProblem, type Issue, parseIssue, type Problem, type Status } from "./issue.js";
import { withStatus } from "./status.js";

const ISSUE_FILE = /^issue-(\d+).*\.md$/i;
const SIZE_LIMIT = 1 << 20;
const PROBLEMS_SHOWN = 30;

export const ISSUE_GLOB = "[Ii][Ss][Ss][Uu][Ee]-*.[Mm][Dd]";

export interface Backlog {
  /** In numeric order. */
  issues: Issue[];
  problems: Problem[];
}

export function malformed(problems: Problem[]): JidokaError {
  const rest = problems.length > PROBLEMS_SHOWN ? [`… and ${problems.length - PROBLEMS_SHOWN} more`] : [];
  const message = [...problems.slice(0, PROBLEMS_SHOWN).map(describeProblem), ...rest].join("\n");
  return new JidokaError("malformed_input", { message, next: "Correct that, and run the backlog again." });
}

const decoder = new TextDecoder();
const parseBytes = (file: string, bytes: Buffer) => parseIssue(file, decoder.decode(bytes));

/** A folder of issue files, which a person may edit at any time. */
export class IssueFolder {
  readonly path: string;
  readonly #known = new Map<string, { stamp: string } & ReturnType<typeof parseIssue>>();

  constructor(path: string) {
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
      const next = "Name a folder of ISSUE-*.md files, or draft some with --from SPEC.";
      throw new JidokaError("malformed_input", { message: `There is no folder ${path}.`, next });
    }
    this.path = realpathSync(path);
  }

  #readFile(file: string): ReturnType<typeof parseIssue> {
    try {
      const stats = statSync(file);
      const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
      const known = this.#known.get(file);
      if (known?.stamp === stamp) return known;
      if (!stats.isFile() || stats.size > SIZE_LIMIT) throw new Error("it is not a file of at most 1 MB");
      const read = { stamp, ...parseBytes(file, readFileSync(file)) };
      this.#known.set(file, read);
      return read;
    } catch (error) {
      return { problems: [{ file, line: 1, message: `Cannot read it: ${messageOf(error)}.` }] };
    }
  }

  /** The issues as they are now. Only files that have changed are parsed again. */
  read(): Backlog {
    const backlog: Backlog = { issues: [], problems: [] };
    const unread = new Set<number>();
    for (const name of readdirSync(this.path).sort()) {
      const digits = ISSUE_FILE.exec(name)?.[1];
      if (!digits) continue;
      const { issue, problems } = this.#readFile(`${this.path}/${name}`);
      if (issue) backlog.issues.push(issue);
      else unread.add(Number(digits));
      backlog.problems.push(...problems);
    }
    backlog.issues.sort((a, b) => a.number - b.number);
    return { ...backlog, problems: backlog.problems.concat(problemsAmong(backlog.issues, unread)) };
  }

  /** The same, before anything has started: a problem is thrown. */
  readSound(): Backlog {
    const backlog = this.read();
    if (backlog.problems.length > 0) throw malformed(backlog.problems);
    return backlog;
  }

  /** Rewrites STATUS in one step, unless a person has changed it since `issue` was read. Says whether it did. */
  setStatus(issue: Issue, status: Status): boolean {
    try {
      const file = realpathSync(issue.file);
      // One name for each file, so that what a killed process left is taken up by the next write.
      const draft = join(dirname(file), `.${basename(file)}.jidoka`);
      for (;;) {
        const bytes = readFileSync(file);
        const now = parseBytes(issue.file, bytes).issue;
        if (now?.status !== issue.status || now.number !== issue.number || now.asked !== issue.asked) return false;
        try {
          rmSync(draft, { force: true });
          writeFileSync(draft, withStatus(bytes, status), { flush: true, flag: "wx" });
          chmodSync(draft, statSync(file).mode);
          // Flushing takes long enough for an editor to save meanwhile.
          if (!readFileSync(file).equals(bytes)) continue;
          renameSync(draft, file);
          this.#known.delete(issue.file);
          return true;
        } finally {
          rmSync(draft, { force: true });
        }
      }
    } catch (error) {
      if (codeOf(error) === "ENOENT") return false;
      throw error;
    }
  }
}
