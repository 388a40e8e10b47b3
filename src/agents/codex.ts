import { stringify } from "smol-toml";
import type { AgentEnding, AgentEvent } from "../core/agent-events.js";
import { answer, failure, statusIn, unfinished, unknownConversation } from "./endings.js";
import { type Json, number, record, records, string, sum } from "../core/json.js";
import { modelOf, option, said, unknownUsage } from "./common.js";
import type { Exit, Invocation, Reader, Request, Translator } from "./translator.js";

/** Codex refuses a longer message. */
const LONGEST_PROMPT = 1 << 20;
const PROMPT_FILE = ".jidoka/prompt.md";
const TOOLS = ["command_execution", "file_change", "mcp_tool_call", "web_search", "collab_tool_call"];

function invoke({ prompt, role, conversation, paths, settings, hook }: Request): Invocation {
  const config = {
    ...settings,
    ...(role.thinking && { model_reasoning_effort: role.thinking === "off" ? "none" : role.thinking }),
    approval_policy: "never",
    // It runs at the vendor, beyond the sandbox's network.
    web_search: "disabled",
    project_doc_max_bytes: 0,
    // A login shell would reset PATH, and so lose the toolchains.
    allow_login_shell: false,
    analytics: { enabled: false },
    features: { ...record(settings.features), unbounded_connection_retries: false, plugins: false, apps: false },
    projects: { [paths.workspace]: { trust_level: "untrusted" } },
    mcp_servers: role.mcp,
    ...(hook && {
      hooks: { PreToolUse: [{ matcher: "apply_patch", hooks: [{ type: "command", command: hook.command }] }] },
    }),
  };
  const long = prompt.length > LONGEST_PROMPT;
  const cut = `\n\n[… cut here: read the whole message in ${paths.home}/${PROMPT_FILE} …]\n\n`;
  const half = LONGEST_PROMPT / 2 - cut.length;
  return {
    args: [
      ...["exec", "--json", "--skip-git-repo-check", "-s", "danger-full-access"],
      ...option("-m", role.model),
      ...(hook ? ["--dangerously-bypass-hook-trust"] : []),
      ...(conversation.resume ? ["resume", conversation.id, "-"] : ["-"]),
    ],
    stdin: long ? prompt.slice(0, half) + cut + prompt.slice(-half) : prompt,
    env: {},
    files: { ".codex/config.toml": stringify(config), ...(long && { [PROMPT_FILE]: prompt }) },
  };
}

function summaryOf(item: Json): string {
  const paths = records(item.changes).map((change) => string(change.path));
  return string(item.command) || paths.join(", ") || string(item.tool) || string(item.query);
}

function windowsOf(limits: Json) {
  return ["primary", "secondary"].flatMap((window) => {
    const [percent, seconds] = [number(record(limits[window]).used_percent), number(record(limits[window]).resets_at)];
    if (percent === null) return [];
    return [{ type: "quota-window" as const, window, used: percent / 100, resetsAt: seconds && seconds * 1000 }];
  });
}

class CodexReader implements Reader {
  readonly #conversation: Request["conversation"];
  readonly #usage = unknownUsage();
  /** Codex counts tokens over the whole conversation: these are its totals before this call, and now. */
  #before = 0;
  #total = 0;
  #thread = "";
  #text = "";
  #closing: Json | undefined;
  #windows: ReturnType<typeof windowsOf> = [];

  constructor({ conversation, role }: Request) {
    this.#conversation = conversation;
    this.#usage.model = role.model ?? null;
  }

  event(line: Json): AgentEvent[] | undefined {
    switch (line.type) {
      case "thread.started":
        this.#thread = string(line.thread_id);
        return [{ type: "conversation", id: this.#thread }];
      case "item.started":
      case "item.completed":
        return this.#item(record(line.item), line.type === "item.completed");
      case "turn.completed":
      case "turn.failed":
        this.#closing = line;
        return line.usage ? this.#count(record(line.usage)) : [];
      case "error":
        return [{ type: "notice", text: string(line.message) }];
      default:
        return line.type === "turn.started" || line.type === "item.updated" ? [] : undefined;
    }
  }

  #item(item: Json, completed: boolean): AgentEvent[] {
    const [id, tool] = [string(item.id), string(item.type)];
    if (tool === "agent_message" && completed) return said((this.#text = string(item.text)));
    if (!TOOLS.includes(tool)) return [];
    if (!completed) return [{ type: "tool-started", id, tool, summary: summaryOf(item) }];
    return [{ type: "tool-ended", id, failed: item.status === "failed", output: string(item.aggregated_output) }];
  }

  sessionEvent(line: Json): AgentEvent[] {
    const payload = record(line.payload);
    if (line.type === "turn_context") this.#usage.model = modelOf(payload.model);
    if (payload.type !== "token_count") return [];
    const info = record(payload.info);
    this.#usage.contextTokens = number(record(info.last_token_usage).total_tokens) ?? this.#usage.contextTokens;
    this.#usage.contextWindow = number(info.model_context_window) ?? this.#usage.contextWindow;
    const counted = this.#count(record(info.total_token_usage));
    if (!this.#thread) return [];
    this.#windows = windowsOf(record(payload.rate_limits));
    return [...counted, ...this.#windows];
  }

  #count(total: Json): AgentEvent[] {
    this.#total = Math.max(this.#total, sum([total.input_tokens, total.output_tokens]));
    if (!this.#thread) this.#before = this.#total;
    return [{ type: "usage", usage: this.usage() }];
  }

  usage() {
    return { ...this.#usage, tokens: this.#total - this.#before || null };
  }

  ending(exit: Exit, now: number): AgentEnding {
    const { id, resume } = this.#conversation;
    if (!this.#thread && exit.stderr.includes("no rollout found")) return unknownConversation(exit.stderr);
    if (resume && this.#thread && this.#thread !== id) return unknownConversation(`Codex has no conversation ${id}.`);
    if (!this.#closing) return unfinished(exit, now);
    if (this.#closing.type === "turn.completed") return answer(this.#text, exit, now);
    const message = string(record(this.#closing.error).message);
    const ending = failure(message, statusIn(message), now);
    const spent = Math.max(0, ...this.#windows.map(({ used, resetsAt }) => (used >= 1 ? (resetsAt ?? 0) : 0)));
    return ending.kind === "quota" && spent ? { ...ending, resetsAt: spent } : ending;
  }
}

export const translator: Translator = {
  invoke,
  reader: (request) => new CodexReader(request),
  sessions: ".codex/sessions",
};
