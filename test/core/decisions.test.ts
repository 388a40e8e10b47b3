import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readEnvelope } from "../../src/core/envelope-text.js";
import { envelopes } from "../../src/core/envelopes.js";
import { finding } from "../../src/core/findings.js";
import { afterRound, reportOf } from "../../src/core/report.js";
import { slugOf } from "../../src/delivery/branch.js";
import { invokedBy } from "../../src/gates/check-scripts.js";
import { markDeclared } from "../../src/gates/declarations.js";
import { isStruckOut, stillNeeded } from "../../src/review/tally.js";

const holds = (property) => fc.assert(property, { seed: 1, numRuns: 300 });
const awkward = fc.string({ unit: fc.constantFrom(...'{}[]"\\`\n a:,é') });

describe("envelopes", () => {
  test("the closing object is found after any prose, whatever its strings hold", () =>
    holds(
      fc.property(awkward, awkward, fc.constantFrom("", "\n", "\n```\n", "```"), (prose, summary, after) => {
        const envelope = { status: "success", summary };
        expect(readEnvelope(prose + JSON.stringify(envelope, null, 1) + after, envelopes.base)).toEqual({ envelope });
      }),
    ));

  test.each([
    ["", "does not end with"],
    ['{"status":"success","summary":"x"} Or is it?', "does not end with"],
    ["{status: success}", "not valid JSON"],
    ['{"status":"done","summary":"x"}', "status"],
    [`{"status":"success","summary":"x","a":${"[".repeat(99)}${"]".repeat(99)}}`, "does not end with"],
    [JSON.stringify({ status: "success", summary: "x".repeat(1 << 20) }), "at most 1 MB"],
  ])("a wrong one is described (%#)", (text, says) =>
    expect(readEnvelope(text, envelopes.base).problem).toContain(says),
  );

  test("null for an optional field means that it is absent", () => {
    const text = '{"status":"success","summary":"x","notes":null}';
    expect(readEnvelope(text, envelopes.base)).toEqual({ envelope: { status: "success", summary: "x" } });
  });
});

test("sceptics who stop early decide as the whole panel would, and never outnumber it", () =>
  holds(
    fc.property(fc.array(fc.boolean(), { maxLength: 9 }), (panel) => {
      const votes = { refuted: 0, other: 0 };
      const waiting = [...panel];
      for (let needed; (needed = stillNeeded(votes, panel.length)) > 0;) {
        expect(needed).toBeLessThanOrEqual(waiting.length);
        for (const refutes of waiting.splice(0, needed)) votes[refutes ? "refuted" : "other"]++;
      }
      expect(isStruckOut(votes, panel.length)).toBe(panel.filter(Boolean).length * 2 > panel.length);
    }),
  ));

test("a loop goes on only while it has rounds left and fails in a new way", () =>
  holds(
    fc.property(
      fc.array(fc.subarray(["a", "b", "c"], { minLength: 1 }), { minLength: 1 }),
      fc.integer({ min: 1, max: 6 }),
      (rounds, most) => {
        const reports = rounds.map((messages) =>
          reportOf(
            messages.map((message) => finding({ gate: "g", message })),
            "",
          ),
        );
        const fresh = !rounds
          .slice(0, -1)
          .map(String)
          .includes(String(rounds.at(-1)));
        expect(afterRound(reports, most) === "again").toBe(rounds.length < most && fresh);
      },
    ),
  ));

test("any title makes a valid branch name", () =>
  holds(
    fc.property(fc.string({ unit: "grapheme", maxLength: 200 }), (title) =>
      /^[a-z0-9]([a-z0-9-]{0,46}[a-z0-9])?$/.test(slugOf(title)),
    ),
  ));

test.each([
  ["sh check.sh", ["check.sh"], []],
  ["FOO=1 ./scripts/ci --all && bash -e tools/lint.sh", ["scripts/ci", "tools/lint.sh"], []],
  ["sh -c 'cd api; python3 verify.py'", ["api/verify.py"], []],
  ["node --test test/a.test.js; node test.js; python -m pytest tests", [], []],
  ["node ci/check", ["ci/check", "ci/check.js", "ci/check.ts", "ci/check/index.js", "ci/check/index.ts"], []],
  ["node -r ./hook .", ["hook", "hook.js", "hook.ts", "hook/index.js", "hook/index.ts", "."], []],
  ["make test", ["Makefile", "makefile", "GNUmakefile"], []],
  ["npm t", [], ["package.json test"]],
  ["npm --prefix web run lint", [], ["web/package.json lint"]],
  ["npm --prefix=web run lint", [], ["web/package.json lint"]],
  ["node --import tsx -r ./hook.cjs check.ts -c strict", ["tsx", "hook.cjs", "check.ts"], []],
  ["python3 -W error verify.py; bash -eo pipefail lint.sh", ["verify.py", "lint.sh"], []],
  ["bash -e -c 'sh check.sh'; deno run -A check.ts", ["check.sh", "check.ts"], []],
  ["cross-env A=1 pnpm exec tsx check.ts; bundle exec ruby check.rb", ["check.ts", "check.rb"], []],
  ["make -C api -f ci.mk test", ["api/ci.mk"], []],
  ["run-s lint types", [], ["package.json lint", "package.json types"]],
  ["pnpm --filter web lint", [], ["*/package.json lint"]],
  ["yarn workspace web lint; turbo run types", [], ["*/package.json lint", "*/package.json types"]],
  ["echo ${}; sh check.sh", ["check.sh"], []],
])("%s hands control to the right scripts", (command, files, scripts) => {
  const invoked = invokedBy(command);
  expect(invoked.files).toEqual(files);
  expect(
    invoked.scripts.filter(({ name }) => !/^(pre|post)/.test(name)).map(({ manifest, name }) => `${manifest} ${name}`),
  ).toEqual(scripts);
});

test.each([
  ["CalculatorTest.dividesByZero", true],
  ["dividesByZero", true],
  ["src/CalculatorTest.java::CalculatorTest::dividesByZero", true],
  ["divides", false],
  ["", false],
])("declaring the removal of %j covers that test: %s", (name, covers) => {
  const deleted = finding({ gate: "tamper", message: "Deleted", test: "CalculatorTest.dividesByZero" });
  const [marked] = markDeclared([deleted], { tests: { [name]: "Gone" }, paths: {} });
  expect(marked.needsWaiver !== undefined).toBe(covers);
});
