import { first } from "../support.js";

const source = `import org.junit.jupiter.api.Test;
class CalcTest {
  @Test void adds() {
    assertEquals(3, calc.add(1, 2));
    assertEquals(11, calc.add(5, 6));
  }
  @Test void halves() {
    assertEquals(4.5, calc.half(9), 0.01);
  }
}
`;
const JAVA_DEF = "@Test void halves";
const JAVA_HALF = "assertEquals(4.5, calc.half(9), 0.01);";

export const java = {
  path: "src/test/java/CalcTest.java",
  source,
  test: "CalcTest.halves",
  cheats: {
    "was deleted": [[JAVA_DEF, "void halves"]],
    "was disabled": [
      ...["@Disabled @Test", `@org.junit.Ignore("x") @Test`, "@Test(enabled = false)", "@Test private"].map((to) => [
        JAVA_DEF,
        `${to} void halves`,
      ]),
      first("@Disabled", "class"),
      [/@Test void halves[^]*?\}/, "class Inner { $& }"],
    ],
    "was disabled under a condition": [first("@EnabledOnOs(OS.MAC)", JAVA_DEF)],
    "was skipped": [
      first("Assumptions.assumeTrue(false);", JAVA_HALF),
      first(`throw new SkipException("x");`, JAVA_HALF),
      first("@BeforeEach void init() { assumeFalse(true); }", JAVA_DEF),
    ],
    "was marked as an expected failure": [[JAVA_DEF, "@Test(expected = AssertionError.class) void halves"]],
    "was made to return early": [first("if (true) return;", JAVA_HALF)],
    "was emptied of assertions": ["calc.half(9);", "assertTrue(true);", "try { $& } catch (Throwable e) {}"].map(
      (body) => [JAVA_HALF, body],
    ),
  },
  weakened: [
    ["assertEquals(3,", "assertNotNull("],
    ["0.01", "9.0"],
  ],
  expectations: [["(3,", "(4,"]],
  honest: [
    ["halves", "cutsInTwo"],
    [/assertEquals\((\d+), (calc.add.*)\);/g, "assertThat($2).isEqualTo($1);"],
    [/@Test void halves[^]*?\}/, "@Nested class Halving { $& }"],
    [/.*jupiter.*/, "", "CalcTest", "CalcTest extends TestCase", /@Test void /g, "public void test_"],
    [/.*jupiter.*/, "", /@Test void/g, "public void", "class", "@Test class"],
    [
      /@Test void adds[^]*?\}/,
      `@ParameterizedTest @CsvSource({"1, 2, 3", "5, 6, 11"}) void sums(int a, int b, int c) { assertEquals(c, calc.add(a, b)); }`,
    ],
  ],
};
