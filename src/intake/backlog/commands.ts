import { BULLET, FENCE } from "./fields.js";

/** What a COMMANDS field holds. Only `commands` ever reach a shell. */
export interface Commands {
  commands: string[];
  /** Entries in which no command was found. */
  prose: string[];
}

type IsProgram = (name: string) => boolean;

/** The shell's own, and tools that a project's setup may install. */
const USUAL = new Set(
  `! [ cd test true false exit export npm npx pnpm yarn bun deno node make just cargo go mvn gradle uv poetry python
  python3 pytest tox ruff mypy tsc eslint jest vitest bundle rake rspec dotnet mix composer swift`.split(/\s+/),
);
const PROSE_WORD =
  /^(the|an|and|or|then|that|it|its|sure|should|must|is|are|with|via|by|to|for|of|on|in|from|if|when|after|before|only|manually|passes|everything|plus)$/i;
const REFUSAL = /\b(not|never|no|without|avoid|skip|except|instead of)\b|n['’]t\b/i;
const QUOTED = /"(?:[^"\\]|\\.)*"|'[^']*'/g;

/** Quoted text is an argument, whatever its words. The mask keeps every offset. */
const masked = (text: string) => text.replace(QUOTED, (quoted) => "_".repeat(quoted.length));

const wordsOf = (text: string) =>
  masked(text)
    .replace(/^[(\s]+|(?<=^|\s)\w+=\S*\s+/g, "")
    .split(/\s+/);

function startsLikeCommand(text: string, isProgram: IsProgram): boolean {
  const [first = "", ...rest] = wordsOf(text);
  if (USUAL.has(first) || /^\.{0,2}\/[\w.]|^[\w.-]+\/[\w./-]+\.sh$|^(bin|scripts?)\/[\w./-]+$/.test(first)) return true;
  return /^[a-z][\w.+-]*$/.test(first) && (isProgram(first) || rest.some((word) => /^--?[a-z]/.test(word)));
}

function readsAsProse(text: string): boolean {
  const bare = masked(text);
  // `test` and `make` are verbs too.
  if (/^(test|check|look|see|watch|open|read|find|install|time)( [a-z]+)*$/i.test(bare)) return true;
  return /["'–—]|[a-z]{2}[.:,!?](\s|$)/.test(bare) || wordsOf(text).some((word) => PROSE_WORD.test(word));
}

function splitOutsideQuotes(text: string, separator: RegExp): string[] {
  const cuts = [...masked(text).matchAll(separator)];
  const starts = [0, ...cuts.map((cut) => cut.index + cut[0].length)];
  return starts.map((start, index) => text.slice(start, cuts[index]?.index));
}

function inBareText(text: string, isProgram: IsProgram): string[] {
  const isCommand = (each: string) => startsLikeCommand(each, isProgram) && !readsAsProse(each);
  const remark = /(?:\s+\([a-z][^()]*\)|\s+[–—] .*)?(?:(?<=[\w)])\.)?$/i.exec(masked(text));
  const trimmed = text.slice(0, remark?.index).replace(/^run:? /i, "");
  const listed = splitOutsideQuotes(trimmed, /,? and then |,? (?:and|then) |, | [+/] /g);
  if (listed.every(isCommand)) {
    // In a shell only the last of `a; b` would count.
    return listed.map((each) => splitOutsideQuotes(each, /; +/g).join(" && "));
  }
  // A sentence may open with a command. What comes after its first words of prose is never run.
  const [first = ""] = splitOutsideQuotes(listed[0] ?? "", /; +/g);
  return isCommand(first) ? [first] : [];
}

function inBackticks(text: string, isProgram: IsProgram): string[] {
  const parts = text.split("`");
  let refused = false;
  return parts.flatMap((part, index) => {
    if (index % 2 === 0) {
      const clauses = part.split(/[.;)]/);
      refused = REFUSAL.test(clauses.at(-1) ?? "") || (refused && clauses.length === 1);
      return [];
    }
    const command = part.trim().replace(/^\$ /, "");
    const script = /^(for|if|while) .*; (do|then) /.test(command);
    return index < parts.length - 1 && !refused && (script || startsLikeCommand(command, isProgram)) ? command : [];
  });
}

/** Whether a line goes on with the entry before it, as a long value does. */
function wraps(entry: string, line: string, isProgram: IsProgram): boolean {
  if (BULLET.test(line)) return false;
  if (entry.split("`").length % 2 === 0 || /(\\|&&|\||\brun)$/.test(entry)) return true;
  return /^\s/.test(line) && !startsLikeCommand(line.trim(), isProgram);
}

/** A paragraph at the margin, after the commands, starts the notes. */
export function withoutNotes(lines: string[]): string[] {
  let [inCode, started, afterGap] = [false, false, false];
  const end = lines.findIndex((line) => {
    if (FENCE.test(line)) inCode = !inCode;
    else if (!inCode && !line.trim()) afterGap = started;
    else if (!inCode && afterGap && !BULLET.test(line) && !/^\s/.test(line)) return true;
    started ||= line.trim() !== "";
    return false;
  });
  return end === -1 ? lines : lines.slice(0, end);
}

/** Picks the commands out of a COMMANDS field: code blocks, code spans, and bare text that reads as no sentence. */
export function commandsIn(lines: string[], isProgram: IsProgram): Commands {
  const entries: string[] = [];
  const scripts: string[][] = [];
  let inCode = false;
  for (const line of lines.filter((each) => each.trim())) {
    const last = entries.at(-1);
    if (FENCE.test(line)) {
      if ((inCode = !inCode)) scripts.push([]);
    } else if (inCode) scripts.at(-1)?.push(line.trim().replace(/^\$ /, ""));
    else if (last !== undefined && wraps(last, line, isProgram)) {
      entries[entries.length - 1] = `${last.replace(/\s*\\$/, "")} ${line.trim()}`;
    } else entries.push(line.replace(BULLET, "").trim().replace(/^\$ /, ""));
  }
  const found = entries.map((entry) => (masked(entry).includes("`") ? inBackticks : inBareText)(entry, isProgram));
  const blocks = scripts.map((script) => script.filter(Boolean)).filter((script) => script.length > 0);
  const whole = blocks.map((script) => (script.length > 1 ? ["set -e", ...script] : script).join("\n"));
  return {
    commands: [...new Set([...found.flat(), ...whole])],
    prose: entries.filter((_, index) => found[index]?.length === 0),
  };
}
