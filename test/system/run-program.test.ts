import fc from "fast-check";
import { expect, test } from "vitest";
import { NOT_FOUND, runProgram } from "../../src/system/run-program.js";

const env = { PATH: "/usr/bin:/bin", LC_ALL: "C" };
const run = (argv, more = {}) => runProgram({ argv, cwd: "/", env, ...more });
const SYNTAX = fc.constantFrom(..."'\"\\$`%\n;{}-*~ é\u0081", "$(exit 9)", "\\c", "\\0");
const text = fc.oneof(fc.string({ unit: SYNTAX }), fc.string({ unit: "grapheme" }));

test("input, arguments and variables reach the program as they are", async () => {
  const property = fc.asyncProperty(fc.uint8Array(), text, text, async (input, word, value) => {
    const script = 'printf %s "$1" "$VALUE"; cat';
    const { status, stdout } = await run(["sh", "-c", script, "sh", word], { input, more: { VALUE: value } });
    expect([status, stdout]).toEqual([0, Buffer.concat([Buffer.from(word + value), input])]);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("megabytes pass in and out whole, and need not be read", async () => {
  const input = Buffer.alloc(16 << 20, "\0é'");
  expect((await run(["cat"], { input })).stdout.equals(input)).toBe(true);
  expect(await run(["true"], { input })).toMatchObject({ status: 0 });
  expect(String((await run(["cat"], { input: "next" })).stdout)).toBe("next");
});

test("one program's variables, folder and words are not the next one's", async () => {
  const first = await run(["sh", "-c", "echo out; echo err >&2; exit 3"], { cwd: "/usr", more: { VALUE: "secret" } });
  expect(first).toEqual({ status: 3, stdout: Buffer.from("out\n"), stderr: "err\n" });
  const second = await run(["sh", "-c", 'printf %s "${VALUE-}"; pwd']);
  expect(second).toEqual({ status: 0, stdout: Buffer.from("/\n"), stderr: "" });
});

test("endless output is cut off past its limit", async () => {
  expect((await run(["yes"], { limit: 10 })).stdout.length).toBeGreaterThan(10);
  expect(String((await run(["echo", "next"])).stdout)).toBe("next\n");
});

test.each([
  ["it is killed", "kill -KILL $$", null],
  ["its shell is killed", "kill -KILL $PPID", null],
  ["its shell gets a Ctrl-C", "kill -INT $PPID", 0],
])("a program ends, and the next one runs, when %s", async (_, script, status) => {
  expect(await run(["sh", "-c", script])).toMatchObject({ status });
  expect(await run(["true"])).toMatchObject({ status: 0 });
});

test("a missing program or folder runs nothing, and a NUL is refused", async () => {
  expect(await run(["no-such-program"])).toMatchObject({ status: NOT_FOUND });
  expect(await run(["pwd"], { cwd: "/no/such/folder" })).toMatchObject({ status: NOT_FOUND, stdout: Buffer.alloc(0) });
  await expect(run(["echo", "a\0b"])).rejects.toThrow("NUL");
});
