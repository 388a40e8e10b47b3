import type { AgentEnding, AgentEvent } from "../core/agent-events.js";
import { answer, failure, statusIn, unfinished, unknownConversation } from "./endings.js";
import { type Json, number, record, string, sum } from "../core/json.js";
import { asMessage, modelOf, option, said, textOf, toolStarted, unknownUsage } from "./common.js";
import type { Exit, Invocation, Reader, Request, Translator } from "./translator.js";

const QUIET = /^(agent|turn|message|tool_execution|auto_retry|compaction|queue|entry|thinking_level|session_info)_/;

function invoke({ prompt, role, conversation, settings, hook }: Request): Invocation {
  const servers = Object.entries(role.mcp).map(([name, server]) => [name, { ...server, exposure: "direct" }]);
  const extensions = [
    ...(hook ? [`${hook.folder}/pi.mjs`] : []),
    ...(servers.length > 0 ? ["builtin:mcp"] : []),
    ...role.extensions,
  ];
  return {
    args: [
      ...["-p", "--mode", "json", "--offline", "--no-approve", "--no-extensions"],
      ...["--no-context-files", "--no-skills", "--no-prompt-templates"],
      ...[conversation.resume ? "--session" : "--session-id", conversation.id],
      ...option("--model", role.model),
      ...option("--thinking", role.thinking),
      ...option("--tools", role.tools?.join(",")),
      ...extensions.flatMap((path) => ["-e", path]),
    ],
    stdin: asMessage(prompt),
    env: {},
    files: {
      ".pi/agent/settings.json": JSON.stringify({ ...settings, retry: { maxRetries: 2, baseDelayMs: 500 } }),
      ".pi/agent/mcp.json": JSON.stringify({ mcpServers: Object.fromEntries(servers) }),
    },
  };
}

class PiReader implements Reader {
  readonly #usage = unknownUsage();
  #last: Json = {};
  #settled = false;

  event(line: Json): AgentEvent[] | undefined {
    switch (line.type) {
      case "session":
        return [{ type: "conversation", id: string(line.id) }];
      case "message_end":
        return record(line.message).role === "assistant" ? this.#message(record(line.message)) : [];
      case "tool_execution_start":
        return [toolStarted(line.toolCallId, line.toolName, line.args)];
      case "tool_execution_end":
        return [
          {
            type: "tool-ended",
            id: string(line.toolCallId),
            failed: line.isError === true,
            output: textOf(record(line.result).content),
          },
        ];
      case "auto_retry_start":
        return [{ type: "notice", text: `Retrying after: ${string(line.errorMessage)}` }];
      case "agent_settled":
        this.#settled = true;
        return [];
      default:
        return QUIET.test(string(line.type)) ? [] : undefined;
    }
  }

  #message(message: Json): AgentEvent[] {
    const [usage, used] = [this.#usage, record(message.usage)];
    this.#last = message;
    usage.model = modelOf(message.model);
    usage.tokens = sum([usage.tokens, used.input, used.output, used.cacheRead, used.cacheWrite]) || null;
    // pi prices a model that it does not know at 0.
    usage.usd = sum([usage.usd, record(used.cost).total]) || null;
    usage.contextTokens = number(used.totalTokens) || usage.contextTokens;
    return [{ type: "usage", usage: this.usage() }, ...said(textOf(message.content))];
  }

  usage() {
    return { ...this.#usage };
  }

  ending(exit: Exit, now: number): AgentEnding {
    if (!this.#settled) {
      if (/^No session found matching/m.test(exit.stderr)) return unknownConversation(exit.stderr);
      return /^No API key found/m.test(exit.stderr)
        ? { kind: "auth", message: exit.stderr.trim() }
        : unfinished(exit, now);
    }
    const { stopReason, errorMessage, content } = this.#last;
    if (stopReason === "stop") return answer(textOf(content), exit, now);
    const message = string(errorMessage);
    if (message) return failure(message, statusIn(message), now);
    return {
      kind: "failed",
      message: `pi stopped without an answer: ${string(stopReason) || "the model never replied"}.`,
    };
  }
}

export const translator: Translator = {
  invoke,
  reader: () => new PiReader(),
  fragments: /^\{"type":"(message_start|message_update|tool_execution_update)"/,
};
