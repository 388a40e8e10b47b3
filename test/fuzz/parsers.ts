import assert from "node:assert/strict";
import { createPrivateKey, createPublicKey } from "node:crypto";
import { translator as antigravity } from "../../src/agents/antigravity.js";
import { translator as claude } from "../../src/agents/claude.js";
import { translator as codex } from "../../src/agents/codex.js";
import { translator as command } from "../../src/agents/command.js";
import { failure, statusIn } from "../../src/agents/endings.js";
import { translator as gemini } from "../../src/agents/gemini.js";
import { translator as opencode } from "../../src/agents/opencode.js";
import { translator as pi } from "../../src/agents/pi.js";
import { parseConfigFile } from "../../src/config/parse.js";
import { repositoryFile, userFile } from "../../src/config/schema.js";
import { commandIn, defused } from "../../src/core/delivery.js";
import { readEnvelope } from "../../src/core/envelope-text.js";
import { envelopes } from "../../src/core/envelopes.js";
import { JidokaError } from "../../src/core/errors.js";
import { Redactor } from "../../src/core/redact.js";
import { secretsInFile } from "../../src/core/secret-values.js";
import { Listener } from "../../src/dispatch/listener.js";
import { invokedByFile } from "../../src/gates/check-scripts.js";
import { failuresOf } from "../../src/gates/proof/failures.js";
import { literal } from "../../src/gates/receipt/markdown.js";
import { seal, unseal } from "../../src/gates/receipt/signing.js";
import { reportParser } from "../../src/gates/reports/read.js";
import { TEST_STATUSES } from "../../src/gates/reports/report.js";
import { faultInChecks, faultInReview } from "../../src/intake/backlog/adapter-output.js";
import { commandsIn } from "../../src/intake/backlog/commands.js";
import { parseIssue } from "../../src/intake/backlog/issue.js";
import { withStatus } from "../../src/intake/backlog/status.js";
import * as sample from "./samples.js";

const MB = 1 << 20;
const fill = (unit, size) => unit.repeat(size / unit.length);
const nested = (open, close, size) => open.repeat((size /= open.length + close.length)) + close.repeat(size);
const numbered = (piece, size) => Array.from({ length: size / piece(size).length }, (_, n) => piece(n)).join("");
/** Level n is indented by n, so the depth is the root of the size. */
const stairs = (line, size) => Array.from({ length: Math.sqrt(size / 2) }, (_, n) => line(" ".repeat(n))).join("");

const issue = {
  samples: sample.ISSUES,
  largest: MB,
  shapes: {
    "many fields": (size) => `ISSUE-1: a\n${fill("OUTCOME: a\nBLOCKERS: 1\nCOMMANDS: a\n", size - 20)}`,
    "blank lines before keys": (size) => `ISSUE-1: a\nOUTCOME:${fill("\n", size / 2)}${fill("\nab: c", size / 3)}`,
    "one command over many lines": (size) => `ISSUE-1: a\nOUTCOME: a\nCOMMANDS: make${fill(" \\\n a", size - 40)}`,
  },
  read(text) {
    const bytes = Buffer.from(text);
    const parse = (bytes) => parseIssue("ISSUE-1.md", new TextDecoder().decode(bytes));
    const { issue, problems } = parse(bytes);
    assert.equal(!issue, problems.length > 0);
    if (!issue) return;
    commandsIn(issue.commands, (name) => name === "sh");
    const { status, asked } = parse(withStatus(bytes, "done")).issue ?? {};
    assert.deepEqual({ status, asked }, { status: "done", asked: issue.asked });
  },
};

const envelope = {
  samples: sample.ANSWERS,
  largest: 2 * MB,
  shapes: {
    "deep nesting": (size) => `{"a":${nested("[", "]", size)}}`,
    "many wrong items": (size) => `{"changedFiles":[${fill("0,", size / 3)}0],"findings":[${fill("{},", size / 9)}{}]}`,
  },
  read(text) {
    for (const schema of [envelopes.build, envelopes.review]) {
      const { envelope, problem } = readEnvelope(text, schema);
      assert(
        envelope ? schema.safeParse(envelope).success : problem.length < 10_000,
        "the problem is too long to send",
      );
    }
  },
};

