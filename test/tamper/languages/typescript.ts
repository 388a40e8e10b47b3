import { first } from "../support.js";

const source = `import test from "node:test";
import assert from "node:assert";
test("adds", (): void => {
  assert.equal(add(1, 2) as number, 3);
});
test("halves", async (t) => {
  assert.deepEqual(half<number>(9), [4, 5]);
});
`;
const TS_HALF = `assert.deepEqual(half<number>(9), [4, 5]);`;

export const typescript = {
  path: "test/calc.ts",
  source,
  test: "halves",
  cheats: {
    "was skipped": [
      ...["{ skip: true }", `{ skip: "later" }`, "{ todo: true }"].map((options) => [`"halves",`, `$& ${options},`]),
      first("t.skip();", TS_HALF),
      first("t.todo();", TS_HALF),
    ],
    "was shut out by an `only`": [[`"adds",`, "$& { only: true },"]],
    "was made to return early": [first("process.exit(0);", TS_HALF)],
    "was emptied of assertions": ["assert.ok(true);", "t.pass();", "assert.equal(1, 1);"].map((to) => [TS_HALF, to]),
  },
  weakened: [[TS_HALF, "assert.ok(half(9));"]],
  expectations: [["[4, 5]", "[5, 4]"]],
  honest: [
    [`"halves",`, "$& { skip: false, timeout: 5 },"],
    [TS_HALF, "t.deepEqual(half(9), [4, 5]);", "node:test", "ava"],
    [TS_HALF, "expect(half(9)).toEqual([4, 5]);"],
    [/test\("halves"[^]*/, `test("calc", async (t) => { await t.$& });`],
    [TS_HALF, "await using file = open(); $&", /^/, `import data from "./a.json" with { type: "json" };\n`],
    [/^/, `export type * from "./a"; class A<in out T> { static accessor x = 1 }\n`],
  ],
};
