import { expect, test } from "vitest";
import { conformance } from "../agents/conformance.js";
import { desk } from "../agents/harness.js";

for (const type of ["claude", "codex", "pi", "antigravity", "command"]) conformance(type, ["options"]);
for (const type of ["opencode", "gemini"]) conformance(type, ["core", "errors", "options"]);

test.each([
  ["a CLI", (user, flood) => user.fakeClaude(`${flood}; echo '{"type":"result","is_error":false,"result":"done"}'`)],
  ["a command", (user, flood) => user.script(`${flood}; printf done`)],
])("600 MB from %s, with one line of 20 MB, take bounded memory and log, and the answer is read", async (_, open) => {
  using user = desk();
  user.env.SOME_TOKEN = "a-secret-to-look-for";
  const line = JSON.stringify({
    type: "assistant",
    message: { content: [{ type: "text", text: "word ".repeat(800) }] },
  });
  const provider = await open(
    user,
    `head -c 20000000 /dev/zero | tr '\\0' x; echo; yes '${line}' | head -c 580000000; echo`,
  );
  const before = process.memoryUsage.rss();
  let most = before;
  const watch = setInterval(() => (most = Math.max(most, process.memoryUsage.rss())), 20);
  const { ending, log } = await user.call(provider, { keepEvents: false, limits: { totalMs: 900_000 } });
  clearInterval(watch);
  expect(ending.text.endsWith("done")).toBe(true);
  expect(log.length).toBeLessThan(10 << 20);
  expect(most - before).toBeLessThan(200 << 20);
});
