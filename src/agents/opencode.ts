import { stripVTControlCharacters } from "node:util";
import type { AgentEnding, AgentEvent } from "../core/agent-events.js";
import { answer, failure, unfinished, unknownConversation } from "./endings.js";
import { type Json, number, parseSettings, record, string, sum } from "../core/json.js";
import { grown, option, said, toolStarted, unknownUsage } from "./common.js";
import type { Exit, Invocation, Peek, Reader, Request, Translator } from "./translator.js";

const MOST_FAILED_REQUESTS = 2;

function invoke({ prompt, role, conversation, settings }: Request): Invocation {
  const servers = Object.entries(role.mcp).map(([name, it]) => [
    name,
    "url" in it
      ? { type: "remote", url: it.url }
      : { type: "local", command: [it.command, ...(it.args ?? [])], environment: it.env },
  ]);
  const allowed = role.tools && {
    "*": "deny",
    external_directory: "allow",
    ...Object.fromEntries(role.tools.map((tool) => [tool, "allow"])),
  };
  const config = {
    ...settings,
    permission: allowed ?? "allow",
    mcp: Object.fromEntries(servers),
    snapshot: false,
    share: "disabled",
  };
  return {
    args: [
      // --pure rules out a hook, but without it each call first installs a package from npm.
      ...["run", "--format", "json", "--pure", "--print-logs", "--log-level", "ERROR"],
      ...(conversation.resume ? ["-s", conversation.id] : ["--title", "jidoka"]),
      ...option("-m", role.model),
      ...option("--variant", role.thinking),
    ],
    stdin: prompt,
    env: {
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_EXTERNAL_SKILLS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_PROJECT_CONFIG: "1",
    },
    files: { ".config/opencode/opencode.json": JSON.stringify(config) },
  };
}

const PLUGIN_FOLDERS = [".opencode/plugin", ".opencode/plugins"];
export const CONFIG_FILES = ["config.json", "opencode.json", "opencode.jsonc"];
const PROJECT_CONFIGS = [...CONFIG_FILES.slice(1), ...CONFIG_FILES.map((name) => `.opencode/${name}`)];

function mayNamePlugins(text: string | null | undefined): boolean {
  if (text === undefined) return false;
  const config = text === null ? undefined : parseSettings(text);
  return !config || [config.plugin, config.plugins].some((list) => Array.isArray(list) && list.length > 0);
}

/** One of opencode's two plugin loaders ignores every switch. Such a plugin could forge a reviewer's verdict. */
function objection(peek: Peek): string | undefined {
  const path =
    PLUGIN_FOLDERS.find((each) => peek(each) !== undefined) ??
    PROJECT_CONFIGS.find((each) => mayNamePlugins(peek(each)));
  return (
    path &&
    `opencode was not started: it would run the plugins in ${path}, and has no switch against that. Remove them, or give this role another provider.`
  );
}

class OpencodeReader implements Reader {
  readonly #usage = unknownUsage();
  #session = "";
  #text = "";
  #inStep = false;
  #reason = "";
  #error: Json | undefined;
  /** Since the last tool call. */
  #failedRequests = 0;

  constructor({ role }: Request) {
    this.#usage.model = role.model ?? null;
  }

  event(line: Json): AgentEvent[] | undefined {
    const events = this.#translate(line, record(line.part));
    if (!events || this.#session) return events;
    this.#session = string(line.sessionID);
    return [{ type: "conversation", id: this.#session }, ...events];
  }

  #translate(line: Json, part: Json): AgentEvent[] | undefined {
    switch (line.type) {
      case "step_start":
        [this.#inStep, this.#text, this.#reason] = [true, "", ""];
        return [];
      case "text":
        this.#text = grown(this.#text, part.text);
        return said(string(part.text));
      case "tool_use": {
        this.#failedRequests = 0;
        const { input, status, output, error } = record(part.state);
        const ended = { id: string(part.callID), failed: status === "error", output: string(output ?? error) };
        return [toolStarted(part.callID, part.tool, input), { type: "tool-ended", ...ended }];
      }
      case "step_finish": {
        const [usage, total] = [this.#usage, number(record(part.tokens).total)];
        [this.#inStep, this.#reason, this.#error] = [false, string(part.reason), undefined];
        usage.tokens = sum([usage.tokens, total]) || null;
        usage.usd = sum([usage.usd, part.cost]) || null;
        usage.contextTokens = total;
        return [{ type: "usage", usage: this.usage() }];
      }
      case "error":
        this.#error = record(line.error);
        return [];
      default:
        return undefined;
    }
  }

  /** opencode sleeps through a quota and retries other errors for minutes or for ever, and says so only in its log. */
  giveUp(line: string, now: number): AgentEnding | undefined {
    const message = /^timestamp=\S+ level=ERROR .{0,1000}?message="stream error".{0,1000}? error\.error=(.*)/.exec(
      line,
    )?.[1];
    if (message === undefined || line.includes(" small=true ")) return undefined;
    const ending = failure(message, null, now);
    if (ending.kind === "quota" || ending.kind === "auth") return ending;
    return ending.kind !== "failed" && ++this.#failedRequests >= MOST_FAILED_REQUESTS ? ending : undefined;
  }

  /** A tool is reported only once it has finished. */
  busy(): boolean {
    return this.#inStep;
  }

  usage() {
    return { ...this.#usage };
  }

  ending(exit: Exit, now: number): AgentEnding {
    if (this.#error) {
      const { message, statusCode } = record(this.#error.data);
      return failure(string(message) || string(this.#error.name), number(statusCode), now);
    }
    if (this.#reason === "stop") return answer(this.#text, exit, now);
    const stderr = stripVTControlCharacters(exit.stderr);
    return !this.#session && stderr.includes("Session not found")
      ? unknownConversation(stderr)
      : unfinished({ ...exit, stderr }, now);
  }
}

export const translator: Translator = { objection, invoke, reader: (request) => new OpencodeReader(request) };
