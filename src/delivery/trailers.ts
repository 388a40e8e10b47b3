/** Names the run that made a commit. A squash or a rebase keeps it. */
export const runTrailer = (run: string): string => `Jidoka-Run: ${run}`;

/** The runs whose trailers stand in some commit messages. `git merge --squash` indents them. */
export const runsNamedIn = (messages: string): Set<string | undefined> =>
  new Set(messages.split("\n").map((line) => /^Jidoka-Run: (\w+)$/.exec(line.trim())?.[1]));

/** An agent's words may not pose as one of jidoka's trailers, even once git has been spared their control characters. */
export const withoutTrailers = (text: string): string =>
  text
    .replace(/[^\P{Cc}\n\t]/gu, "")
    .replace(/^[^\S\n]*Jidoka-[\w-]+:.*$/gim, "")
    .trim();
