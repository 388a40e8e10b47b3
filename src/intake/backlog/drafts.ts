import * as z from "zod";
import { envelopes } from "../../core/envelopes.js";
import { problemsAmong } from "./graph.js";
import { parseIssue, type Problem } from "./issue.js";

const MOST_DRAFTS = 200;

const draft = z.object({
  title: z.string(),
  outcome: z.string(),
  acceptance: z.array(z.string()),
  /** Places in the list, from 1. */
  blockers: z.array(z.number().int()),
  commands: z.array(z.string()).optional(),
  nonGoals: z.string().optional(),
  /** What a person has to decide first. */
  decision: z.string().optional(),
});

export const draftsEnvelope = envelopes.base.extend({ issues: z.array(draft).min(1).max(MOST_DRAFTS) });

export type Draft = z.infer<typeof draft>;

/** On one line, an agent's words cannot pose as another field. */
const flat = (text: string) => text.replace(/[\s\p{Cc}]+/gu, " ").trim();

/** The drafts as issue files by name, numbered after `last`. */
export function draftFiles(drafts: Draft[], last: number): Map<string, string> {
  const idOf = (place: number) => `ISSUE-${String(last + place).padStart(3, "0")}`;
  const list = (key: string, items: string[]) =>
    items.length > 0 ? [`${key}:`, ...items.map((item) => `- ${item}`)] : [];
  return new Map(
    drafts.map(({ title, outcome, acceptance, blockers, commands = [], nonGoals, decision }, index) => {
      const lines = [
        `${idOf(index + 1)}: ${flat(title)}`,
        `STATUS: ${decision ? "blocked" : "ready"}`,
        `TYPE: ${decision ? "hitl" : "afk"}`,
        `BLOCKERS: ${blockers.map(idOf).join(", ") || "none"}`,
        `OUTCOME: ${flat(outcome)}`,
        ...list("ACCEPTANCE", acceptance.map(flat)),
        ...list(
          "COMMANDS",
          commands.map((command) => `\`${flat(command).replaceAll("`", "")}\``),
        ),
        ...(decision ? [`CONSTRAINTS: open decision: ${flat(decision)}`] : []),
        ...(nonGoals ? [`NON-GOALS: ${flat(nonGoals)}`] : []),
      ];
      return [`${idOf(index + 1)}.md`, `${lines.join("\n")}\n`];
    }),
  );
}

/** What would keep the drafts from being read as a backlog. */
export function problemsInDrafts(drafts: Draft[]): Problem[] {
  const read = [...draftFiles(drafts, 0)].map(([name, text]) => parseIssue(name, text));
  const own = read.flatMap(({ problems }) => problems);
  return own.length > 0 ? own : problemsAmong(read.flatMap(({ issue }) => issue ?? []));
}
