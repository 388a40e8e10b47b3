import { existsSync, readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { SUPPORT } from "../../src/agents/support.js";
import { Lines } from "../../src/dispatch/lines.js";
import { REAL_CLIS } from "../support/real-clis.js";
import { ROLE } from "./harness.js";

const CAPTURES = fileURLToPath(new URL("../fixtures/captures", import.meta.url));
const read = (path) => (existsSync(`${CAPTURES}/${path}`) ? readFileSync(`${CAPTURES}/${path}`, "utf8") : "");
const linesOf = (cli, name) =>
  read(`${cli}/${name}.jsonl`)
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

async function follow(cli, lines, exit = {}) {
  const { translator } = await import(`../../src/agents/${cli}.ts`);
  const reader = translator.reader({ role: ROLE, conversation: { id: "id", resume: false } });
  const events = lines.flatMap((line) => reader.event(line) ?? { type: "unrecognised" });
  return { events, usage: reader.usage(), ending: reader.ending({ code: 0, stdout: "", stderr: "", ...exit }, 0) };
}

const ENDINGS = {
  answered: [
    "success",
    "resume",
    "overload-recovered",
    "quota-warning",
    "hook-denial",
    "background-task",
    "structured-output",
  ],
  quota: ["quota", "quota-api-key"],
  overloaded: ["overload", "rate-limit"],
  auth: ["auth", "not-logged-in"],
  "unknown-conversation": ["unknown-session"],
};
/** These were killed before they said anything final. */
const UNFINISHED = ["opencode/quota", "codex/unreachable"];

describe.each(REAL_CLIS)("captured output of %s", (cli) => {
  const names = readdirSync(`${CAPTURES}/${cli}`).flatMap((file) => /(.*)\.jsonl$/.exec(file)?.[1] ?? []);

  test.each(names)("%s is judged by its closing event, even with exit code 0", async (name) => {
    const { ending, events } = await follow(cli, linesOf(cli, name), { stderr: read(`${cli}/${name}.stderr`) });
    const kind = Object.keys(ENDINGS).find((each) => ENDINGS[each].includes(name));
    expect(ending.kind).toBe(UNFINISHED.includes(`${cli}/${name}`) ? "failed" : kind);
    expect(events).not.toContainEqual({ type: "unrecognised" });
  });

  test("a success gives its answer, tools and tokens, and cut short anywhere it is no answer", async () => {
    const lines = linesOf(cli, "success");
    const { ending, usage, events } = await follow(cli, lines);
    expect(ending.text).toBe("Created hello.txt and checked it.");
    expect(usage.tokens).toBe(4350);
    expect(events.findLast((event) => event.type === "tool-started").summary).toContain("cat hello.txt");
    for (let end = 0; end < lines.length; end++)
      expect((await follow(cli, lines.slice(0, end))).ending.kind).toBe("failed");
  });

  test("no field of the wrong type makes the translator throw", async () => {
    const text = JSON.stringify(["success", "quota", "auth"].flatMap((name) => linesOf(cli, name)));
    const keys = [...new Set([...text.matchAll(/"(\w+)":/g)].map((match) => match[1]))];
    await fc.assert(
      fc.asyncProperty(fc.subarray(keys, { maxLength: 4 }), fc.jsonValue({ maxDepth: 2 }), async (broken, junk) => {
        const { usage } = await follow(
          cli,
          JSON.parse(text, (key, value) => (broken.includes(key) ? junk : value)),
        );
        expect(usage.tokens === null || usage.tokens >= 0).toBe(true);
      }),
      { seed: 1, numRuns: 150 },
    );
  });
});

test("Claude Code's cost is that of this call, and its quota has a window and a reset time", async () => {
  expect((await follow("claude", linesOf("claude", "resume"))).usage).toMatchObject({
    usd: expect.closeTo(0.00106, 6),
    tokens: 1850,
  });
  expect((await follow("claude", linesOf("claude", "quota"))).ending.resetsAt).toBe(1798944557000);
  expect((await follow("claude", linesOf("claude", "quota-warning"))).events).toContainEqual({
    type: "quota-window",
    window: "five_hour",
    used: 0.92,
    resetsAt: 1798944897000,
  });
});

test("a reset that is given as a duration is counted from now", async () => {
  const { ending } = await follow("antigravity", [], {
    code: 3,
    stderr: "AGY_ERROR: RESOURCE_EXHAUSTED (code 429). Resets in 7m11s\n",
  });
  expect(ending).toMatchObject({ kind: "quota", resetsAt: 431_000 });
});

test("lines are the same however the stream is cut", () => {
  fc.assert(
    fc.property(fc.array(fc.string({ unit: fc.constantFrom("a", "é", "\n") })), (chunks) => {
      const lines = new Lines();
      expect([...chunks, "\n"].flatMap((chunk) => lines.push(chunk))).toEqual(
        chunks.join("").split("\n").filter(Boolean),
      );
    }),
    { seed: 1 },
  );
});

describe("what is supported", () => {
  const file = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

  test("the table in the docs is the one that the code reads", () => {
    const rows = /^## Support\n[^|]*((?:\|.*\n)+)/m.exec(file("docs/providers.md"))[1].trim().split("\n").slice(2);
    const yes = (value) => (value ? "yes" : "no");
    expect(
      rows.map((row) =>
        row
          .split("|")
          .slice(1, -1)
          .map((cell) => cell.trim()),
      ),
    ).toEqual(
      Object.entries(SUPPORT).map(([type, it]) => [
        `\`${type}\``,
        it.title,
        it.version,
        yes(it.run),
        yes(it.hook),
        yes(it.liveContext),
        it.options.join(", "),
      ]),
    );
  });

  test("the versions that count as tested are the ones that the tests install", () => {
    const pinned = [...file("scripts/setup/for-agents.sh").matchAll(/^npm_tool (\w+) \S+@(\S+)$/gm)].map((match) =>
      match.slice(1),
    );
    expect(pinned).toEqual(Object.entries(SUPPORT).flatMap(([type, it]) => (it.run ? [[type, it.version]] : [])));
  });
});
