import type { AgentEnding, AgentEvent } from "../core/agent-events.js";
import { answer, failure, unfinished, unknownConversation } from "./endings.js";
import { type Json, number, record, records, string, sum } from "../core/json.js";
import { asMessage, modelOf, option, said, textOf, toolStarted, unknownUsage } from "./common.js";
import type { Exit, Invocation, Reader, Request, Translator } from "./translator.js";

const SETTINGS = ".jidoka/claude-settings.json";
const MCP = ".jidoka/claude-mcp.json";

function invoke({ prompt, role, conversation, paths, hook, usdLeft }: Request): Invocation {
  const files: Record<string, string> = {};
  if (hook) {
    const PreToolUse = [
      { matcher: "^(Write|Edit|MultiEdit|NotebookEdit)$", hooks: [{ type: "command", command: hook.command }] },
    ];
    files[SETTINGS] = JSON.stringify({ hooks: { PreToolUse } });
  }
  const servers = Object.entries(role.mcp).map(([name, it]) => [name, "url" in it ? { type: "http", ...it } : it]);
  if (servers.length > 0) files[MCP] = JSON.stringify({ mcpServers: Object.fromEntries(servers) });
  const file = (flag: string, path: string) => (path in files ? [flag, `${paths.home}/${path}`] : []);
  return {
    args: [
      ...["-p", "--output-format", "stream-json", "--verbose", "--setting-sources=", "--strict-mcp-config"],
      ...["--permission-mode", "bypassPermissions", conversation.resume ? "--resume" : "--session-id", conversation.id],
      ...option("--model", role.model),
      ...option("--effort", role.thinking === "off" || role.thinking === "minimal" ? "low" : role.thinking),
      // It reports dollars only as a call ends, so only it can stop in time. Rounded up, so that the budget is then spent.
      ...option("--max-budget-usd", usdLeft === undefined ? undefined : (usdLeft + 1e-6).toFixed(6)),
      // A search runs at the vendor, beyond the sandbox's network.
      ...(role.tools ? option("--tools", role.tools.join(",")) : ["--disallowedTools=WebSearch"]),
      ...role.extensions.flatMap((path) => ["--plugin-dir", path]),
      ...file("--settings", SETTINGS),
      ...file("--mcp-config", MCP),
    ],
    stdin: asMessage(prompt),
    env: {
      IS_SANDBOX: "1",
      CLAUDE_CODE_MAX_RETRIES: "2",
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      ...(role.thinking === "off" && { MAX_THINKING_TOKENS: "0" }),
    },
    files,
  };
}

const inputOf = (used: Json) =>
  sum([used.input_tokens, used.cache_read_input_tokens, used.cache_creation_input_tokens]);
const tokensOf = (used: Json) => sum([inputOf(used), used.output_tokens]);

function resetOf(window: Json): number | null {
  const seconds = number(window.resetsAt);
  return seconds === null ? null : seconds * 1000;
}

function windowsOf(limit: Json): AgentEvent[] {
  const windows = { [string(limit.rateLimitType)]: limit, ...record(limit.unifiedWindows) };
  return Object.entries(windows).flatMap(([window, state]) => {
    const used = number(record(state).utilization);
    return used === null ? [] : [{ type: "quota-window", window, used, resetsAt: resetOf(record(state)) }];
  });
}

class ClaudeReader implements Reader {
  readonly #resumed: boolean;
  readonly #usage = unknownUsage();
  /** Tokens of the requests that no `result` has counted yet. Each block of a message repeats its usage. */
  #pending = new Map<string, number>();
  #pendingTotal = 0;
  #result: Json | undefined;
  #limit: Json = {};

  constructor(resumed: boolean) {
    this.#resumed = resumed;
  }

