import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { modelServer } from "../support/model-server.js";
import { desk } from "./harness.js";

const emit = (event) => `printf '%s\\n' '${JSON.stringify(event).replaceAll("'", "'\\''")}'\n`;
const INIT = emit({ type: "system", subtype: "init", session_id: "s1" });
const result = (text, more = {}) =>
  emit({ type: "result", is_error: false, terminal_reason: "completed", result: text, ...more });
const tool = (input = {}) =>
  emit({ type: "assistant", message: { content: [{ type: "tool_use", id: "t", name: "Bash", input }] } });
const TOOL_END = emit({ type: "user", message: { content: [{ type: "tool_result", tool_use_id: "t" }] } });
const running = (marker) => execFileSync("ps", ["-eo", "args"], { encoding: "utf8" }).includes(marker);

describe("the command provider", () => {
  test("gets its variables, and a prompt of 1 MB on stdin", async () => {
    using user = desk();
    user.env.NAMED = "passed";
    user.env.UNNAMED = "leaked";
    const provider = await user.script(
      'wc -c; echo "$JIDOKA_ROLE $JIDOKA_ATTEMPT $JIDOKA_CONVERSATION $JIDOKA_RESUME $NAMED $UNNAMED"; echo note > "$JIDOKA_ARTIFACTS/a"',
      { env: ["NAMED"] },
    );
    const { ending, usage } = await user.call(provider, {
      prompt: "ü".repeat(1 << 19),
      attempt: 2,
      conversation: { id: "c1", resume: true },
    });
    expect(ending).toEqual({ kind: "answered", text: "1048576\nbuilder 2 c1 1 passed \n" });
    expect(usage).toMatchObject({ tokens: null, usd: null });
    expect(user.read("state/artifacts/a")).toBe("note\n");
  });

  test.each([
    ["exit 75", "interrupted"],
    ["true", "failed"],
    ["echo '{}'; exit 1", "failed"],
    ["echo '{}'; kill -9 $$", "failed"],
    ['echo "You\'ve hit your limit · resets 2am (UTC)"', "quota"],
    ["echo 'Claude AI usage limit reached|1798944557' >&2; exit 1", "quota"],
    ["echo \"You've hit your limit · resets 2am (UTC)\"; echo '{}'", "answered"],
  ])("`%s`, with its prompt unread, ends as %s", async (script, kind) => {
    using user = desk();
    expect((await user.call(await user.script(script), { prompt: "x".repeat(1 << 20) })).ending.kind).toBe(kind);
  });

  test("runs a script of the repository from the workspace's copy, or from the checkout if it is not committed", async () => {
    using user = desk();
    user.write({
      "repository/a.sh": "#!/bin/sh\necho checkout $1",
      "repository/b.sh": "echo uncommitted",
      "state/workspace/a.sh": "#!/bin/sh\necho workspace $1",
    });
    const says = async (...argv) => (await user.call(await user.open({ type: "command", argv }))).ending.text;
    expect(await says("./a.sh", "a.sh")).toBe("workspace a.sh\n");
    expect(await says("sh", user.at("repository/a.sh"))).toBe("workspace\n");
    expect(await says("sh", "b.sh")).toBe("uncommitted\n");
  });

  test("sees a script outside the repository, and nothing beside it", async () => {
    using user = desk();
    user.write({ "tools/private.txt": "private" });
    const { ending } = await user.call(await user.script(`ls ${user.at("tools")}`));
    expect(ending.text).toBe("agent.sh\n");
  });
});

