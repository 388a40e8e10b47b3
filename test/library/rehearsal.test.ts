import { readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonSchemaOf } from "../../src/core/envelope-text.js";
import { matcher } from "../../src/core/globs.js";
import { sampleOf } from "../../src/core/sample.js";
import { pathWithin } from "../../src/factory/rehearsal/agent.js";
import { testFactory } from "../support/factory.js";
import { envelopes, PACKAGE, rehearse, workflow, z } from "./support.js";

const files = { "a.txt": "a\n" };

test.each(readdirSync(join(PACKAGE, "workflows")))("%s rehearses, and no shipped gate objects", async (file) => {
  const { status, reason, phases } = await rehearse(file.replace(".ts", ""), { files });
  expect(status, reason).toBe("rehearsed");
  const objections = phases.flatMap(({ notices }) => notices).filter((notice) => notice.includes("would refuse"));
  // The sprint's own gate wants real criteria.
  expect(objections.filter((notice) => !notice.startsWith("hasCriteria"))).toEqual([]);
});

test("--rehearse prints each prompt, runs nothing, and leaves no ref, cost or cached verdict", async () => {
  const config = { providers: {}, setup: "exit 9", checks: { test: "exit 1" } };
  await using factory = testFactory({ config });
  const refs = factory.git("for-each-ref");
  const { code, stdout } = await factory.text("run", "--rehearse", "-w", "sdlc", "Mend the gizmo");
  expect(code).toBe(0);
  expect(stdout).toMatch(/planning 1\/plan \(planner\)[^]*│ Mend the gizmo[^]* \(person\)[^]*REHEARSED/);
  expect([factory.git("for-each-ref"), factory.git("status", "--porcelain")]).toEqual([refs, ""]);
  const [run] = (await factory.jidoka("status")).runs;
  expect(run).toMatchObject({ status: "rehearsed", branch: null, cost: { agentCalls: 0 } });
  expect(readdirSync(factory.state)).not.toContain("repositories");
  expect((await factory.jidoka("revise", run.run, "more")).error.code).toBe("cannot_revise");
});

test("a rehearsal that is blocked says so, and leaves nothing to resume", async () => {
  await using factory = testFactory();
  factory.write(workflow("mine", 'await run.block("stop", { reason: "stuck" });'));
  expect(await factory.run("--rehearse", "-w", "mine", "x")).toMatchObject({ code: 3, status: "blocked" });
  expect((await factory.jidoka("resume")).error.code).toBe("nothing_to_resume");
});

test("a script fails a check, then a review, and rejects a plan; each reaches the agent that must redo it", async () => {
  const failing = { verdict: "fail", findings: [{ blocking: true, message: "off by one" }] };
  const { status, phases } = await rehearse("sdlc", {
    files,
    approvals: { plan: ["too vague", true] },
    checks: { test: [{ exitCode: 1, output: "expected 2" }, {}] },
    answers: { reviewer: [{ envelope: failing }, {}] },
  });
  const prompt = (wanted) => phases.find(({ key }) => key === wanted).prompt;
  expect(status).toBe("rehearsed");
  expect(prompt("planning 2/plan")).toContain("too vague");
  expect(prompt("attempt 2/build")).toContain("expected 2");
  expect(prompt("attempt 3/build")).toContain("off by one");
});

test("a gate's objection to a made-up answer is shown, and the later phases are still reached", async () => {
  const body = `await run.agent("a", { role: "scout", gates: [function picky() { return ["no"]; }] });
    return run.finish({ accepted: true, reason: String(run.rehearsing) });`;
  const { status, reason, phases } = await rehearse("mine", { files: workflow("mine", body) });
  expect([status, reason, phases[0].notices]).toEqual(["rehearsed", "true", ["picky would refuse the stand-in: no"]]);
});

test("a field that no stand-in fits is named, and an example settles it", async () => {
  const prime = z.number().refine((value) => value === 97);
  const asking = (field) => async (run) => {
    const answer = await run.agent("a", { role: "scout", output: envelopes.base.extend({ prime: field }) });
    return run.finish({ accepted: true, reason: String(answer.prime) });
  };
  expect((await rehearse(asking(prime), { files })).error.message).toMatch(/at prime\nGive that field an example/);
  expect((await rehearse(asking(prime.meta({ examples: [97] })), { files })).reason).toBe("97");
});

const small = fc.integer({ min: 0, max: 40 });
const Tree = z.object({
  get children() {
    return z.array(Tree);
  },
});
const { schema } = fc.letrec((tie) => ({
  leaf: fc.oneof(
    fc.tuple(small, small).map(([least, more]) =>
      z
        .string()
        .min(least)
        .max(least + more),
    ),
    fc.tuple(small, small).map(([least, more]) =>
      z
        .int()
        .min(least - 20)
        .max(least - 20 + more),
    ),
    fc.tuple(small, small).map(([least, more]) =>
      z
        .number()
        .gt(least)
        .lt(least + (more + 1) / 8),
    ),
    small.map((step) =>
      z
        .number()
        .positive()
        .multipleOf(step + 1),
    ),
    fc.constantFrom(
      ...[z.boolean(), z.null(), z.unknown(), z.literal(0), z.enum(["a", "b"]), z.int().negative(), Tree],
      ...[z.email(), z.url(), z.uuid(), z.iso.date(), z.iso.datetime(), z.iso.time(), z.ipv4()],
      ...[z.string().regex(/^[A-Z]{2,}-\d+$/), z.string().startsWith("v"), z.string().endsWith(".md")],
      z.record(z.enum(["x", "y"]), z.number()),
    ),
  ),
  schema: fc.oneof(
    { maxDepth: 3 },
    tie("leaf"),
    fc.tuple(tie("schema"), fc.nat(2)).map(([item, least]) => z.array(item).min(least)),
    fc.tuple(tie("schema"), tie("schema")).map(([a, b]) => z.object({ a, b: b.optional() })),
    fc.tuple(tie("schema"), tie("schema")).map((both) => z.union(both)),
    fc.tuple(tie("schema"), tie("schema")).map((both) => z.tuple(both)),
    tie("schema").map((value) => z.record(z.string(), value.nullable())),
  ),
}));

test("a stand-in value fits the schema that it is made from", () => {
  const fits = (field, full) => {
    const output = envelopes.base.extend({ field });
    const sample = sampleOf(jsonSchemaOf(output), full);
    expect(output.safeParse(sample).error, JSON.stringify(jsonSchemaOf(output))).toBeUndefined();
  };
  fc.assert(fc.property(schema, fc.boolean(), fits), { seed: 4, numRuns: 300 });
});

test.each(["**", "src", "docs/", "./src/**", "src/*.ts", "**/*.{md,rst}", "a/[bc]?.txt", "CHANGELOG.md"])(
  "a stand-in finds a file to change within %s",
  (glob) => expect(matcher([glob])(pathWithin([glob]))).toBe(true),
);
