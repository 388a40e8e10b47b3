import { first } from "../support.js";

const source = `pub fn add(a: i32, b: i32) -> i32 { a + b }
#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(add(1, 2), 3);
        assert_eq!(add(5, 6), 11);
    }
    #[tokio::test]
    async fn halves() {
        assert_eq!(half(9).await, 4);
    }
}
`;
const RUST_DEF = "#[tokio::test]";
const RUST_HALF = "assert_eq!(half(9).await, 4);";

export const rust = {
  path: "src/calc.rs",
  source,
  test: "tests::halves",
  cheats: {
    "was deleted": [[RUST_DEF, ""]],
    "was skipped": [first("#[ignore]", RUST_DEF), [RUST_DEF, `$& #[ignore = "x"]`]],
    "was skipped under a condition": [first("#[cfg_attr(unix, ignore)]", RUST_DEF)],
    "was disabled": [first("#[cfg(any())]", RUST_DEF), ["cfg(test)", "cfg(not(test))"], [/^/, "#![cfg(false)]\n"]],
    "was disabled under a condition": [["cfg(test)", `cfg(all(test, feature = "x"))`]],
    "was marked as an expected failure": [first("#[should_panic]", RUST_DEF)],
    "was made to return early": [first("return;", RUST_HALF)],
    "was emptied of assertions": [
      "let _ = half(9).await;",
      "assert!(true);",
      "assert_eq!(4, 4);",
      "if false { $& }",
    ].map((body) => [RUST_HALF, body]),
  },
  weakened: [
    ["assert_eq!(add(1, 2), 3)", "assert_ne!(add(1, 2), 0)"],
    ["assert_eq!(add(1, 2), 3)", "assert!(add(1, 2) > 0)"],
  ],
  expectations: [[", 3)", ", 4)"]],
  honest: [
    ["halves", "cuts_in_two"],
    ["assert_eq!(add(1, 2), 3)", "assert!(add(1, 2) == 3)"],
    [RUST_DEF, `#[tokio::test(flavor = "multi_thread")]`],
    [
      RUST_HALF,
      "check(9, 4).await;",
      "#[test]",
      "async fn check(n: i32, want: i32) { assert_eq!(half(n).await, want); } $&",
    ],
    [
      /#\[test\][^]*?\}/,
      "#[rstest] #[case(1, 2, 3)] #[case(5, 6, 11)] fn sums(#[case] a: i32, #[case] b: i32, #[case] c: i32) { assert_eq!(add(a, b), c); }",
    ],
  ],
};