describe("limits", () => {
  const MINUTE = 60_000;
  const limits = { idleMs: 10 * MINUTE, totalMs: 45 * MINUTE };
  beforeEach(() => void vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] }));
  afterEach(() => void vi.useRealTimers());

  /** Lets an hour pass once an event of this type has been heard. */
  const hourAfter = (type) => ({
    limits,
    onEvent: (event) => event.type === type && setImmediate(() => vi.advanceTimersByTime(60 * MINUTE)),
  });

  test("a silent agent is stopped at the idle limit with all that it started, and its edits stay", async () => {
    using user = desk();
    const provider = await user.fakeClaude(
      `echo kept > kept.txt; setsid sleep 60417 &\n${INIT}${tool()}${TOOL_END}sleep 600`,
    );
    const { ending } = await user.call(provider, hourAfter("tool-ended"));
    expect(ending).toMatchObject({ kind: "timed-out", limit: "idle", message: expect.stringContaining("stalled") });
    expect(user.read("state/workspace/kept.txt")).toBe("kept\n");
    expect(running("sleep 60417")).toBe(false);
  });

  test("while a tool runs, only the total limit applies", async () => {
    using user = desk();
    const { ending } = await user.call(await user.fakeClaude(`${INIT}${tool()}sleep 600`), hourAfter("tool-started"));
    expect(ending).toMatchObject({ kind: "timed-out", limit: "total" });
  });

  test("a command that prints only on stderr is not idle", async () => {
    using user = desk();
    const logFile = user.at("log");
    const calling = user.call(await user.script("while :; do echo . >&2; sleep 0.01; done"), { limits, logFile });
    for (let round = 0; round < 5; round++) {
      const logged = user.read("log") ?? "";
      while ((user.read("log") ?? "") === logged) await setTimeout(5);
      vi.advanceTimersByTime(9 * MINUTE);
    }
    expect((await calling).ending.limit).toBe("total");
  });

  test("an agent that hangs after its answer has not answered", async () => {
    using user = desk();
    const { ending } = await user.call(await user.fakeClaude(`${INIT}${result("done")}sleep 600`), hourAfter("usage"));
    expect(ending.kind).toBe("timed-out");
  });

  test("a signal that has already fired starts nothing", async () => {
    using user = desk();
    const { ending } = await user.call(await user.script("touch ran"), { signal: AbortSignal.abort() });
    expect(ending.kind).toBe("interrupted");
    expect(readdirSync(user.places.workspace)).toEqual([]);
  });

  test("a full disk stops the agent and is thrown", async () => {
    using user = desk();
    const provider = await user.script("echo hello; sleep 60418");
    await expect(user.call(provider, { logFile: "/dev/full" })).rejects.toMatchObject({ code: "ENOSPC" });
    expect(running("sleep 60418")).toBe(false);
  });
});

describe("output", () => {
  test.each([
    ["nothing", "", "failed"],
    ["no closing event", INIT, "failed"],
    ["an empty answer", INIT + result(""), "failed"],
    ["success, then exit 1", `${INIT}${result("done")}exit 1`, "failed"],
    ["subtype success with is_error", INIT + result("Broke", { is_error: true, subtype: "success" }), "failed"],
    ["a second turn that never closes", INIT + result("done") + INIT, "failed"],
    ["a limit notice as its answer", INIT + result("You've hit your 5-hour limit · resets 2:49am (UTC)"), "quota"],
    [
      "a limit notice as its answer, with exit 1",
      `${INIT}${result("You've hit your limit · resets 3pm")}exit 1`,
      "quota",
    ],
    ["a bare limit notice", "echo 'Claude AI usage limit reached|1798944557'; exit 1", "quota"],
    [
      "words about limits before running out of turns",
      INIT + result("usage limit 429", { is_error: true, terminal_reason: "max_turns" }),
      "failed",
    ],
    [
      "noise and unknown events before its answer",
      `echo '{oops'; echo '[1]'\n${emit({ type: "new" })}${INIT}${result("done")}`,
      "answered",
    ],
  ])("a CLI that prints %s", async (_, script, kind) => {
    using user = desk();
    expect((await user.call(await user.fakeClaude(script))).ending.kind).toBe(kind);
  });

  test("a line of 20 MB and a flood of others leave a bounded log, and the result is read", async () => {
    using user = desk();
    const flood = "head -c 20000000 /dev/zero | tr '\\0' x; echo; yes $(seq -s, 300) | head -c 20000000; echo\n";
    const { ending, log, events } = await user.call(await user.fakeClaude(INIT + flood + result("done")));
    expect(ending).toEqual({ kind: "answered", text: "done" });
    expect(log.length).toBeLessThan(10 << 20);
    expect(log).toContain("a line of 20000000 characters cut");
    expect(events.length).toBeLessThan(300);
  });

  test("a secret is in no log, event or answer, also in pieces, from many lines, or where a text is cut", async () => {
    using user = desk();
    user.env.DEPLOY_KEY = "first-line-of-key\nsecond-line-of-key";
    const pieces = "printf second-li; sleep 0.1; printf 'ne-of-key\\n'";
    const command = await user.call(await user.script(`${pieces}; (${pieces}) >&2`));
    const long = emit({
      type: "assistant",
      message: { content: [{ type: "text", text: `${"x".repeat(655)}first-line-of-key${"y".repeat(9000)}` }] },
    });
    const cli = await user.call(
      await user.fakeClaude(
        `${INIT}${pieces}\n${long}${tool({ command: "first-line-of-key" })}${result(user.env.DEPLOY_KEY)}`,
      ),
    );
    expect([command.ending.text, cli.ending.text]).toEqual(["[redacted]\n", "[redacted]"]);
    expect(JSON.stringify([command, cli])).not.toMatch(/first-l|second-l|of-key/);
  });

  test("a conversation id that could pass for a flag is not adopted", async () => {
    using user = desk();
    const provider = await user.fakeClaude(emit({ type: "system", subtype: "init", session_id: "--bare" }));
    expect((await user.call(provider, { conversation: { id: "mine", resume: false } })).conversationId).toBe("mine");
  });
});

