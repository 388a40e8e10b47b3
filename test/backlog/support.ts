import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { testFactory } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";

export const idOf = (number) => `ISSUE-${String(number).padStart(3, "0")}`;

/** An issue file. Each entry of `fields` is a line; BLOCKERS may be a list of numbers. */
export function issueText(number, fields = {}) {
  const { BLOCKERS, ...rest } = { OUTCOME: `File ${number} exists.`, ...fields };
  const all = {
    ...rest,
    ...(BLOCKERS && { BLOCKERS: Array.isArray(BLOCKERS) ? BLOCKERS.map(idOf).join(", ") : BLOCKERS }),
  };
  const lines = Object.entries(all).map(([key, value]) => `${key}: ${value}\n`);
  return `${idOf(number)}: Write file ${number}\n${lines.join("")}`;
}

/** Shell for a scripted agent: sets `$n` to the number of the issue in its prompt. */
export const NUMBER = `n=$(printf %s "$prompt" | sed -n 's/^ISSUE-0*\\([0-9]*\\): .*/\\1/p' | head -1)`;

/** A builder that writes the file of its issue, unless one of `cases` (patterns for `$n`) does something else first. */
export const builder = (cases = "") => `${NUMBER}
case $n in ${cases} esac
ls f*.txt > seen.tmp 2>/dev/null; mv seen.tmp "f$n.txt"; built`;

/** A test factory with a backlog beside its repository. `issues` maps numbers to fields. */
export function testBacklog(issues, { inside = false, agents = {}, ...options } = {}) {
  const factory = testFactory({ agents: { builder: builder(), ...agents }, ...options });
  const folder = inside ? join(factory.repo, "issues") : join(factory.root, "issues");
  const fileOf = (number) => join(folder, `${idOf(number)}.md`);
  const put = (number, fields) => writeFiles(folder, { [`${idOf(number)}.md`]: issueText(number, fields) });
  const read = (number) => readFileSync(fileOf(number), "utf8");
  mkdirSync(folder);
  for (const [number, fields] of Object.entries(issues)) put(number, fields);
  if (inside) factory.commit();
  return Object.assign(factory, {
    folder,
    fileOf,
    put,
    read,
    edit: (number, change) => writeFiles(folder, { [`${idOf(number)}.md`]: change(read(number)) }),
    statusOf: (number) => /^STATUS: (\w+)/m.exec(read(number))?.[1],
    backlog: (...flags) => factory.jidoka("backlog", folder, ...flags),
    startBacklog: (...flags) => factory.start(["backlog", folder, "--json", ...flags]),
    runs: async () => (await factory.jidoka("status")).runs.toReversed(),
    filesOn: (ref) =>
      factory
        .git("ls-tree", "--name-only", ref)
        .split("\n")
        .filter((name) => /^f\d/.test(name)),
  });
}

export const statuses = ({ issues }) => issues.map(({ status }) => status);

export const eventsOf = ({ events }) => readFileSync(events, "utf8").trimEnd().split("\n").map(JSON.parse);

export function adapterFlags(night, { implement, check, review }) {
  const program = join(night.root, "tools/my adapter");
  const script = `#!/bin/sh\ncase $1 in\nimplement) ${implement} ;;\ncheck) ${check} ;;\nreview) ${review} ;;\nesac\n`;
  writeFiles(night.root, { "tools/my adapter": script });
  return ["--implementer", "--checker", "--reviewer"].flatMap((flag) => [flag, program]);
}
