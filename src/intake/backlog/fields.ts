import { distance } from "fastest-levenshtein";
import { indentOf } from "../../core/text.js";

/** One `KEY: value` of an issue, with the lines that it wraps onto. */
export interface Field {
  key: string;
  /** The index of the key's line. `lines[0]` is the rest of that line. */
  at: number;
  lines: string[];
  /** Its plain text, once that has been asked for. */
  value?: string;
}

export interface Layout {
  lines: string[];
  header?: { at: number; id: string; title: string };
  fields: Field[];
  /** Keys that are one slip away from a key that steers the work. */
  slips: { at: number; typed: string; meant: string }[];
}

const STEERING = ["STATUS", "TYPE", "BLOCKERS", "COMMANDS"];
const DESCRIBING = ["OUTCOME", "ACCEPTANCE", "LAYERS", "MODULES", "TESTS", "CONSTRAINTS", "NONGOALS", "DECISION"];
const SYNONYMS = {
  BLOCKERS: ["BLOCKER", "BLOCKEDBY", "DEPENDSON"],
  COMMANDS: ["COMMAND"],
  ACCEPTANCE: ["ACCEPTANCECRITERIA"],
  DECISION: ["DECISIONS", "HITLDECISION", "HUMANDECISION"],
  OPEN: ["OPENDECISION", "OPENDECISIONS", "OPENQUESTION", "OPENQUESTIONS"],
};
const KEYS = new Map([
  ...[...STEERING, ...DESCRIBING, "TITLE"].map((key) => [key, key] as const),
  ...Object.entries(SYNONYMS).flatMap(([key, others]) => others.map((other) => [other, key] as const)),
]);

const LINE_END = /\r\n|\r|\n/;
export const BULLET = /^\s*(?:[-*+•–]|\d+[.)])\s+/;
export const FENCE = /^\s*(?:```|~~~)/;

const HEADER =
  /^\s*(?:#+\s*|title:\s*)?[*_["]{0,3}issue[-\s_‐-—]?(\d{1,15})\b[*_\]]{0,3}(?:\s*[:.‐-—-]\s*|\s+|$)(.*)$/is;
const KEYED = /^(?:#+\s*)?([*_`]{0,3})([a-z][a-z _-]{1,24}?)(?:\1\s*[:=：]|\s*:\1)(.*)$/is;
const HEADING = /^(?:#+\s*|(?=\*\*))(\**)([a-z][a-z _-]{1,24}?)\1\s*()$/i;
const TABLE_ROW = /^\|\s*(\**)([a-z][a-z _-]{1,24}?):?\1\s*\|([^|]*)\|?$/i;

function keyed(text: string): { typed: string; name: string; rest: string } | undefined {
  const match = KEYED.exec(text) ?? HEADING.exec(text) ?? TABLE_ROW.exec(text);
  if (!match?.[2]) return undefined;
  return { typed: match[2], name: match[2].toUpperCase().replace(/[ _-]/g, ""), rest: match[3] ?? "" };
}

const slipOf = (name: string) =>
  STEERING.find((key) => distance(key, name) === 1 || [...key].sort().join() === [...name].sort().join());

/** Finds the header and the fields, however an editor or Markdown has dressed them. */
export function layOut(text: string): Layout {
  const lines = text.split(LINE_END);
  const layout: Layout = { lines, fields: [], slips: [] };
  let style: { indent: number; bulleted: boolean } | undefined;
  let current: Field | undefined;
  let [inCode, wrapped] = [false, false];

  const tidied = text.replace(/[\u200b\u2060\ufeff]/g, "").replace(/[\u00a0\u2000-\u200a\u202f\u3000]/g, " ");
  for (const [at, line] of (tidied === text ? lines : tidied.split(LINE_END)).entries()) {
    // A fence that opens before anything else wraps the whole issue, and hides nothing.
    const fence = FENCE.test(line);
    if (fence && !layout.header && !style) wrapped = true;
    else if (fence) inCode = !inCode;
    const header = !layout.header && !inCode && (!style || /^(#|title:)/i.test(line)) && HEADER.exec(line);
    if (header) {
      const title = (header[2] ?? "").replace(/^[*_\s]+|(?<![*_#\s])[*_#\s]+$/g, "");
      layout.header = { at, id: `ISSUE-${header[1]}`, title };
      current = undefined;
      continue;
    }
    const bulleted = BULLET.test(line);
    const found = inCode ? undefined : keyed((bulleted ? line.replace(BULLET, "") : line).trim());
    const key = found && KEYS.get(found.name);
    // A wrapped line or a list item may begin like a key, so there only capitals make one.
    const level = !style || (indentOf(line) <= style.indent && (!bulleted || style.bulleted));
    const shouted = found?.typed === found?.typed.toUpperCase();
    if (found && key && (level || (shouted && !bulleted))) {
      style ??= { indent: indentOf(line), bulleted };
      layout.fields.push((current = { key, at, lines: [found.rest] }));
    } else if (found && level && !bulleted && (shouted || current?.lines.some((each) => each.trim()))) {
      const meant = slipOf(found.name);
      if (meant && (shouted || meant !== "TYPE")) layout.slips.push({ at, typed: found.typed, meant });
      current = undefined;
    } else if (!inCode && /^(#+\s|---\s*$)/.test(line)) current = undefined;
    else if (!(wrapped && fence)) current?.lines.push(line);
  }
  return layout;
}
