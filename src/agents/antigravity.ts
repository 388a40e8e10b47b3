import type { AgentEnding, AgentEvent } from "../core/agent-events.js";
import { answer, failure, statusIn, unfinished, unknownConversation } from "./endings.js";
import { type Json, number, record, string } from "../core/json.js";
import { asMessage, option, said, toolStarted, unknownUsage } from "./common.js";
import type { Exit, Invocation, Reader, Request, Translator } from "./translator.js";

function invoke({ prompt, role, conversation, paths }: Request): Invocation {
  return {
    args: [
      ...["--input-format", "stream-json", "--output-format", "stream-json", "--dangerously-skip-permissions"],
      // Its own deadline is five minutes; jidoka keeps the real one.
      ...["--print-timeout", "24h", "--add-dir", paths.artifacts],
      ...option("--conversation", conversation.resume ? conversation.id : undefined),
      ...option("--model", role.model),
      ...option("--effort", role.thinking),
    ],
    stdin: `${JSON.stringify({ event: "user", message: { content: asMessage(prompt) } })}\n`,
    env: {},
    files: { ".gemini/antigravity-cli/settings.json": JSON.stringify({ modelProvider: "gemini" }) },
  };
}

function stepEvents({ step_index, state, tool_name, tool_info }: Json): AgentEvent[] {
  if (!tool_name) return [];
  const [id, { parameters, output, error }] = [String(number(step_index)), record(tool_info)];
  if (state === "ACTIVE") return [toolStarted(id, tool_name, { command: record(parameters).CommandLine })];
  return [{ type: "tool-ended", id, failed: state !== "DONE" || Boolean(error), output: string(output) }];
}

class AntigravityReader implements Reader {
  readonly #resumed: boolean;
  readonly #usage = unknownUsage();
  #started = false;
  #result: Json | undefined;

  constructor({ role, conversation }: Request) {
    this.#resumed = conversation.resume;
    this.#usage.model = role.model ?? null;
  }

  event(line: Json): AgentEvent[] | undefined {
    switch (line.event) {
      case "init":
        this.#started = true;
        return [{ type: "conversation", id: string(line.conversation_id) }];
      case "step_update": {
        const step = record(line.step_update);
        const tokens = step.state === "DONE" ? number(record(step.usage).total_tokens) : null;
        if (tokens !== null) this.#usage.tokens = (this.#usage.tokens ?? 0) + tokens;
        return stepEvents(step);
      }
      case "result":
        this.#result = record(line.result);
        // The closing figure covers the whole conversation.
        if (!this.#resumed) this.#usage.tokens = number(record(this.#result.usage).total_tokens) ?? this.#usage.tokens;
        return [...said(string(this.#result.response)), { type: "usage", usage: this.usage() }];
      default:
        return undefined;
    }
  }

  usage() {
    return { ...this.#usage };
  }

  ending(exit: Exit, now: number): AgentEnding {
    const { status, response, error } = this.#result ?? {};
    if (status === "SUCCESS") return answer(string(response), exit, now);
    const message = string(error) || /^AGY_ERROR: *(.*)/m.exec(exit.stderr)?.[1] || "";
    if (!this.#started && /conversation.{0,200}not found/i.test(message + exit.stderr))
      return unknownConversation(message || exit.stderr);
    if (!message) return unfinished(exit, now);
    return failure(message, statusIn(message), now);
  }
}

/** Written from Antigravity's documentation. It has never met the program. */
export const translator: Translator = {
  invoke,
  reader: (request) => new AntigravityReader(request),
  fragments: /"text_delta":/,
};
