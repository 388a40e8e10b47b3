/** The issue or pull request where a work was asked for. */
export interface Thread {
  number: number;
  isPull: boolean;
}

/** How far a change has come on its forge. */
export interface Delivery {
  /** The branch that it is meant for, and its own. */
  target: string;
  branch: string;
  /** Where the remote branch was last seen. */
  pushed?: string;
  pull?: { number: number; url: string };
  /** The commits that CI passed and that a person or the policy approved. A new head voids both. */
  green?: string;
  approved?: string;
  /** People have asked for changes, so no policy stands in for them. */
  remarked?: boolean;
  /** An update has left conflict markers for a builder. */
  conflicted?: boolean;
  /** `checked` is false if the target got a tree that neither the gates nor the forge's merge queue saw. */
  merged?: { commit: string; checked: boolean };
}

const CLOSING = /\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?=[\s:]{1,80}(?:[\w./-]{0,200}#\d|GH-\d|<?https?:\/\/))/gi;

/** For any commit message, since whoever pushes it would close the issue. */
export const closingNothing = (text: string): string => text.replace(CLOSING, "$1 issue");

/**
 * For what jidoka sends to a forge with no code spans: the text reads the same, and neither mentions anybody nor
 * closes an issue. A word joiner, which has no width, follows each `@` that starts a name.
 */
export const defused = (text: string): string => closingNothing(text).replace(/(?<![a-z\d])@(?=[a-z\d])/gi, "@\u2060");

/** A `/jidoka` comment. Whatever is not one of the verbs is words for the builder. */
export function commandIn(body: string): { verb: "approve" | "reject" | "cancel" | "work"; words: string } | undefined {
  const text = body.trim();
  if (!/^\/jidoka(\s|$)/i.test(text)) return undefined;
  const words = text.slice("/jidoka".length).trim();
  // "approve of this only if…" is no approval, so these two stand alone on their line.
  const [said = "", verb] =
    /^(approve|cancel)[.!]?[ \t]*(?:\r?\n|$)/i.exec(words) ?? /^(reject)\b:?/i.exec(words) ?? [];
  return { verb: (verb?.toLowerCase() ?? "work") as "work", words: words.slice(said.length).trim() };
}

export type CiVerdict = "green" | "red" | "pending";

/** "No checks yet" is not green, and neither are checks that were all skipped, unless no CI is expected. */
export function ciVerdict(checks: { name: string; state: string }[], required: string[], expected: boolean): CiVerdict {
  const some = (state: string) => checks.some((check) => check.state === state);
  if (some("failed")) return "red";
  const absent = required.some((name) => !checks.some((check) => check.name === name));
  return some("pending") || absent || (expected && !some("passed")) ? "pending" : "green";
}