  event(line: Json): AgentEvent[] | undefined {
    switch (line.type) {
      case "system":
        return this.#system(line);
      case "assistant":
        return line.is_api_error_message ? [] : this.#assistant(record(line.message), !line.parent_tool_use_id);
      case "user":
        return records(record(line.message).content)
          .filter((block) => block.type === "tool_result")
          .map(({ tool_use_id, is_error, content }) => ({
            type: "tool-ended",
            id: string(tool_use_id),
            failed: is_error === true,
            output: textOf(content),
          }));
      case "rate_limit_event":
        this.#limit = record(line.rate_limit_info);
        return windowsOf(this.#limit);
      case "result":
        this.#close(line);
        return [{ type: "usage", usage: this.usage() }];
      default:
        return undefined;
    }
  }

  #system(line: Json): AgentEvent[] {
    if (line.subtype === "api_retry") return [{ type: "notice", text: `Retrying after: ${string(line.error)}` }];
    if (line.subtype !== "init") return [];
    this.#result = undefined;
    this.#usage.model = modelOf(line.model);
    return [{ type: "conversation", id: string(line.session_id) }];
  }

  #assistant(message: Json, topLevel: boolean): AgentEvent[] {
    const used = record(message.usage);
    const known = this.#pending.get(string(message.id));
    this.#pendingTotal += tokensOf(used) - (known ?? 0);
    this.#pending.set(string(message.id), tokensOf(used));
    if (topLevel) this.#usage.contextTokens = inputOf(used) || this.#usage.contextTokens;
    const blocks = records(message.content).flatMap((block) =>
      block.type === "tool_use" ? [toolStarted(block.id, block.name, block.input)] : said(string(block.text)),
    );
    return known !== undefined ? blocks : [{ type: "usage", usage: this.usage() }, ...blocks];
  }

  #close(result: Json): void {
    const usage = this.#usage;
    this.#result = result;
    this.#pending.clear();
    this.#pendingTotal = 0;
    // `result.usage` leaves out subagents, and `total_cost_usd` covers earlier calls too.
    const models = Object.values(record(result.model_usage_since_last_result)).map(record);
    const tokens = models.flatMap((it) => [
      it.inputTokens,
      it.outputTokens,
      it.cacheReadInputTokens,
      it.cacheCreationInputTokens,
    ]);
    usage.tokens = sum([usage.tokens, sum(tokens) || tokensOf(record(result.usage))]);
    if (result.model_usage_since_last_result) usage.usd = sum([usage.usd, ...models.map((it) => it.costUSD)]);
    else if (!this.#resumed) usage.usd = number(result.total_cost_usd);
    usage.contextWindow = number(record(record(result.modelUsage)[usage.model ?? ""]).contextWindow);
  }

  usage() {
    const { tokens } = this.#usage;
    return { ...this.#usage, tokens: this.#pending.size > 0 ? sum([tokens, this.#pendingTotal]) : tokens };
  }

  ending(exit: Exit, now: number): AgentEnding {
    const result = this.#result;
    if (!result)
      return /Session ID .* already in use/.test(exit.stderr)
        ? unknownConversation(exit.stderr)
        : unfinished(exit, now);
    const reason = string(result.terminal_reason);
    if (result.is_error === false && (reason === "completed" || !reason))
      return answer(string(result.result), exit, now);
    const errors = Array.isArray(result.errors) ? result.errors.map(string).join("\n") : "";
    const message = string(result.result) || errors || `Claude Code stopped: ${reason || string(result.subtype)}.`;
    if (errors.startsWith("No conversation found")) return unknownConversation(message);
    if (result.subtype === "error_max_budget_usd") return { kind: "interrupted", message };
    if (reason === "prompt_too_long") return { kind: "context-full", message };
    // Only after an API error is the text the CLI's own.
    if (reason && reason !== "api_error")
      return { kind: "failed", message: `Claude Code stopped: ${reason}.\n${message}` };
    const status = number(result.api_error_status);
    const rejected = status === 429 && this.#limit.status === "rejected";
    return rejected ? { kind: "quota", message, resetsAt: resetOf(this.#limit) } : failure(message, status, now);
  }
}

export const translator: Translator = { invoke, reader: ({ conversation }) => new ClaudeReader(conversation.resume) };
