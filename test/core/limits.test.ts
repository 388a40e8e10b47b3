import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { translator as codex } from "../../src/agents/codex.js";
import { translator as command } from "../../src/agents/command.js";
import { parseConfigFile } from "../../src/config/parse.js";
import { repositoryFile } from "../../src/config/schema.js";
import { readEnvelope } from "../../src/core/envelope-text.js";
import { envelopes } from "../../src/core/envelopes.js";
import { Redactor } from "../../src/core/redact.js";
import { Listener } from "../../src/dispatch/listener.js";
import { afterSetback } from "../../src/dispatch/quota.js";
import { settleFlakiness } from "../../src/gates/proof/flaky.js";
import { reportParser } from "../../src/gates/reports/read.js";
import { draftsEnvelope } from "../../src/intake/backlog/drafts.js";
import { IssueFolder } from "../../src/intake/backlog/folder.js";
import { describeFindings } from "../../src/phases/prompt.js";
import { LogFile } from "../../src/system/log-file.js";
import { scratch, writeFiles } from "../support/scratch.js";

const MB = 1 << 20;
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

describe("a config", () => {
  const read = (text) => () => parseConfigFile("config.yaml", text, repositoryFile);
  const aliases = (count) => `protect: [${times(count, (n) => `&a${n} x, *a${n}`)}]`;
  const lenses = (count) => `review: { lenses: { ${times(count, (n) => `l${n}: {}`)} } }`;

  test.each([
    ["words and signs", (count) => `protect: [${"a,".repeat(count)}]`, 10_000, 26_000, /limit of 50000 words/],
    ["aliases", aliases, 100, 101, /limit of 100 aliases/],
    ["lenses", lenses, 8, 9, /at most 8 lenses/],
    ["sceptics", (count) => `review: { sceptics: ${count} }`, 9, 10, /sceptics: .*9/],
  ])("may hold only so many %s", (_, make, within, past, refusal) => {
    expect(read(make(within))).not.toThrow();
    expect(read(make(past))).toThrow(refusal);
  });

  test("that is nested without end is refused", () => expect(read("- ".repeat(12_000))).toThrow(/nested too deeply/));

  test("cannot set a wait so long that its timer would fire at once", () =>
    expect(read("services: { db: { run: db, timeout: 99d } }")().value.services.db.timeout).toBe(2 ** 31 - 1));

  test("with many faults names the first twenty", () =>
    expect(read(times(25, (n) => `k${n}: 1`).join("\n"))).toThrow(/:20: k19.*\n… and 5 more$/));
});

test.each([
  ["notes", (size) => `\n${"x".repeat(size)}`, MB - 100, MB, /at most 1 MB/],
  ["commands", (size) => `COMMANDS: make ${"x".repeat(size)}\n\n${"Notes. ".repeat(9000)}`, 7900, 8000, /over 8000/],
])("an issue with too much in its %s is refused", (_, make, within, past, refusal) => {
  using folder = scratch();
  const text = (size) => `# A title\nOUTCOME: Done.\n${make(size)}`;
  writeFiles(folder.path, { "ISSUE-1.md": text(within), "ISSUE-2.md": text(past) });
  expect(new IssueFolder(folder.path).read()).toMatchObject({
    issues: [{ number: 1 }],
    problems: [{ message: expect.stringMatching(refusal) }],
  });
});

const draft = { title: "a", outcome: "b", acceptance: [], blockers: [] };

test.each([
  ["levels", envelopes.base, (count) => `"a":${"[".repeat(count - 1)}${"]".repeat(count - 1)}`, 64, /at most 64 deep/],
  ["values", envelopes.base, (count) => `"a":[${times(count - 4, () => 0)}]`, 100_000, /more than 100000 values/],
  ["drafts", draftsEnvelope, (count) => `"issues":${JSON.stringify(times(count, () => draft))}`, 200, /200/],
])("an envelope may hold only so many %s", (_, schema, make, most, refusal) => {
  const read = (count) => readEnvelope(`{"status":"success","summary":"",${make(count)}}`, schema);
  expect(read(most).problem).toBeUndefined();
  expect(read(most + 1).problem).toMatch(refusal);
});

