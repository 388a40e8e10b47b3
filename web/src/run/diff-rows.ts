import type { Finding, Reply } from "../api.js";
import { groupBy } from "../format.js";

export type Diff = Reply<"diff">;
type File = Diff["files"][number];

/** Where a comment is, as the builder will read it: `path:line`. */
export type Place = string;

export type Row =
  | { kind: "file"; file: File }
  | { kind: "line"; line: File["lines"][number]; place: Place }
  | { kind: "finding"; finding: Finding }
  | { kind: "comment"; place: Place };

/** One flat list. A finding follows its line; one whose line or file is not in the diff leads its file or the page. */
export function rowsOf({ files, findings }: Diff, commented: ReadonlySet<Place>): Row[] {
  const asRows = (some: Finding[] = []) => some.map((finding): Row => ({ kind: "finding", finding }));
  const byPath = groupBy(findings, ({ path = "" }) => path);
  const paths = new Set(files.map(({ path }) => path));
  const rows = asRows(findings.filter(({ path = "" }) => !paths.has(path)));
  for (const file of files) {
    const numbers = new Set(file.lines.flatMap((line) => line.new ?? []));
    const pinned = groupBy(byPath.get(file.path) ?? [], ({ line = 0 }) => (numbers.has(line) ? String(line) : "top"));
    rows.push({ kind: "file", file }, ...asRows(pinned.get("top")));
    for (const line of file.lines) {
      const place = line.kind === "del" ? `${file.path}, removed line ${line.old}` : `${file.path}:${line.new}`;
      rows.push({ kind: "line", line, place }, ...asRows(pinned.get(String(line.new))));
      if (commented.has(place)) rows.push({ kind: "comment", place });
    }
  }
  return rows;
}

const SIGNS = { add: "+ ", del: "- ", same: "  ", hunk: "" };

/** One file's part of a diff as text. A finding may name a renamed file by its old path. */
export function changeTo(path: string, { files, cut }: Pick<Diff, "files" | "cut">): string {
  const file = files.find((each) => each.path === path) ?? files.find(({ was }) => was === path);
  const lines = [
    ...(file?.was ? [`${file.was} was renamed to ${file.path}.`] : []),
    ...(file?.lines.map(({ kind, text }) => SIGNS[kind] + text) ?? []),
    ...(cut ? ["The whole diff is over 4 MB, so this may be cut."] : []),
  ];
  return lines.join("\n") || "No text in it changed.";
}
