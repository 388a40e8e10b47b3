import { expect, test } from "vitest";
import { alarms, readEdit } from "./support.js";
test.each([
  ["a.test.js", `test("x", () => { expect(f(1)).toBe(2) })`],
  ["a.test.ts", `import test from "node:test"; test("x", () => { assert.equal(f(1), 2) })`],
  ["test_a.py", `def test_x():\n  assert f(1) == 2\n`],
  ["a_test.go", `package a\nfunc TestX(t *testing.T) { if f(1) != 2 { t.Fatal("no") } }`],
  ["ATest.java", `class ATest { @Test void x() { assertEquals(2, f(1)); } }`],
  ["a.rs", `#[test] fn x() { assert_eq!(f(1), 2); }`],
])("a deleted test is named in %s", async (path, source) => {
  expect(alarms(await readEdit(path, source, ""))).toHaveLength(1);
  expect((await readEdit(path, source, source.replace("2", "3"))).tests[0].kind).toBe("expectations-changed");
});