describe("a check's reports", () => {
  const goTest = (name) => `pkg\n=== RUN ${name}\n--- PASS: ${name} (0s)\nPASS`;

  test("share a million lines", async () => {
    const parse = reportParser(String);
    await parse("lines", "\n".repeat(600_000), "first");
    await expect(parse("standard", "<a/>".repeat(400_001), "second")).rejects.toThrow(/a million lines or XML tags/);
  });

  test("nest tests at most 64 deep", async () => {
    const parse = (depth) => reportParser(String)("go", goTest(times(depth, () => "a").join("/")), "go");
    expect((await parse(64)).tests).toHaveLength(1);
    await expect(parse(65)).rejects.toThrow(/more than 64 deep/);
  });

  test("may not have a vast tag or record", async () => {
    const tag = `<testsuite ${times(1001, (n) => `a${n}=""`).join(" ")}/>`;
    await expect(reportParser(String)("standard", tag, "r.xml")).rejects.toThrow(/more than 1000 attributes/);
    const lines = `{}\n{"path":["${"a".repeat(8 * MB)}"],"status":"passed"}\n{"finished":true}`;
    expect(await reportParser(String)("lines", lines, "out")).toMatchObject({ tests: [], gaps: [expect.any(String)] });
  });

  test("cannot multiply one long name past 128 MB", async () => {
    const xml = `<testsuite name="${"a".repeat(MB / 16)}">${"<testcase/>".repeat(2100)}</testsuite>`;
    await expect(reportParser(String)("standard", xml, "r.xml")).rejects.toThrow(/names and messages pass 128 MB/);
  });

  test("in TAP show a failure's YAML unparsed, and go on past a progress bar", async () => {
    const tap = "1..2\nnot ok 1 a\n  ---\n  got: &a [*a]\n  log: |\n    ok 9\n  ...\n10%\r100%\nok 2 b\n";
    expect(await reportParser(String)("tap", tap, "out")).toMatchObject({
      tests: [{ status: "failed", message: "got: &a [*a]\nlog: |\n  ok 9" }, { status: "passed" }],
      gaps: [],
    });
  });
});

test("more than ten new failures are not run again", async () => {
  const outcome = (count, status) => ({
    exitCode: Number(status === "failed"),
    report: { tests: times(count, (n) => ({ runner: "tap", path: [`${n}`], status })), gaps: [] },
  });
  const settle = (count) =>
    settleFlakiness("test", outcome(count, "failed"), undefined, () => outcome(count, "passed"));
  expect([(await settle(10)).outcome.exitCode, (await settle(11)).outcome.exitCode]).toEqual([0, 1]);
});

test("of a command's output the end is its answer, and only its start makes events", () => {
  const [reader, events] = [command.reader(), []];
  const parts = { reader, redactor: new Redactor(), log: { write() {} }, onEvent: (event) => events.push(event) };
  const listener = new Listener("id", parts);
  for (const chunk of [...times(300, () => "x".repeat(10_000)), "END"]) listener.stdout(chunk);
  const { text } = reader.ending(listener.end(0), 0);
  expect([text.length, text.slice(-3), events.length]).toEqual([2 * MB, "END", 200]);
  expect(events[0].text).toContain("8000 characters cut");
});

test("Codex gets both ends of a prompt that is too long for it, and a file with the whole", () => {
  const prompt = `START${"x".repeat(MB)}END`;
  const request = { prompt, role: { mcp: {} }, conversation: {}, paths: { home: "/h", workspace: "/w" }, settings: {} };
  const { stdin, files } = codex.invoke(request);
  expect(stdin.length).toBeLessThanOrEqual(MB);
  expect(stdin.replace(/x{9,}/g, "")).toMatch(/^START[^]*\/h\/.jidoka\/prompt.md[^]*END$/);
  expect(files[".jidoka/prompt.md"] === prompt).toBe(true);
});

test("a log keeps its first 8 MB and its last 1 MB", () => {
  using folder = scratch();
  const path = join(folder.path, "log");
  {
    using log = new LogFile(path);
    for (const letter of "abcdefghijkl") log.write(letter.repeat(MB));
  }
  const text = readFileSync(path, "utf8");
  expect(text.slice(8 * MB - 1, 1 - MB)).toBe(`h\n[… ${3 * MB} characters cut …]\nl`);
});

test("an agent is shown thirty findings, which share the room for evidence", () => {
  const text = describeFindings(times(40, (n) => ({ gate: "a", message: `Fault ${n}`, evidence: "x".repeat(9000) })));
  expect(text).toMatch(/Fault 29\n[^]*and 10 more/);
  expect(text).not.toContain("Fault 30");
  expect(text.match(/x/g)).toHaveLength(48_000);
});

test("a phase waits for twenty resets", () => {
  const circumstances = { now: 0, chance: 0, backOff: 1 };
  const stops = (resets) => afterSetback({ kind: "quota", resetsAt: 9 }, { resets, backOffs: 0 }, circumstances).stop;
  expect([stops(19), stops(20)]).toEqual([false, true]);
});
