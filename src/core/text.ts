/** Keeps the start and the end of a long text, and marks the cut. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const head = Math.floor(limit / 3);
  return `${text.slice(0, head)}\n[… ${text.length - limit} characters cut …]\n${text.slice(head - limit)}`;
}

/** The first line that has words, short enough for a title. */
export function headline(text: string, limit = 72): string {
  const line = /\S.*/.exec(text)?.[0].trim() ?? "";
  return line.length <= limit ? line : `${line.slice(0, limit - 1).trimEnd()}…`;
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** A Markdown code block that its content cannot close. */
export function fenced(text: string, language = ""): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

export const withPlainLineEnds = (text: string): string => text.replace(/\r\n?/g, "\n");

export const indentOf = (line: string): number => line.length - line.trimStart().length;

/** One word for a POSIX shell. */
export const shellWord = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;
