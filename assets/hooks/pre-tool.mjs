// The hook of Claude Code, Codex and Gemini CLI: a tool call on stdin, refused by exit code 2.
import { json } from "node:stream/consumers";
import { patched, refusal } from "./rules.mjs";

const { tool_input: input, cwd } = await json(process.stdin);
const path = input.file_path ?? input.notebook_path;
const reason = refusal(path ? [path] : patched(input.command), cwd);
if (reason) {
  console.error(reason);
  process.exitCode = 2;
}
