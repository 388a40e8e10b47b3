import type { JsonSchema } from "../core/envelope-text.js";
import type { Finding } from "../core/findings.js";
import { notation } from "../core/notation.js";
import { repairable, type Report } from "../core/report.js";
import type { RoleSettings } from "../core/settings.js";
import { clip, fenced, withPlainLineEnds } from "../core/text.js";
import type { Execution } from "./execution.js";

const CONVENTIONS = ["AGENTS.md", "CLAUDE.md"];
const CONVENTIONS_LIMIT = 40_000;
const FINDINGS_SHOWN = 30;
const EVIDENCE_LIMIT = 48_000;

export const section = (title: string, body: string | undefined | false): string =>
  body ? `# ${title}\n\n${body.trim()}` : "";

export const joined = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join("\n\n");

export function describeFindings(findings: readonly Finding[]): string {
  const shown = findings.slice(0, FINDINGS_SHOWN);
  const room = Math.floor(EVIDENCE_LIMIT / Math.max(1, shown.filter(({ evidence }) => evidence).length));
  const lines = shown.map(({ gate, path, line, message, evidence }) => {
    const place = path && !message.includes(path) ? ` ${path}${line ? `:${line}` : ""}:` : "";
    return `- [${gate}]${place} ${message}${evidence?.trim() ? `\n${fenced(clip(evidence, room))}` : ""}`;
  });
  const rest = findings.length - shown.length;
  return [...lines, ...(rest > 0 ? [`- … and ${rest} more, cut from this list.`] : [])].join("\n");
}

const isReport = (value: object): value is Report => "passed" in value && "findings" in value;

/** Whether an agent's input sends work back to it. */
export const sendsBack = (input: unknown): boolean =>
  [input].flat().some((each) => isReport(Object(each)) && !Object(each).passed);

/** Text stays text, a report becomes its findings, and anything else is JSON. */
export function describeInput(input: unknown): string {
  if (input === undefined || input === null) return "";
  if (typeof input === "string") return input;
  if (Array.isArray(input) && input.some((each) => typeof each === "object"))
    return joined(...input.map(describeInput));
  if (typeof input !== "object" || !isReport(input)) return fenced(JSON.stringify(input, null, 2), "json");
  const open = repairable(input.findings);
  return open.length > 0
    ? `The work so far was sent back. Deal with each finding:\n\n${describeFindings(open)}`
    : input.summary;
}

/** The base's conventions, never the candidate's: an agent must not write its own judge's instructions. */
async function conventionsOf({ parts: { repository, options } }: Execution): Promise<string> {
  const texts = await repository.texts(options.base, CONVENTIONS);
  // One of the two is often a link to the other, or only includes it.
  const own = texts
    .map((text) => withPlainLineEnds(text ?? "").trim())
    .filter((text) => text && !/^@?(\.\/)?(AGENTS|CLAUDE)\.md$/.test(text));
  return clip(joined(...new Set(own)), CONVENTIONS_LIMIT);
}

const answerFormat = (schema: JsonSchema): string =>
  `End your last message with one JSON object of this type, and nothing after it:\n\n${notation(schema)}`;

export interface Briefing {
  role: RoleSettings;
  schema: JsonSchema;
  /** The artefact folder, as the agent sees it. */
  artifactFolder: string;
  /** The agent is a judge: it gets nothing that another agent wrote. */
  blind: boolean;
  /** It can write in its workspace, and nothing of that is kept. */
  scratch: boolean;
  /** The hand-off files in its folder. */
  given: string[];
  instructions?: string;
  input?: unknown;
  /** What people have said to the running work. */
  notes: string[];
}

function whereToWrite({ role, artifactFolder, blind, scratch }: Briefing): string {
  const scope = role.writes.includes("**") ? "" : `You may change only these files: ${role.writes.join(", ")}.`;
  const handOff = `Artefacts (files for later steps) go in ${artifactFolder}; list the ones you write under "artifacts".`;
  const none = scratch
    ? "Your working folder is a scratch copy: what you change in it is thrown away."
    : "The repository is read-only.";
  return [role.writes.length > 0 ? scope : none, ...(blind ? [] : [handOff])].join(" ");
}

/** Nothing reads a judge's artefacts or notes, so it is not offered them. */
function withoutHandOffs(schema: JsonSchema): JsonSchema {
  const fields = Object.entries(schema.properties ?? {}).filter(([name]) => name !== "artifacts" && name !== "notes");
  return { ...schema, properties: Object.fromEntries(fields) };
}

/** An agent's first message. What changes least comes first, for the providers' caches. */
export async function openingPrompt(execution: Execution, briefing: Briefing): Promise<string> {
  const { parts, progress } = execution;
  const writes = briefing.role.writes.length > 0;
  const checks = parts.config.checks.map(({ run, cwd }) => (cwd ? `(cd ${cwd} && ${run})` : run)).join("\n");
  const inherited = writes && progress.inherited?.length && describeFindings(progress.inherited);
  const { blind, schema, given, artifactFolder } = briefing;
  const earlier = given.length > 0 ? `Read what earlier steps left in ${artifactFolder}: ${given.join(", ")}.` : "";
  const step = section("This step", briefing.instructions);
  return joined(
    briefing.role.prompt.trim(),
    section("The project's conventions", await conventionsOf(execution)),
    section("Checks", writes && checks && `These will be run on a clean copy of your files:\n\n${fenced(checks)}`),
    section("Your answer", answerFormat(blind ? withoutHandOffs(schema) : schema)),
    section("Files", whereToWrite(briefing)),
    // A judge's rubric is the same for every task. Any other step narrows its task, and so follows it.
    blind ? step : "",
    section("Task", parts.task),
    section("Already failing before any change", inherited ? `Fix these if the task covers them.\n\n${inherited}` : ""),
    section("Since then, the person who asked has said", joined(parts.options.revision, ...briefing.notes)),
    blind ? "" : step,
    section("Input", joined(earlier, describeInput(briefing.input))),
  );
}

export const correction = (problem: string, schema: JsonSchema): string =>
  joined(
    `Your answer could not be accepted:\n\n${problem}`,
    'Put that right and answer again. If you need something from a person, use the status "fail" and ask in "summary".',
    answerFormat(schema),
  );

export const GO_ON = "You were interrupted. Your files are as you left them: look at where you were, and go on.";

export const ASK_FOR_CHECKPOINT =
  "Your context is nearly full, so a fresh agent will take over on the same files. Use no tools. Answer now, in plain text, with a checkpoint for it under three headings: Done, Learnt, Remaining.";
