import type { Delivery } from "../core/delivery.js";
import type { Finding } from "../core/findings.js";
import type { Sifted, Waiver } from "../core/waivers.js";
import type { Inspection } from "../gates/inspect.js";
import type { Receipt, Verdict } from "../gates/receipt/receipt.js";
import type { Snapshot } from "../workspace/trees.js";

export interface ConversationRecord {
  id: string;
  provider: string;
  /** Its home, relative to the state folder. */
  home: string;
  /** Where the agent saw its workspace. A conversation cannot go on anywhere else. */
  cwd: string;
}

/** One round of review, of one tree. */
export interface ReviewRecord extends Sifted {
  tree: string;
  verdicts: Verdict[];
  refuted: { finding: Finding; reason: string }[];
  /** What the caps left out. */
  cut: string[];
}

/** What the phases so far have left. Each phase's outcome holds its part, so replay rebuilds it. */
export interface Progress {
  /** The candidate. */
  head: Snapshot;
  /** The latest commit made as the user. */
  committed?: Snapshot;
  /** More parents for the next commit. */
  merging?: string[];
  /** A tree that is only a clean merge of so many changes, each with its own proof. */
  joined?: { tree: string; changes: number };
  /** The waivers that merged changes bring with them. */
  carried?: Waiver[];
  /** The base, once newer commits of the target branch have been merged in. */
  base?: Snapshot;
  /** The latest commit that the gates accepted. */
  accepted?: { branch: string; commit: string };
  delivery?: Delivery;
  /** What is red on the base. */
  inherited?: Finding[];
  inspection?: Inspection;
  /** Every check that was asked for, on any tree. Each of them judges the last tree too. */
  checksAsked: Record<string, true>;
  review?: ReviewRecord;
  /** The latest words of whoever changed files. No judge sees them. */
  summary?: string;
  commitMessage?: string;
  /** Hand-off files by name: the document that holds each, and the role that may change it. */
  artifacts: Record<string, { hash: string; role: string }>;
  /** By role. */
  ownFiles: Record<string, string[]>;
  conversations: Record<string, ConversationRecord>;
  declaredTests: Record<string, string>;
  declaredPaths: Record<string, string>;
  approvals: Record<string, Receipt["approvals"][number]>;
  /** The waivers that a workflow's own findings have used, by finding. */
  waivers: Record<string, Waiver>;
}

export type Effects = Partial<Progress>;

const MERGED = [
  "checksAsked",
  "artifacts",
  "ownFiles",
  "conversations",
  "declaredTests",
  "declaredPaths",
  "approvals",
  "waivers",
] as const;

export const startingFrom = (head: Snapshot): Progress => ({
  head,

  checksAsked: {},
  artifacts: {},
  ownFiles: {},
  conversations: {},
  declaredTests: {},
  declaredPaths: {},
  approvals: {},
  waivers: {},
});

/** Records gain entries, so that parallel phases keep each other's; all else is replaced. */
export function withEffects<P extends Effects>(progress: P, effects: Effects): P {
  const merged = MERGED.filter((key) => effects[key]).map((key) => [key, { ...progress[key], ...effects[key] }]);
  return { ...progress, ...effects, ...Object.fromEntries(merged) };
}