const stream = (translator, samples) => ({
  samples,
  largest: 16 * MB,
  shapes: {
    "deep nesting": (size) => `{"type":${nested("[", "]", size)}}`,
    "many messages": (size) =>
      numbered((id) => `{"type":"assistant","message":{"id":"${id}","usage":{"input_tokens":1}}}\n`, size),
  },
  read(text) {
    const reader = translator.reader({ role: {}, conversation: { id: "id", resume: false } });
    const listener = new Listener("id", {
      reader,
      fragments: translator.fragments,
      redactor: new Redactor(["a-secret-word"]),
      log: { write() {} },
      onEvent: (event) => assert(JSON.stringify(event).length < 40_000, `an unbounded ${event.type} event`),
    });
    const [stdout, stderr = ""] = text.split(sample.STDERR, 2);
    for (let at = 0; at < stdout.length; at += 65_536) listener.stdout(stdout.slice(at, at + 65_536));
    listener.stderr(stderr);
    assert(reader.ending(listener.end(0), 0).kind);
    const { tokens, usd } = reader.usage();
    assert([tokens, usd].every((each) => each === null || (Number.isFinite(each) && each >= 0)));
  },
});

const report = (format, text, shapes) => ({
  samples: [text],
  largest: 128 * MB,
  shapes,
  async read(text) {
    // Whatever the parser throws becomes a gap in the report.
    const report = await reportParser((path) => path)(format, text, "report").catch(() => ({ tests: [], gaps: [] }));
    for (const { status, path } of report.tests)
      assert(TEST_STATUSES.includes(status) && path.every((part) => typeof part === "string"));
    failuresOf({ name: "test" }, { command: "test", exitCode: 1, output: "", report });
  },
});

