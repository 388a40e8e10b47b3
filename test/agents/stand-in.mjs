#!/usr/bin/env node
// A small agent for the providers that have no real program here: `command`, and Antigravity as it is documented.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";

const { env, argv } = process;
const agy = !env.JIDOKA_ROLE;
const print = (event, body) => console.log(JSON.stringify({ event, conversation_id: "agy-1", [event]: body }));
const stdin = await text(process.stdin);
const history = `${env.HOME}/history.json`;
const resumed = agy ? argv.includes("--conversation") : env.JIDOKA_RESUME === "1";
const messages = resumed && existsSync(history) ? JSON.parse(readFileSync(history, "utf8")) : [];
messages.push({ role: "user", content: agy ? JSON.parse(stdin).message.content : stdin });
if (agy) print("init", {});

function save() {
  writeFileSync(`${history}.new`, JSON.stringify(messages));
  renameSync(`${history}.new`, history);
}

for (;;) {
  save();
  const response = await fetch(`${env.GOOGLE_GEMINI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "x-goog-api-key": env.GEMINI_API_KEY },
    body: JSON.stringify({ messages, tools: [{ function: { name: "bash" } }] }),
  });
  if (!response.ok) {
    console.error(`AGY_ERROR: ${response.status} ${await response.text()}`);
    process.exit(3);
  }
  const { delta } = JSON.parse(/^data: (.*)/.exec(await response.text())[1]).choices[0];
  messages.push(delta);
  if (!delta.tool_calls) {
    save();
    if (agy) print("result", { status: "SUCCESS", response: delta.content });
    else process.stdout.write(delta.content);
    break;
  }
  const { command } = JSON.parse(delta.tool_calls[0].function.arguments);
  const step = { step_index: messages.length, step_type: "tool", tool_name: "run_command" };
  if (agy) print("step_update", { ...step, state: "ACTIVE", tool_info: { parameters: { CommandLine: command } } });
  const output = spawnSync(`exec 2>&1; ${command}`, { shell: true, encoding: "utf8" }).stdout;
  if (agy) print("step_update", { ...step, state: "DONE", tool_info: { output } });
  messages.push({ role: "tool", content: output });
}
