import type { AgentEvent, Usage } from "../core/agent-events.js";
import { record, records, string } from "../core/json.js";

/** Of a longer answer only the end is kept, which is where its envelope is. */
export const LONGEST_ANSWER = 2 << 20;

/** Adds a piece to an answer that arrives in many. */
export const grown = (answer: string, piece: unknown): string =>
  (answer.length > 2 * LONGEST_ANSWER ? answer.slice(-LONGEST_ANSWER) : answer) + string(piece);

export const modelOf = (value: unknown): string | null => string(value).slice(0, 100) || null;

export const unknownUsage = (): Usage => ({
  tokens: null,
  usd: null,
  estimated: false,
  contextTokens: null,
  contextWindow: null,
  model: null,
});

export const option = (flag: string, value: string | undefined): string[] => (value === undefined ? [] : [flag, value]);

/** A CLI takes a prompt that starts with a slash for one of its own commands. */
export const asMessage = (prompt: string): string => (/^\s*\//.test(prompt) ? `Your task:\n\n${prompt}` : prompt);

export const said = (text: string): AgentEvent[] => (text.trim() ? [{ type: "text", text }] : []);

export function toolStarted(id: unknown, tool: unknown, input: unknown): AgentEvent {
  const { command, file_path, filePath, path, pattern, url, query, description } = record(input);
  const summary = [command, file_path, filePath, pattern, path, url, query, description].map(string).find(Boolean);
  return { type: "tool-started", id: string(id), tool: string(tool), summary: summary ?? "" };
}

/** The words of a message whose content is a string or a list of blocks. */
export const textOf = (content: unknown): string =>
  string(content) ||
  records(content)
    .filter((block) => block.type === "text")
    .map((block) => string(block.text))
    .join("\n");