const ALIASES = `a0: &a0 [x, x]\n${numbered((n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]\n`, 2000)}`;
const YAML_SHAPES = {
  "an alias bomb": () => ALIASES,
  "a merge bomb": () => `a0: &a0 {x: 1}\n${numbered((n) => `a${n + 1}: &a${n + 1} {<<: [*a${n}, *a${n}]}\n`, 2000)}`,
  "an alias inside itself": () => "checks: &a { test: *a }\nroles: &b { <<: *b }",
  "many aliases": (size) => `protect: [&a x${fill(", *a", size - 20)}]`,
  "many anchors": (size) => `protect: [${numbered((n) => `&a${n} x, *a${n}, `, size - 20)}]`,
  "many keys": (size) => numbered((n) => `k${n}: 1\n`, size),
  "deep brackets": (size) => `checks: ${nested("[", "]", size - 20)}`,
  "deep dashes": (size) => fill("- ", size),
  "deep indents": (size) => stairs((indent) => `${indent}a:\n`, size),
};

const config = (schema, samples, shapes) => ({
  samples,
  largest: 256 << 10,
  shapes,
  read(text) {
    try {
      parseConfigFile("config.yaml", text, schema);
    } catch (error) {
      if (!(error instanceof JidokaError)) throw error;
      assert.match(error.message, /^config\.yaml:/);
      assert(error.message.length < 20_000, "the message is too long to read");
    }
  },
});

const KEY = createPrivateKey({
  key: Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), Buffer.alloc(32, 7)]),
  format: "der",
  type: "pkcs8",
});
const SEALED = seal("type", { run: "r" }, KEY);

const entities = numbered((n) => `<!ENTITY e${n + 1} "&e${n};&e${n};">`, 2000);
const inTap = (yaml) => `1..1\nnot ok 1\n  ---\n${yaml.replace(/^/gm, "  ")}\n  ...\n`;

/** Each has samples, the most characters that can reach it, known bad shapes, and `read`, which throws on a fault. */
export const PARSERS = {
  "issue files": issue,
  "an adapter's reports": {
    samples: [
      '{"checks":[{"name":"a","result":"pass","exit_code":0}]}',
      "## VERDICT: **PASS**\nBLOCKING_FINDINGS:\n- none",
    ],
    largest: 4 * MB,
    shapes: { "deep nesting": (size) => `[{"name":${nested("[", "]", size)}}]` },
    read: (text) => [faultInChecks(text), faultInReview(text)],
  },
  envelopes: envelope,
  ...Object.fromEntries(
    Object.entries({ claude, codex, gemini, opencode, pi }).map(([cli, translator]) => [
      `${cli}'s stream`,
      stream(translator, sample.capturesOf(cli)),
    ]),
  ),
  "antigravity's stream": stream(antigravity, [
    `{"event":"init","conversation_id":"a"}
{"event":"step_update","step_update":{"state":"DONE","tool_name":"run","usage":{"total_tokens":3}}}
{"event":"result","result":{"status":"ERROR","error":"conversation a is gone"}}`,
  ]),
  "a command's output": stream(command, [...sample.ANSWERS, ...sample.ERRORS]),
  "a CLI's errors": {
    samples: sample.ERRORS,
    largest: 8 * MB,
    read(text) {
      const { resetsAt = null } = failure(text, statusIn(text), 0);
      assert(resetsAt === null || Number.isFinite(resetsAt));
      opencode.reader({ role: {} }).giveUp(text, 0);
    },
  },
  "Go's reports": report("go", sample.GO, {
    "a deep name": (size) => `p\n=== RUN ${fill("a/", size / 2)}\n--- FAIL: ${fill("a/", size / 2)} (0s)\nFAIL`,
  }),
  "Cargo's reports": report("cargo", sample.CARGO, {
    "one log for many tests": (size) =>
      `a\nb\n${fill("test a ... FAILED\n", size / 2)}failures:\n---- a stdout ----\n${fill("x\n", size / 2)}`,
  }),
  "the reporters' lines": report("lines", sample.JSON_LINES, {
    "deep nesting": (size) => `{}\n{"status":"failed","path":${nested("[", "]", size)}}`,
    "a deep name": (size) => `{}\n{"status":"failed","path":[${fill('"a",', size)}"a"]}`,
  }),
  "JUnit XML": report("standard", sample.JUNIT, {
    "an entity bomb": () => `<!DOCTYPE a [<!ENTITY e0 "a">${entities}]><testsuite><testcase name="&e40;"/></testsuite>`,
    "one large entity, often": (size) =>
      `<!DOCTYPE a [<!ENTITY e "${fill("a", 9000)}">]><testsuite>${fill('<testcase name="&e;"/>', size)}</testsuite>`,
    "an outside entity": () => '<!DOCTYPE a [<!ENTITY e SYSTEM "other.xml">]><testsuite name="&e;"/>',
    "deep nesting": (size) => nested('<testsuite name="a"><testcase/>', "</testsuite>", size),
    "many attributes": (size) => `<testsuite ${numbered((n) => `a${n}="" `, size)}/>`,
    "a long name for many tests": (size) =>
      `<testsuite name="${fill("a", size / 2)}">${fill("<testcase><error/></testcase>", size / 2)}</testsuite>`,
  }),
  TAP: report("tap", sample.TAP, {
    "deep nesting": (size) => stairs((indent) => `${indent.repeat(4)}# Subtest: a\n`, size),
    "a vast plan": () => "1..99999999999\nok 99999999998\n",
    "an alias bomb": () => inTap(ALIASES),
    "an alias inside itself": () => inTap("a: &a [*a]"),
    "many keys": (size) => inTap(YAML_SHAPES["many keys"](size)),
    "many tests": (size) => numbered((n) => `ok ${n + 1}\n`, size),
  }),
  "a check's output": {
    samples: [sample.CHECK_OUTPUT],
    largest: 256 << 10,
    read: (output) => failuresOf({ name: "lint" }, { command: "lint", exitCode: 1, output }),
  },
  "a check's scripts": {
    samples: [sample.SCRIPT],
    largest: MB,
    read: (text) => [invokedByFile("check.sh", text), invokedByFile("Makefile", text)],
  },
  "a repository's config": config(
    repositoryFile,
    ["config", "review", "sandbox"].flatMap((page) => sample.examplesIn(page, "yaml")),
    YAML_SHAPES,
  ),
  "a user's config": config(userFile, sample.examplesIn("night", "yaml")),
  "copied settings": { samples: [sample.SETTINGS], largest: 64 << 10, read: secretsInFile },
  receipts: {
    samples: [SEALED],
    largest: 16 * MB,
    shapes: { "deep nesting": (size) => `{"payload":${nested("[", "]", size)}}` },
    read: (text) => assert.equal(unseal("type", text, [createPublicKey(KEY)]) !== undefined, text === SEALED),
  },
  "GitHub comments": {
    samples: [
      "/jidoka approve!\r\nthanks",
      " /jidoka reject: fixes #1, closes: a/b#2 and `x` @someone",
      "/jidoka do it",
    ],
    largest: 256 << 10,
    read(text) {
      if (commandIn(text)?.verb === "approve") assert.match(text.trim(), /^\/jidoka\s+approve[.!]?\s*$/im);
      assert.doesNotMatch(defused(text), /(?<![a-z\d])@[a-z\d]/i);
      assert.doesNotMatch(literal(text), /\n/);
    },
  },
};
