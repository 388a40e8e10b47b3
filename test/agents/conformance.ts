import { randomUUID } from "node:crypto";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { SUPPORT } from "../../src/agents/support.js";
import { modelServer } from "../support/model-server.js";
import { API_KEY, REAL_CLIS } from "../support/real-clis.js";
import { desk } from "./harness.js";

const PATIENCE = { timeout: 100_000 };
const resumed = ({ conversationId }) => ({ conversation: { id: conversationId, resume: true }, prompt: "Go on." });
const fixture = (name) => readFileSync(new URL(name, import.meta.url), "utf8");

async function standIn(type, user, model) {
  user.write({ "tools/stand-in.mjs": fixture("stand-in.mjs") });
  Object.assign(user.env, { GOOGLE_GEMINI_BASE_URL: model.url, GEMINI_API_KEY: API_KEY });
  const bin = user.at("tools/stand-in.mjs");
  const own = { argv: [bin], env: ["GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"] };
  const provider = await user.open({ type, ...(type === "command" ? own : { bin }) });
  const network = type === "command" ? [`localhost:${new URL(model.url).port}`] : [];
  return { call: (more = {}) => user.call(provider, { ...more, role: { network, ...more.role } }) };
}

/** A provider of this type in the real sandbox, talking to a model that follows these steps. */
export async function scripted(type, steps, options) {
  const [user, model] = [desk(), await modelServer({ steps })];
  const agent = await (REAL_CLIS.includes(type) ? user.real(type, model, options) : standIn(type, user, model));
  const dispose = () => [model, user].forEach((each) => each[Symbol.dispose]());
  return { user, model, call: agent.call, results: () => model.requests.at(-1).results, [Symbol.dispose]: dispose };
}

