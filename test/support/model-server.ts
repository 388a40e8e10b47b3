import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { WIRES } from "./model-server-wire.js";

const ERRORS = ["quota", "overload", "auth", "noCredit", "tooLong"];
const SESSION_HEADERS = ["x-claude-code-session-id", "session-id", "session_id", "x-session-affinity"];
/** More than any CLI retries. */
const MOST_REPEATS = 12;

const patchOf = (path, content) =>
  [
    "*** Begin Patch",
    `*** Add File: ${path}`,
    ...content
      .replace(/\n$/, "")
      .split("\n")
      .map((line) => `+${line}`),
    "*** End Patch",
  ].join("\n");

/** Each CLI's own tool for a step. The first that the request offers is used. */
function toolsFor({ shell, write, content = "" }, { body }) {
  if (shell !== undefined) {
    const command = { cmd: shell, yield_time_ms: 30_000 };
    return {
      Bash: { command: shell },
      bash: { command: shell, description: "scripted" },
      run_shell_command: { command: shell },
      exec_command: command,
      exec: `// @exec: {"yield_time_ms": 60000}\ntext((await tools.exec_command(${JSON.stringify(command)})).output)`,
    };
  }
  // On a Claude subscription pi borrows Claude Code's names for its own tools.
  const borrowed = body.tools?.find(({ name }) => name === "Write")?.input_schema.properties.path;
  return {
    Write: { [borrowed ? "path" : "file_path"]: write, content },
    write: { path: write, filePath: write, content },
    write_file: { file_path: write, content },
    apply_patch: patchOf(write, content),
    exec: `text(await tools.apply_patch(${JSON.stringify(patchOf(write, content))}))`,
  };
}

function replyOf(step, request) {
  const usage = { input: step.context ?? 1000, output: 50 };
  if (step.say !== undefined)
    return { usage, text: typeof step.say === "string" ? step.say : JSON.stringify(step.say) };
  if (step.tool) return { usage, tool: { name: step.tool, input: step.input ?? {} } };
  const [name, input] = Object.entries(toolsFor(step, request)).find(([each]) => request.tools.includes(each)) ?? [];
  if (!name) throw new Error(`No tool among ${request.tools} can do ${JSON.stringify(step)}.`);
  return { usage, tool: { name, input } };
}

function matches({ match = "" }, request) {
  if (typeof match === "function") return match(request);
  return typeof match === "string" ? request.prompt.includes(match) : match.test(request.prompt);
}

async function nextStep(script, request) {
  const call = JSON.stringify([SESSION_HEADERS.map((name) => request.headers[name]), request.turn, request.prompt]);
  const held = script.failing.get(call);
  if (held && held.repeats++ < MOST_REPEATS) return held.step;
  const index = script.each ? request.turn : script.next++;
  const entry = script.steps[Math.min(index, script.steps.length - 1)];
  const step = typeof entry === "function" ? await entry(request) : entry;
  if (index >= script.steps.length && typeof entry !== "function" && (step.shell ?? step.write ?? step.tool)) {
    throw new Error("The script has run out of steps.");
  }
  if (ERRORS.some((kind) => step[kind]) && !step.once) script.failing.set(call, { step, repeats: 0 });
  return step;
}

/**
 * A scripted model on loopback that speaks Anthropic Messages, OpenAI Responses, Chat Completions and Gemini.
 *
 * A script is `{ match?, steps, each? }`. A request goes to the first script whose `match` (a string, a RegExp or a
 * function of the request) fits the conversation's user messages, and takes that script's next step; the last step
 * repeats. With `each`, every conversation goes through the steps from the start. A step is one of:
 *
 * - `{ shell: "npm test" }`, `{ write: "a.txt", content }` or `{ tool: "Name", input }`: a tool call
 * - `{ say: "text" }` or `{ say: { an: "envelope" } }`: the final answer
 * - `{ quota: secondsUntilReset }`, or `overload`, `auth`, `noCredit` or `tooLong: true`: an error. The CLI's own retries
 *   get it too, so it ends that call, unless it has `once: true`
 * - `{ hang: true }`: no reply
 * - a function, which may be async, from the request to a step
 *
 * A reply may add `context` (its input tokens, 1000 by default; output is 50) and `window` (quota used, 0 to 1).
 * `requests` records `{ api, url, headers, body, model, tools, prompt, results, turn }` for each request.
 */
export async function modelServer(...scripts) {
  const start = (script) => ({ ...script, next: 0, failing: new Map() });
  const state = scripts.map(start);
  const requests = [];

  async function serve(incoming, response) {
    const bytes = await buffer(incoming);
    const { url, headers } = incoming;
    const wire = WIRES.find(({ path }) => path.test(url.split("?")[0]));
    if (!wire || incoming.method !== "POST") return response.writeHead(404).end();
    const body = JSON.parse(bytes.toString());
    const { prompts, ...read } = wire.read(body);
    const model = body.model ?? /models\/(.*):/.exec(url)?.[1];
    const request = { api: wire.name, url, headers, body, model, prompt: prompts.join("\n"), ...read };
    // A request with no tools is a side call, for a title or a summary.
    let step = { say: "A side call." };
    if (request.tools.length > 0) {
      requests.push(request);
      const script = state.find((each) => matches(each, request));
      if (!script) throw new Error(`No script matches: ${request.prompt.slice(-300)}`);
      step = await nextStep(script, request);
    }
    if (step.hang) return;
    const resetsAt = Math.ceil(Date.now() / 1000) + (typeof step.quota === "number" ? step.quota : 3600);
    const kind = ERRORS.find((each) => step[each]);
    if (kind) {
      const error = wire.error(kind, resetsAt);
      return response
        .writeHead(error.status, { "content-type": "application/json", ...error.headers })
        .end(JSON.stringify(error.body));
    }
    const frames = wire.reply(replyOf(step, request), body);
    response
      .writeHead(200, { "content-type": "text/event-stream", ...(step.window && wire.window(step.window, resetsAt)) })
      .end(frames);
  }

  const server = createServer((incoming, response) =>
    serve(incoming, response).catch((error) => {
      const body = { error: { type: "invalid_request_error", message: `Scripted model: ${error.message}` } };
      response.writeHead(400, { "content-type": "application/json" }).end(JSON.stringify(body));
    }),
  );
  // Codex tries a WebSocket first, and takes this status as the sign to use HTTP.
  server.on("upgrade", (_, socket) =>
    socket.on("error", () => {}).end("HTTP/1.1 426 Upgrade Required\r\ncontent-length: 0\r\n\r\n"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    /** Adds a script, ahead of the earlier ones. */
    script: (script) => void state.unshift(start(script)),
    [Symbol.dispose]() {
      server.close();
      server.closeAllConnections();
    },
  };
}
