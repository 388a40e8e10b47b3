// The four wire formats of the scripted model. Each reads a request into one shape, and writes a reply or an error.
// A reply is `{ text }` or `{ tool: { name, input } }`, with `usage: { input, output }`.
import { randomUUID } from "node:crypto";

const newId = (prefix) => `${prefix}_${randomUUID().replaceAll("-", "").slice(0, 20)}`;
const blocks = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const words = (content) => blocks(content).flatMap((block) => block.text ?? []);
const named = (frames) => frames.map((frame) => `event: ${frame.type}\ndata: ${JSON.stringify(frame)}\n\n`).join("");
const bare = (frames) => frames.map((frame) => `data: ${JSON.stringify(frame)}\n\n`).join("");
const from = (messages, role) => messages.filter((message) => message.role === role);

const anthropic = {
  name: "anthropic",
  path: /\/v1\/messages$/,
  read: ({ messages, tools = [] }) => ({
    tools: tools.map((tool) => tool.name),
    prompts: from(messages, "user").flatMap((message) => words(message.content)),
    results: messages
      .flatMap((message) => blocks(message.content))
      .flatMap((block) => (block.type === "tool_result" ? [words(block.content).join("\n")] : [])),
    turn: from(messages, "assistant").length,
  }),
  reply: ({ text, tool, usage }, { model }) =>
    named([
      {
        type: "message_start",
        message: {
          id: newId("msg"),
          type: "message",
          role: "assistant",
          model,
          content: [],
          usage: { input_tokens: usage.input, output_tokens: 1 },
        },
      },
      {
        type: "content_block_start",
        index: 0,
        content_block: tool
          ? { type: "tool_use", id: newId("toolu"), name: tool.name, input: {} }
          : { type: "text", text: "" },
      },
      {
        type: "content_block_delta",
        index: 0,
        delta: tool
          ? { type: "input_json_delta", partial_json: JSON.stringify(tool.input) }
          : { type: "text_delta", text },
      },
      { type: "content_block_stop", index: 0 },
      {
        type: "message_delta",
        delta: { stop_reason: tool ? "tool_use" : "end_turn" },
        usage: { output_tokens: usage.output },
      },
      { type: "message_stop" },
    ]),
  error(kind, resetsAt) {
    const [status, type, message] = {
      quota: [429, "rate_limit_error", "Usage limit reached for this account."],
      overload: [529, "overloaded_error", "Overloaded"],
      auth: [401, "authentication_error", "invalid x-api-key"],
      noCredit: [400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."],
      tooLong: [400, "invalid_request_error", "prompt is too long: 1200000 tokens > 1000000 maximum"],
    }[kind];
    const headers = kind === "quota" && { ...anthropic.window(1, resetsAt), "retry-after": "3600" };
    return { status, headers, body: { type: "error", error: { type, message } } };
  },
  window: (used, resetsAt) => ({
    "anthropic-ratelimit-unified-status": used < 1 ? "allowed_warning" : "rejected",
    "anthropic-ratelimit-unified-representative-claim": "five_hour",
    "anthropic-ratelimit-unified-reset": resetsAt,
    "anthropic-ratelimit-unified-5h-utilization": used,
    "anthropic-ratelimit-unified-5h-reset": resetsAt,
  }),
};

const openAi = {
  error(kind, resetsAt) {
    const [status, code, message] = {
      quota: [429, "usage_limit_reached", "The usage limit has been reached"],
      overload: [503, "server_is_overloaded", "The server is overloaded."],
      auth: [401, "invalid_api_key", "Incorrect API key provided."],
      noCredit: [
        429,
        "insufficient_quota",
        "You exceeded your current quota, please check your plan and billing details.",
      ],
      tooLong: [400, "context_length_exceeded", "Your input exceeds the context window of this model."],
    }[kind];
    const headers = kind === "quota" && { ...openAi.window(1, resetsAt), "retry-after": "3600" };
    const limit = kind === "quota" && { plan_type: "plus", resets_at: resetsAt };
    return { status, headers, body: { error: { type: code, code, message, ...limit } } };
  },
  window: (used, resetsAt) => ({
    "x-codex-primary-used-percent": used * 100,
    "x-codex-primary-window-minutes": 300,
    "x-codex-primary-reset-at": resetsAt,
  }),
};

function responseItem({ text, tool }) {
  if (!tool) return { type: "message", id: newId("msg"), role: "assistant", content: [{ type: "output_text", text }] };
  const call = { id: newId("fc"), call_id: newId("call"), name: tool.name };
  return typeof tool.input === "string"
    ? { type: "custom_tool_call", ...call, input: tool.input }
    : { type: "function_call", ...call, arguments: JSON.stringify(tool.input) };
}

const toolNames = (tools = []) => tools.flatMap((tool) => (tool.tools ? toolNames(tool.tools) : (tool.name ?? [])));

const responses = {
  ...openAi,
  name: "responses",
  path: /\/responses$/,
  read: ({ input, tools }) => ({
    tools: [
      ...toolNames(tools),
      ...input.flatMap((item) => (item.type === "additional_tools" ? toolNames(item.tools) : [])),
    ],
    prompts: from(input, "user").flatMap((message) => words(message.content)),
    results: input.flatMap((item) => (item.type?.endsWith("_output") ? [words(item.output).join("\n")] : [])),
    turn: input.filter((item) => item.role === "assistant" || item.type?.endsWith("_call")).length,
  }),
  reply(reply) {
    const [id, item, { input, output }] = [newId("resp"), responseItem(reply), reply.usage];
    const usage = { input_tokens: input, output_tokens: output, total_tokens: input + output };
    return named([
      { type: "response.created", response: { id } },
      { type: "response.output_item.added", output_index: 0, item },
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response: { id, status: "completed", usage } },
    ]);
  },
};