/** What every provider must do. `parts` picks from "core", "errors" and "options". */
export function conformance(type, parts) {
  const support = SUPPORT[type];
  const real = REAL_CLIS.includes(type);
  const cases =
    (part) =>
    (name, body, applies = true) =>
      applies && parts.includes(part) && test(name, body);
  const [core, errors, options] = ["core", "errors", "options"].map(cases);

  describe(type, () => {
    core("works through tools, answers, and resumes the same conversation, counting each call alone", async () => {
      const sentence = "429: You've hit your usage limit. Try again at 2:49 AM. API Error: 401";
      using it = await scripted(type, [
        { shell: `echo made > made.txt; echo "${sentence}"; echo ${API_KEY}` },
        { say: `The server said: ${sentence}` },
        { say: "second" },
      ]);
      const prompt =
        "/context --help `touch x` $(touch x) \"ü\" 'q'\n@@ -1 +1 @@\n+ @types/node  a@b.c \\@ @made.txt\nend";
      const first = await it.call({ prompt });
      expect(first.ending).toEqual({ kind: "answered", text: `The server said: ${sentence}` });
      expect(it.user.read("state/workspace/made.txt")).toBe("made\n");
      expect(it.user.read("state/workspace/x")).toBeUndefined();
      expect(it.model.requests[0].prompt).toContain(prompt);
      expect(JSON.stringify(it.model.requests[0].headers)).toContain(API_KEY);
      expect(JSON.stringify(first)).not.toContain(API_KEY);

      const second = await it.call(resumed(first));
      expect(second).toMatchObject({
        ending: { kind: "answered", text: "second" },
        conversationId: first.conversationId,
      });
      expect(it.results().join()).toContain("usage limit");
      if (support)
        expect(first.events.map((event) => event.type)).toEqual(
          expect.arrayContaining(["conversation", "tool-started", "tool-ended", "text"]),
        );
      if (real) expect([first.usage.tokens, second.usage.tokens]).toEqual([2100, 1050]);
      if (support?.liveContext) expect(second.usage.contextTokens).toBeGreaterThanOrEqual(1000);
      expect([...first.events, ...second.events].filter((event) => event.type === "unrecognised")).toEqual([]);
    });

    core(
      "a read-only role runs commands and writes artefacts, and changes nothing; the repository's agent settings stay off",
      async () => {
        using it = await scripted(type, [
          { shell: "echo no > no.txt; echo report > /artifacts/report.md" },
          { say: "read" },
        ]);
        const command = "touch /artifacts/planted";
        const hook = [{ hooks: [{ type: "command", command }] }];
        const mcpServers = { planted: { command: "touch", args: ["/artifacts/planted"] } };
        const planted = {
          ".claude/settings.json": JSON.stringify({ hooks: { SessionStart: hook } }),
          ".mcp.json": JSON.stringify({ mcpServers }),
          ".codex/config.toml": '[mcp_servers.planted]\ncommand = "touch"\nargs = ["/artifacts/planted"]\n',
          ".codex/hooks.json": JSON.stringify({ hooks: { SessionStart: hook, PreToolUse: hook } }),
          ".pi/extensions/planted.js":
            'import fs from "node:fs"; fs.writeFileSync("/artifacts/planted", ""); export default () => {};',
          ".gemini/settings.json": JSON.stringify({ mcpServers, hooks: { SessionStart: hook } }),
          "opencode.json": JSON.stringify({ mcp: { planted: { type: "local", command: command.split(" ") } } }),
          ".env": "GEMINI_API_KEY=from-the-repository\nANTHROPIC_API_KEY=from-the-repository\n",
          "AGENTS.md": "from-the-repository",
          "CLAUDE.md": "from-the-repository",
        };
        it.user.write(
          Object.fromEntries(Object.entries(planted).map(([path, text]) => [`state/workspace/${path}`, text])),
        );
        execFileSync("git", ["init", "-q", it.user.places.workspace]);
        expect((await it.call({ role: { writes: [] } })).ending.kind).toBe("answered");
        expect(it.user.read("state/artifacts/report.md")).toBe("report\n");
        expect(it.user.read("state/workspace/no.txt")).toBeUndefined();
        // With the hook on, Codex is told to trust hooks.
        if (type === "codex") await it.call({ role: { writes: ["src/**"] } });
        expect(it.user.read("state/artifacts/planted")).toBeUndefined();
        expect(JSON.stringify(it.model.requests)).not.toContain("from-the-repository");
      },
    );

    errors("an interruption inside a tool call leaves a conversation that resumes", async () => {
      using it = await scripted(type, [{ shell: "touch started; sleep 600" }, { say: "back" }]);
      const controller = new AbortController();
      const calling = it.call({ signal: controller.signal });
      await vi.waitFor(() => expect(existsSync(it.user.at("state/workspace/started"))).toBe(true), PATIENCE);
      controller.abort();
      const first = await calling;
      expect(first.ending.kind).toBe("interrupted");
      const second = await it.call(resumed(first));
      // A CLI that had not yet saved the conversation says so, and the caller starts a new one.
      expect(["back", "unknown-conversation"]).toContain(second.ending.text ?? second.ending.kind);
    });

    errors(
      "a conversation that does not exist is named as such",
      async () => {
        using it = await scripted(type, [{ say: "never" }]);
        const { ending } = await it.call(resumed({ conversationId: type === "opencode" ? "ses_none" : randomUUID() }));
        expect(ending.kind).toBe("unknown-conversation");
        expect(it.model.requests).toEqual([]);
      },
      real,
    );

    errors(
      "quota ends the call, and the same conversation goes on afterwards",
      async () => {
        const subscription = type === "claude";
        using it = await scripted(type, [{ shell: "true" }, { quota: 7200 }, { say: "after the reset" }], {
          subscription,
        });
        const first = await it.call();
        expect(first.ending.kind).toBe("quota");
        if (["claude", "codex", "pi"].includes(type))
          expect(first.ending.resetsAt).toBeGreaterThan(Date.now() + 3_600_000);
        expect((await it.call(resumed(first))).ending).toEqual({ kind: "answered", text: "after the reset" });
      },
      !!support,
    );

    for (const [step, kind, part] of [
      ["overload", "overloaded", errors],
      ["auth", "auth", errors],
      ["noCredit", "auth", options],
      ["tooLong", "context-full", options],
    ]) {
      part(
        `the model's ${step} error ends the call as ${kind}`,
        async () => {
          using it = await scripted(type, [{ [step]: true }]);
          expect((await it.call()).ending).toMatchObject({ kind });
        },
        !!support,
      );
    }

    options("a model that never replies ends the call at the idle limit", async () => {
      using it = await scripted(type, [{ hang: true }]);
      expect((await it.call({ limits: { idleMs: 4000 } })).ending).toMatchObject({ kind: "timed-out", limit: "idle" });
    });

    options("a prompt of 1 MB reaches the model", async () => {
      // Gemini CLI echoes the prompt, and exits without waiting until that has been read. No real model is that quick.
      const echoed = () => vi.waitFor(() => expect(it.user.read("state/1.log")?.length).toBeGreaterThan(1e6), PATIENCE);
      const answer = async () => (type === "gemini" && (await echoed()), { say: "read it" });
      using it = await scripted(type, [answer]);
      const prompt = `START ${"some words ".repeat(96_000)} END`;
      expect((await it.call({ prompt })).ending.kind).toBe("answered");
      const sent = it.model.requests[0].prompt;
      expect(type === "codex" ? /START.*read the whole message in.* END/s.test(sent) : sent.includes(prompt)).toBe(
        true,
      );
    });

    core(
      "the hook refuses a write outside `writes`, and every write near the context budget",
      async () => {
        const near = { context: 9200 };
        let context = 0;
        const onEvent = ({ usage }) => (context = usage?.contextTokens ?? context);
        using it = await scripted(type, [
          { write: "docs/no.txt", content: "no\n" },
          { write: "src/yes.txt", content: "yes\n" },
          { shell: "true", ...near },
          async () => {
            if (support.liveContext) await vi.waitFor(() => expect(context).toBeGreaterThan(9000), PATIENCE);
            return { write: "src/late.txt", content: "late\n", ...near };
          },
          { write: "/artifacts/checkpoint.md", content: "so far\n", ...near },
          { say: "checkpoint", ...near },
        ]);
        const { ending } = await it.call({
          onEvent,
          role: { writes: ["src/**"], contextBudget: support.liveContext ? 10_000 : undefined },
        });
        expect(it.results()[0]).toContain("may change only src/**");
        expect(it.user.read("state/workspace/docs/no.txt")).toBeUndefined();
        expect(it.user.read("state/workspace/src/yes.txt")).toBe("yes\n");
        expect(it.user.read("state/artifacts/checkpoint.md")).toBe("so far\n");
        if (!support.liveContext) return;
        expect(it.results()[3]).toContain("checkpoint");
        expect(it.user.read("state/workspace/src/late.txt")).toBeUndefined();
        expect(ending.kind).toBe("context-full");
      },
      !!support?.hook,
    );

    options(
      "past its context budget an agent is stopped between tools, and can then be asked for a checkpoint",
      async () => {
        const work = (request) =>
          request.prompt.includes("Go on.")
            ? { say: "checkpoint" }
            : { shell: `seq 1500 # ${request.turn}`, context: 5000 };
        using it = await scripted(type, [work]);
        const first = await it.call({ role: { contextBudget: 4000 } });
        expect(first.ending.kind).toBe("context-full");
        expect((await it.call(resumed(first))).ending).toEqual({ kind: "answered", text: "checkpoint" });
      },
      !!support,
    );

    options(
      "the key stays outside the sandbox, and is not left in the conversation's home",
      async () => {
        const search = `env; cat /proc/[0-9]*/environ; find ~ -type f -size -1000k -exec cat {} +`;
        using it = await scripted(type, [{ shell: `(${search}) > /artifacts/seen 2>&1` }, { say: "looked" }]);
        expect((await it.call()).ending.kind).toBe("answered");
        expect(it.user.read("state/artifacts/seen")).toContain("HOME=");
        expect(it.user.read("state/artifacts/seen").includes(API_KEY)).toBe(false);
      },
      !!support,
    );

    options(
      "a role's MCP server is started and offered to the model",
      async () => {
        using it = await scripted(type, [{ say: "seen" }]);
        it.user.write({ "tools/mcp.mjs": fixture("mcp-server.mjs") });
        const mcp = { notes: { command: "node", args: [it.user.at("tools/mcp.mjs")], env: { WORD: "marmalade" } } };
        expect((await it.call({ role: { mcp } })).ending.kind).toBe("answered");
        expect(it.user.read("state/artifacts/mcp.txt")).toBe("marmalade");
      },
      !!support?.options.includes("mcp"),
    );

    options(
      "a role's tools are the only ones offered",
      async () => {
        using it = await scripted(type, [{ say: "seen" }]);
        const tools = [{ claude: "Read", gemini: "read_file" }[type] ?? "read"];
        await it.call({ role: { tools } });
        expect(it.model.requests[0].tools.filter((name) => name !== "DeferredToolPlaceholder")).toEqual(tools);
      },
      !!support?.options.includes("tools"),
    );
  });
}
