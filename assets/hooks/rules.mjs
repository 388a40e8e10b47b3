// Quick feedback for an agent's write tools. It is no wall: the mounts and the diff of the tree are.
import { appendFileSync, readFileSync, statSync } from "node:fs";
import { relative, resolve } from "node:path";

const rules = JSON.parse(readFileSync(new URL("rules.json", import.meta.url), "utf8"));
const contextFull = new URL("context-full", import.meta.url);

const matches = (patterns, path) => patterns.some((pattern) => new RegExp(pattern, "s").test(path));

/** The paths in a patch of the kind that OpenAI's models write. */
export const patched = (patch = "") =>
  [...patch.matchAll(/^\*\*\* (?:\w+ File|Move to): (.+)/gm)].map((match) => match[1].trim());

/** Why these paths may not be written now, or undefined if they may. */
export function refusal(paths, cwd = rules.workspace) {
  const inWorkspace = paths
    .map((path) => relative(rules.workspace, resolve(cwd, path)))
    .filter((path) => !path.startsWith("../"));
  if (inWorkspace.length > 0 && statSync(contextFull).size > 0) {
    appendFileSync(contextFull, "!");
    return (
      "Your context budget is nearly spent, so this write was refused. Stop working and end your turn with a " +
      "checkpoint: what is done, what you learnt, and what remains. A fresh agent will go on from it."
    );
  }
  const path = inWorkspace.find((each) => !matches(rules.allowed, each) || matches(rules.excepted, each));
  if (path === undefined) return undefined;
  const allowed = rules.writes.length > 0 ? `may change only ${rules.writes.join(", ")}` : "is read-only";
  return `${path} was not written: this role ${allowed}. Reports and notes belong in ${rules.artifacts}.`;
}
