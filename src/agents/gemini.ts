import type { AgentEnding, AgentEvent } from "../core/agent-events.js";
import { answer, failure, unfinished, unknownConversation } from "./endings.js";
import { type Json, number, record, string } from "../core/json.js";
import { asMessage, grown, modelOf, option, said, toolStarted, unknownUsage } from "./common.js";
import type { Exit, Invocation, Reader, Request, Translator } from "./translator.js";

/** The exit code is the HTTP status modulo 256. */
const STATUSES = [401, 403, 429, 500, 502, 503, 504];

function invoke({ prompt, role, conversation, paths, settings, hook }: Request): Invocation {
  const config = {
    ...settings,
    security: { auth: { selectedType: "gemini-api-key" } },
    general: { maxAttempts: 2, enableAutoUpdate: false },
    privacy: { usageStatisticsEnabled: false },
    skills: { enabled: false },
    advanced: { ignoreLocalEnv: true, autoConfigureMemory: false },
    mcpServers: role.mcp,
    // These two run at the vendor, beyond the sandbox's network.
    tools: role.tools ? { core: role.tools } : { exclude: ["web_fetch", "google_web_search"] },
    ...(hook && {
      hooks: {
        BeforeTool: [{ matcher: "^(write_file|replace)$", hooks: [{ type: "command", command: hook.command }] }],
      },
    }),
  };
  return {
    args: [
      ...["-o", "stream-json", "--approval-mode", "yolo", "--skip-trust", "--include-directories", paths.artifacts],
      ...[conversation.resume ? "--resume" : "--session-id", conversation.id],
      ...option("-m", role.model),
    ],
    stdin: asMessage(prompt),
    env: { GEMINI_CLI_NO_RELAUNCH: "true" },
    files: { ".gemini/settings.json": JSON.stringify(config) },
  };
}

class GeminiReader implements Reader {
  readonly #usage = unknownUsage();
  #started = false;
  /** What the model has said since its last tool call. */
  #text = "";
  #result: Json | undefined;

  event(line: Json): AgentEvent[] | undefined {
    switch (line.type) {
      case "init":
        this.#started = true;
        this.#usage.model = modelOf(line.model);
        return [{ type: "conversation", id: string(line.session_id) }];
      case "message":
        if (line.role === "assistant") this.#text = grown(this.#text, line.content);
        return [];
      case "tool_use": {
        const words = said(this.#text);
        this.#text = "";
        return [...words, toolStarted(line.tool_id, line.tool_name, line.parameters)];
      }
      case "tool_result":
        return [
          {
            type: "tool-ended",
            id: string(line.tool_id),
            failed: line.status !== "success",
            output: string(line.output),
          },
        ];
      case "error":
        return [{ type: "notice", text: string(line.message) }];
      case "result":
        this.#result = line;
        this.#usage.tokens = number(record(line.stats).total_tokens);
        return [...said(this.#text), { type: "usage", usage: this.usage() }];
      default:
        return undefined;
    }
  }

  usage() {
    return { ...this.#usage };
  }

  ending(exit: Exit, now: number): AgentEnding {
    if (!this.#started && /^Error resuming session|Session ID .* already exists/m.test(exit.stderr)) {
      return unknownConversation(exit.stderr);
    }
    if (!this.#result) return unfinished(exit, now);
    if (this.#result.status === "success") return answer(this.#text, exit, now);
    const status = STATUSES.find((each) => each % 256 === exit.code) ?? null;
    return failure(string(record(this.#result.error).message) || "Gemini CLI reported an error.", status, now);
  }
}

export const translator: Translator = { invoke, reader: () => new GeminiReader(), fragments: /"delta":true\}$/ };
