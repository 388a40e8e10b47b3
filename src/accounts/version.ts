import type { Support } from "../agents/support.js";

/** Compares what a CLI printed for `--version` with the version that is known to work. */
export function readVersion(
  printed: string,
  { title, version: known, run }: Support,
): { version: string | null; warnings: string[] } {
  const warnings = run ? [] : [`Jidoka's support for ${title} follows its documentation and has never been run.`];
  const version = /\d+\.\d+\.\d+/.exec(printed)?.[0] ?? null;
  const order = version?.localeCompare(known, "en", { numeric: true });
  if (order === undefined) warnings.push(`${title} printed no version.`);
  else if (order > 0) warnings.push(`${title} ${version} is newer than ${known}, the newest that jidoka knows.`);
  else if (order < 0)
    warnings.push(`${title} ${version} is older than ${known}, and may lack a flag that jidoka uses.`);
  return { version, warnings };
}
