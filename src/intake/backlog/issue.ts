import { digest } from "../../core/hash.js";
import { headline } from "../../core/text.js";
import { withoutNotes } from "./commands.js";
import { BULLET, type Field, type Layout, layOut } from "./fields.js";

const STATUSES = ["ready", "blocked", "in_progress", "in_review", "done", "archived"] as const;
const TYPES = ["afk", "hitl"] as const;
const COMMANDS_LIMIT = 8000;

export type Status = (typeof STATUSES)[number];

export interface Issue {
  id: string;
  /** ISSUE-7 and ISSUE-007 are the same issue. */
  number: number;
  title: string;
  file: string;
  line: number;
  status: Status;
  type: (typeof TYPES)[number];
  blockers: { id: string; number: number; line: number }[];
  /** The lines of COMMANDS, as typed. */
  commands: string[];
  /** Why it cannot be built as it is written. */
  unsettled?: string;
  /** The whole issue but its STATUS. */
  task: string;
  /** Changes when a person changes what is asked for, and not when they add a note. */
  asked: string;
}

export interface Problem {
  file: string;
  line: number;
  message: string;
}

export const describeProblem = ({ file, line, message }: Problem): string => `${file}:${line}: ${message}`;

const NOTHING = /^(\(?(none|nothing|no|n\/?a|null)\)?(\s*[(.;#–—].*| - .*)?|[-–—~]?)$/is;
const UNKNOWN = /^(unknown|tbd|todo|\?+)(?![\w-])/i;
const MAY_BE_UNSETTLED = new Set(["COMMANDS", "OUTCOME", "ACCEPTANCE", "CONSTRAINTS", "DECISION", "OPEN"]);
const OPEN_DECISION = new RegExp(
  [
    String.raw`(?<!\b(?:no|without|any) )\b(?:unresolved|open|pending|undecided|awaiting|awaits|needs an?) (?:\w+ )?(?:decision|question|human gate)`,
    String.raw`(?<!\bno (?:\w+ )?)\bdecision (?:is |still )*(?:needed|required|pending|open|unresolved)\b`,
    String.raw`\b(?:human|hitl) decision ?[:(]`,
    String.raw`\bto be decided\b`,
  ].join("|"),
  "i",
);

const plain = (text: string) =>
  text
    .replace(/<!--(?:(?!<!--).)*?-->|[*`"'“”‘’[\]]/g, "")
    .replace(/\s{2,}|\t/g, " ")
    .trim();

/** A field's first paragraph. Whatever follows it is a note. */
function valueLines({ at, lines }: Field): { at: number; text: string }[] {
  const kept = [];
  for (const [index, line] of lines.entries()) {
    const text = plain(line.replace(BULLET, ""));
    if (text && kept.length > 0 && !/^\s/.test(line) && !BULLET.test(line) && !/^issue-?\d+,?$/i.test(text)) break;
    if (text) kept.push({ at: at + index, text });
  }
  return kept;
}

const valueOf = (field: Field | undefined) =>
  field
    ? (field.value ??= valueLines(field)
        .map(({ text }) => text)
        .join(" "))
    : "";

/** The word that a field starts with, if no more than a remark follows it. */
function wordOf<Word extends string>(field: Field, words: readonly Word[]): Word | undefined {
  const [, typed] = /^_*([a-z]+(?:[ _-][a-z]+)?)_* ?(?:$|[(.,;:#–—-])/i.exec(valueLines(field)[0]?.text ?? "") ?? [];
  return words.find((word) => word === typed?.toLowerCase().replace(/[ -]/, "_"));
}

/** The index of the line that holds the status word. */
export function statusLineOf({ fields }: Layout): number | undefined {
  const field = fields.find(({ key }) => key === "STATUS");
  return field && valueLines(field)[0]?.at;
}

type Complain = (at: number, message: string) => void;

function choice<Word extends string>(fields: Field[], words: readonly [Word, ...Word[]], complain: Complain): Word {
  const [field, ...others] = fields;
  if (!field) return words[0];
  const word = wordOf(field, words);
  if (!word) complain(field.at, `${field.key} is "${headline(valueOf(field))}". Write one of: ${words.join(", ")}.`);
  const again = others.find((other) => wordOf(other, words));
  if (again) complain(again.at, `${field.key} is given twice. Keep one, and one issue to a file.`);
  return word ?? words[0];
}

/** A remark stands in brackets, or follows a colon or a dash after the last id. */
function withoutRemarks(text: string): string {
  const bare = text.replace(/\([^()]*\)/g, " ");
  const last = [...bare.matchAll(/(?:issue-|#)\d/gi)].at(-1)?.index ?? 0;
  return bare.slice(0, last) + bare.slice(last).replace(/(?::| [-–—#]) .*/s, "");
}

function blockersOf(field: Field, complain: Complain): Issue["blockers"] {
  if (NOTHING.test(valueOf(field))) return [];
  return valueLines(field).flatMap(({ at, text }) => {
    const listed = withoutRemarks(text);
    const ids = /(?:issue[-‐-— _]?|#)?(\d{1,15})\b/gi;
    if (/[^\s,;&+./]/.test(listed.replace(ids, "").replace(/\band\b/gi, ""))) {
      complain(at, `BLOCKERS has "${headline(text)}". Write none, or ids such as ISSUE-007, ISSUE-009.`);
      return [];
    }
    return [...listed.matchAll(ids)].map(([, digits]) => ({
      id: `ISSUE-${digits}`,
      number: Number(digits),
      line: at + 1,
    }));
  });
}

function unsettledIn(fields: Field[]): string | undefined {
  for (const field of fields.filter(({ key }) => MAY_BE_UNSETTLED.has(key))) {
    const { key } = field;
    const value = valueOf(field);
    if (key === "COMMANDS" && UNKNOWN.test(value)) return "its COMMANDS are unknown";
    const open =
      (key === "OPEN" && !NOTHING.test(value)) ||
      /^(UNKNOWN|TBD)\b/.test(value) ||
      (key === "DECISION" && /^(open|pending|unresolved|undecided)\b|\?$/i.test(value)) ||
      ((key === "CONSTRAINTS" || key === "DECISION") && OPEN_DECISION.test(value));
    if (open) return `a decision in it is open: ${headline(value, 120)}`;
  }
  return undefined;
}

/** Reads one issue file. There is an issue only where there is no problem. */
export function parseIssue(file: string, text: string): { issue?: Issue; problems: Problem[] } {
  const problems: Problem[] = [];
  const complain: Complain = (at, message) => void problems.push({ file, line: at + 1, message });
  if (text.includes("\0"))
    return { problems: [{ file, line: 1, message: "This is not UTF-8 text. Save it as UTF-8." }] };
  const layout = layOut(text);
  const { lines, header, fields, slips } = layout;
  const named = (key: string) => fields.filter((field) => field.key === key);

  for (const { at, typed, meant } of slips) {
    if (named(meant).length === 0) complain(at, `Unknown key "${typed}". Did you mean ${meant}?`);
  }
  const digits = /\d{1,15}/.exec(header?.id ?? /issue-\d+[^/]*$/i.exec(file)?.[0] ?? "")?.[0];
  const heading = header
    ? undefined
    : lines
        .find((line) => /^#\s/.test(line))
        ?.slice(2)
        .trim();
  const title = header?.title || valueOf(named("TITLE")[0]) || heading;
  if (!digits || !title)
    complain(header?.at ?? 0, 'It has no title line, such as "ISSUE-012: Reject expired coupons".');
  if (!valueOf(named("OUTCOME")[0])) complain(named("OUTCOME")[0]?.at ?? header?.at ?? 0, "It has no OUTCOME.");
  const status = choice(named("STATUS"), STATUSES, complain);
  const type = choice(named("TYPE"), TYPES, complain);
  const blockers = named("BLOCKERS").flatMap((field) => blockersOf(field, complain));
  const commands = named("COMMANDS").flatMap(({ lines }) =>
    NOTHING.test(plain(lines.join(" "))) ? [] : withoutNotes(lines),
  );
  if (commands.join("\n").length > COMMANDS_LIMIT)
    complain(named("COMMANDS")[0]?.at ?? 0, `COMMANDS has over ${COMMANDS_LIMIT} characters. Put them in a script.`);
  if (problems.length > 0 || !title) return { problems };

  const statusLines = [named("STATUS")[0]?.at, statusLineOf(layout)];
  const issue = {
    id: `ISSUE-${digits}`,
    number: Number(digits),
    title,
    file,
    line: (header?.at ?? 0) + 1,
    status,
    type,
    blockers,
    commands,
    unsettled: unsettledIn(fields),
    task: lines
      .filter((_, at) => !statusLines.includes(at))
      .join("\n")
      .trim(),
    asked: digest([title, ...["OUTCOME", "ACCEPTANCE", "COMMANDS"].map((key) => valueOf(named(key)[0]))]),
  };
  return { issue, problems };
}
