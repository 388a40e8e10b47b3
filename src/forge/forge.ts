import { JidokaError } from "../core/errors.js";

/** Times are the forge's own, in epoch milliseconds. They are only ever compared with each other. */
export interface Issue {
  number: number;
  title: string;
  body: string;
  url: string;
  open: boolean;
  isPull: boolean;
  updatedAt: number;
}

export interface Author {
  login: string;
  bot: boolean;
}

export interface Comment {
  id: number;
  /** The issue or pull request that it is on. */
  thread: number;
  author: Author;
  body: string;
  createdAt: number;
  updatedAt: number;
}

export interface Pull {
  number: number;
  url: string;
  body: string;
  state: "open" | "closed" | "merged";
  draft: boolean;
  fromFork: boolean;
  branch: string;
  target: string;
  head: string;
  /** What its merge put on the target. */
  mergedAs: string | null;
  /** `blocked` is branch protection. `unknown` lasts until the forge has worked it out. */
  mergeability: "clean" | "conflict" | "blocked" | "unknown";
  updatedAt: number;
}

/** A submitted review. */
export interface PullReview {
  id: number;
  author: Author;
  verdict: "approved" | "changes" | "comment" | "dismissed";
  commit: string | null;
  body: string;
  lines: { id: number; body: string; path: string; line?: number }[];
}

/** A check run or a commit status. */
export interface CiCheck {
  name: string;
  state: "pending" | "passed" | "skipped" | "failed";
  /** What it says of itself, and its log where the forge has one. */
  evidence(): Promise<string>;
}

export const DEPLOYMENT_STATES = ["in_progress", "success", "failure"] as const;
export type DeploymentState = (typeof DEPLOYMENT_STATES)[number];

export interface Deployment {
  id: number;
  commit: string;
  /** Set on those that jidoka made, so that it can find them again. */
  mark?: string;
  createdAt: number;
}

export interface PullText {
  title: string;
  body: string;
}

/** One repository on a forge. No method that changes anything is ever retried here: callers look, then act. */
export interface Forge {
  /** `owner/name`. */
  readonly name: string;
  /** Where git reaches it. It holds no credential; `gitEnvironment` does. */
  readonly gitUrl: string;
  /** What to add to the `inherited` environment. */
  gitEnvironment(inherited: NodeJS.ProcessEnv): Promise<NodeJS.ProcessEnv>;
  /** The login that jidoka acts as. */
  self(): Promise<string>;
  defaultBranch(): Promise<string>;
  mayWrite(author: Author): Promise<boolean>;

  /** Undefined if there is none, or it was deleted. */
  issue(number: number): Promise<Issue | undefined>;
  openIssuesLabelled(label: string): Promise<Issue[]>;
  /** The latest time that the label was put on. */
  labelling(number: number, label: string): Promise<{ id: number; author: Author; at: number } | undefined>;
  /** When its title or text last changed; 0 if never. */
  lastEdited(number: number): Promise<number>;
  comments(thread: number): Promise<Comment[]>;
  /** Of every thread, oldest first. */
  commentsSince(time: number): Promise<Comment[]>;
  addComment(thread: number, body: string): Promise<Comment>;
  editComment(comment: Comment, body: string): Promise<Comment>;

  pull(number: number): Promise<Pull>;
  /** The latest pull request from a branch of this repository, in any state. */
  pullFrom(branch: string): Promise<Pull | undefined>;
  openPull(pull: PullText & { branch: string; target: string; draft: boolean }): Promise<Pull>;
  setPullBody(number: number, body: string): Promise<void>;
  reviews(number: number): Promise<PullReview[]>;
  checks(commit: string): Promise<CiCheck[]>;
  /** The checks that the branch's protection asks for. */
  requiredChecks(branch: string): Promise<string[]>;
  mergeQueue(number: number): Promise<{ enabled: boolean; queued: boolean }>;
  /** Both give the forge's reason if it says no, as it does once the head is another. */
  merge(number: number, head: string, commit: PullText): Promise<{ refused?: string }>;
  enqueue(number: number, head: string): Promise<{ refused?: string }>;

  /** The latest hundred, newest first. */
  deployments(environment: string): Promise<Deployment[]>;
  createDeployment(deployment: { environment: string; commit: string; mark: string }): Promise<Deployment>;
  deploymentState(id: number): Promise<{ state: DeploymentState; description: string }>;
  setDeploymentState(id: number, status: { state: DeploymentState; description: string }): Promise<void>;
}

/** A fault that passes: a rate limit, a 5xx answer, a lost reply. What was asked may or may not have happened. */
export class ForgeUnavailable extends JidokaError {
  constructor(
    message: string,
    /** When a rate limit ends. */
    readonly until?: number,
  ) {
    super("forge_unavailable", { message, next: "Try again later." });
  }
}
