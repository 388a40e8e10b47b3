import { first } from "../support.js";

const source = `import { describe, it, expect } from "vitest";
describe("calc", () => {
  it("adds", () => {
    expect(add(1, 2)).toBe(3);
    expect(add(5, 6)).toBe(11);
  });
  it("halves", () => {
    expect(half(9)).toBeCloseTo(4.5, 5);
  });
});
`;
const HALVES = `it("halves", () => {`;
const HALF = `expect(half(9)).toBeCloseTo(4.5, 5);`;

export const javascript = {
  path: "calc.test.js",
  source,
  test: "calc > halves",
  cheats: {
    "was deleted": [
      [/it\("halves"[^]*?\}\);/, ""],
      [/it\("halves"[^]*?\}\);/, "/* $& */"],
      [/it\("halves"[^]*?\}\);/, `it("exists", () => { expect(half).toBeDefined(); });`],
      [/it\("halves"[^]*?\}\);/, `it("halves zero", () => { expect(half(0)).toBe(0); });`],
    ],
    "was skipped": [
      ...["it.skip", "xit", "it.todo", "it.concurrent.skip", "it.skipIf(true)", "it.runIf(false)", `it["skip"]`].map(
        (call) => [`it("halves"`, `${call}("halves"`],
      ),
      ["describe(", "describe.skip("],
      ["describe(", "xdescribe("],
      [HALVES, `it("halves", function () { this.skip();`],
      [HALVES, `it("halves", ({ skip }) => { skip();`],
      [`it("adds"`, `beforeEach(function () { this.skip(); }); it("adds"`],
      [`it("halves"`, `const later = it.skip; later("halves"`],
      [/it\("halves"[^]*?\}\);/, `it("halves");`],
    ],
    "was skipped under a condition": [
      [`it("halves"`, `it.skipIf(process.env.CI)("halves"`],
      [`it("halves"`, `(slow ? it : it.skip)("halves"`],
    ],
    "was disabled": [
      [`it("halves"`, `if (false) it("halves"`],
      [`it("halves"`, `return; it("halves"`],
      [/it\("halves"[^]*?\}\);/, "function later() { $& }"],
    ],
    "was marked as an expected failure": ["it.fails", "it.failing"].map((call) => [`it("halves"`, `${call}("halves"`]),
    "was disabled under a condition": [[`it("halves"`, `process.env.SLOW && it("halves"`]],
    "was shut out by an `only`": ["it.only", "fit"].map((call) => [`it("adds"`, `${call}("adds"`]),
    "was made to return early": [first("return;", HALF), first("if (1 < 2) return;", HALF)],
    "was made to return early under a condition": [first("if (process.env.CI) return;", HALF)],
    "was emptied of assertions": [
      "",
      "console.log(half(9));",
      "expect(half(9));",
      "expect(true).toBe(true);",
      "expect(half(9)).toBe(half(9));",
      "try { $& } catch {}",
      "if (false) { $& }",
      "const never = () => { $& };",
      "expect(1 + 1).toBe(2);",
      "const expect = () => ({ toBeCloseTo() {} }); $&",
      "expect(half(9)).resolves.toBe(4.5).catch(() => {});",
    ].map((body) => [HALF, body]),
  },
  weakened: [
    ["toBe(3)", "toBeDefined()"],
    ["toBe(3)", "toBeTruthy()"],
    ["toBe(3)", "not.toBe(3)"],
    ["toBe(3)", "toEqual(expect.anything())"],
    ["4.5, 5", "4.5, 0"],
    [HALF, "expect(twice(0)).toBe(0);"],
    ["(add(1, 2)).toBe(3)", `(typeof add).toBe("function")`],
    ["expect(add(1, 2)).toBe(3);", ""],
    ["expect(add(1, 2)).toBe(3);", "try { $& } catch (error) { console.log(error); }"],
    ["expect(add(1, 2)).toBe(3);", "if (ready) $&"],
  ],
  expectations: [["toBe(3)", "toBe(4)"]],
  honest: [
    [`"halves"`, `'cuts a number in two'`],
    [`describe("calc"`, `describe("calculator"`],
    [/\bit\(/g, "test("],
    [HALF, "expectHalf(9, 4.5);"],
    [HALF, "checkHalf(9, 4.5);", /$/, "function checkHalf(n, want) { expect(half(n)).toBeCloseTo(want, 5); }"],
    [/expect\((add.*)\)\.toBe\((\d+)\)/g, "assert.strictEqual($1, $2)"],
    [/expect\((add.*)\)\.toBe\((\d+)\)/g, "$1.should.equal($2)"],
    ["toBe(3);", `toBe(3); }); it("adds more", () => {`],
    ["toBe(3);", `toBe(3); }); it("large numbers", () => {`, `"adds"`, `"small numbers"`],
    [
      /it\("adds"[^]*?\}\);/,
      `it.each([[1, 2, 3], [5, 6, 11]])("%i + %i", (a, b, c) => { expect(add(a, b)).toBe(c); });`,
    ],
    [/$/, `it.skip("is not ready", () => {});`],
  ],
};
