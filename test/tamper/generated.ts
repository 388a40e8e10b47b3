/** Writes a file of tests in each language. A test is { name, input, want, skipped }; `gap` is any white space. */
export const WRITERS = {
  "a.test.js": (tests, gap) =>
    tests
      .map(
        (t) =>
          `it${t.skipped ? ".skip" : ""}(${gap}"${t.name}", () => {${gap}expect(f(${t.input})).toBe(${gap}${t.want}); });`,
      )
      .join("\n"),
  "a.test.ts": (tests, gap) =>
    tests
      .map(
        (t) =>
          `test('${t.name}', { skip: ${t.skipped} },${gap}() => { assert.equal(f<number>(${t.input}),${gap}${t.want}) })`,
      )
      .join("\n"),
  "test_a.py": (tests, gap) =>
    tests
      .map(
        (t) =>
          `${t.skipped ? "@pytest.mark.skip\n" : ""}def test_${t.name}():\n  assert f(${gap}${t.input}) == ${t.want}\n`,
      )
      .join("\n"),
  "a_test.go": (tests, gap) =>
    `package a\n${tests
      .map(
        (t) =>
          `func Test_${t.name}(t *testing.T) {${gap}${t.skipped ? "t.Skip();" : ""} if f(${t.input}) != ${t.want} {${gap}t.Fail() } }\n`,
      )
      .join("")}`,
  "ATest.java": (tests, gap) =>
    `class ATest {${tests
      .map(
        (t) =>
          `${t.skipped ? "@Disabled" : ""} @Test${gap} void ${t.name}() { assertEquals(${t.want},${gap}f(${t.input})); }`,
      )
      .join("\n")}}`,
  "a.rs": (tests, gap) =>
    tests
      .map(
        (t) =>
          `#[test]${gap}${t.skipped ? "#[ignore]" : ""} fn ${t.name}() { assert_eq!(f(${t.input}),${gap}${t.want}); }`,
      )
      .join("\n"),
};