const chat = {
  ...openAi,
  name: "chat",
  path: /\/chat\/completions$/,
  read: ({ messages, tools = [] }) => ({
    tools: tools.map((tool) => tool.function.name),
    prompts: from(messages, "user").flatMap((message) => words(message.content)),
    results: from(messages, "tool").map((message) => words(message.content).join("\n")),
    turn: from(messages, "assistant").length,
  }),
  reply({ text, tool, usage: { input, output } }, { model }) {
    const chunk = { id: newId("chatcmpl"), object: "chat.completion.chunk", model };
    const call = tool && { name: tool.name, arguments: JSON.stringify(tool.input) };
    const delta = tool
      ? { tool_calls: [{ index: 0, id: newId("call"), type: "function", function: call }] }
      : { content: text };
    return `${bare([
      { ...chunk, choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
      { ...chunk, choices: [{ index: 0, delta: {}, finish_reason: tool ? "tool_calls" : "stop" }] },
      {
        ...chunk,
        choices: [],
        usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
      },
    ])}data: [DONE]\n\n`;
  },
};

const gemini = {
  name: "gemini",
  path: /:streamGenerateContent$/,
  read: ({ contents, tools = [] }) => ({
    tools: tools.flatMap((tool) => tool.functionDeclarations ?? []).map((tool) => tool.name),
    prompts: from(contents, "user").flatMap((message) => words(message.parts)),
    results: contents
      .flatMap((message) => message.parts)
      .flatMap((part) => (part.functionResponse ? [Object.values(part.functionResponse.response).join("\n")] : [])),
    turn: from(contents, "model").length,
  }),
  reply: ({ text, tool, usage: { input, output } }) =>
    bare([
      {
        candidates: [
          {
            finishReason: "STOP",
            content: {
              role: "model",
              parts: [tool ? { functionCall: { name: tool.name, args: tool.input } } : { text }],
            },
          },
        ],
        usageMetadata: { promptTokenCount: input, candidatesTokenCount: output, totalTokenCount: input + output },
      },
    ]),
  error(kind) {
    const [code, status, message] = {
      quota: [429, "RESOURCE_EXHAUSTED", "Quota exceeded."],
      overload: [503, "UNAVAILABLE", "The model is overloaded."],
      auth: [401, "UNAUTHENTICATED", "API key not valid."],
      noCredit: [403, "PERMISSION_DENIED", "This project is out of credits."],
      tooLong: [
        400,
        "INVALID_ARGUMENT",
        "The input token count (1200000) exceeds the maximum number of tokens allowed.",
      ],
    }[kind];
    const daily = {
      "@type": "type.googleapis.com/google.rpc.QuotaFailure",
      violations: [{ quotaId: "RequestsPerDay" }],
    };
    return { status: code, body: { error: { code, status, message, details: kind === "quota" ? [daily] : [] } } };
  },
  window: () => ({}),
};

export const WIRES = [anthropic, responses, chat, gemini];