test("the write hook reads folder names and exceptions in `writes`", async () => {
  using user = desk();
  const paths = ["docs/a.md", "src/.hidden", "src/gen/a.ts", "src/../top.ts", "/workspace/top.ts", "/artifacts/a"];
  const ask = (path) =>
    `echo '{"tool_input":{"file_path":"${path}"}}' | node ~/.jidoka/hooks/pre-tool.mjs; printf $? >> codes\n`;
  await user.call(await user.fakeClaude(paths.map(ask).join("")), {
    role: { writes: ["./docs/", "src/**", "!src/gen"] },
  });
  expect(user.read("state/workspace/codes")).toBe("002220");
});

test("links that an agent left in its home are not followed", async () => {
  using user = desk();
  user.write({ "user/private/claude-settings.json": "mine" });
  const provider = await user.fakeClaude(
    `cat ~/.jidoka/claude-settings.json >&2; rm -r ~/.jidoka; ln -s ${user.at("user/private")} ~/.jidoka\n${result("done")}`,
  );
  mkdirSync(user.at("state/home/.jidoka"));
  symlinkSync(user.at("user/private/claude-settings.json"), user.at("state/home/.jidoka/claude-settings.json"));
  symlinkSync(user.at("user/private"), user.at("state/home/.jidoka/hooks"));
  expect((await user.call(provider, { role: { writes: ["src/**"] } })).log).toContain("PreToolUse");
  expect(readdirSync(user.at("user/private"))).toEqual(["claude-settings.json"]);
  expect(user.read("user/private/claude-settings.json")).toBe("mine");
  expect(existsSync(user.at("state/home/.jidoka/claude-settings.json"))).toBe(false);
});

test("a refused connection is reported with the line of config that allows it, and that line works", async () => {
  using user = desk();
  using server = await modelServer();
  const { port } = new URL(server.url);
  const ask = `const { hostname, port } = new URL(process.env.http_proxy);
    require("http").get({ hostname, port, path: "${server.url}/", agent: false }, (answer) => console.log(answer.resume().statusCode));`;
  const provider = await user.open({ type: "command", argv: ["node", "-e", ask] });
  const refused = await user.call(provider);
  const line = `roles.builder.network: [localhost:${port}]`;
  expect(refused.events).toContainEqual({ type: "notice", text: expect.stringContaining(line) });
  expect(refused.log).toContain(line);
  expect((await user.call(provider, { role: { network: [`localhost:${port}`] } })).ending.text).toBe("404\n");
});

test("a role setting that the CLI cannot honour is reported", async () => {
  using user = desk();
  user.write({ "bin/codex": "#!/bin/sh\n" });
  user.env.OPENAI_API_KEY = "made-up-key";
  const { events } = await user.call(await user.open({ type: "codex" }), { role: { tools: ["shell"] } });
  expect(events).toEqual([{ type: "notice", text: "roles.builder.tools has no effect on Codex." }]);
});
