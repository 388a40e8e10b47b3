import { type Finding, finding } from "../core/findings.js";
import { matcher } from "../core/globs.js";
import type { CheckSettings } from "../core/settings.js";
import type { Change } from "../workspace/trees.js";

const PROSE = /\.(md|markdown|rst|adoc)$/i;

/** Whether a change calls for this check. */
export function applies({ paths }: CheckSettings, changes: Change[]): boolean {
  const concerns = paths && matcher(paths);
  return !concerns || changes.some(({ path }) => concerns(path));
}

/**
 * What a change that no check applies to leaves unproved: one finding for each file or folder at the repository's top,
 * so that a waiver for the project covers that place alone.
 */
export function uncovered(changes: Change[]): Finding[] {
  const places = changes.filter(({ path }) => !PROSE.test(path)).map(({ path }) => path.replace(/\/.*/s, "/"));
  return [...new Set(places)].map((path) =>
    finding({
      gate: "checks",
      path,
      key: "uncovered",
      message: `No check ran: the change to ${path} lies outside the paths of each`,
      needsWaiver: "Add it to a check's paths, or waive it (with --project, for good).",
    }),
  );
}
