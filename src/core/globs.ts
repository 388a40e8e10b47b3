import picomatch from "picomatch";

function compile(globs: string[]): RegExp[] {
  const plain = globs.map((glob) => glob.replace(/^\.?\//, "").replace(/\/$/, "")).filter(Boolean);
  if (plain.includes("**")) return [/^/];
  // With the s flag, a line break in a name is matched like any other character.
  const pattern = (glob: string) => picomatch.makeRe(glob, { dot: true, flags: "s" });
  // A name such as `[id].ts` also stands for itself.
  const itself = (glob: string) => new RegExp(`^${glob.replace(/[^\w/]/g, "\\$&")}$`);
  return plain.flatMap((glob) => [pattern(glob), pattern(`${glob}/**`), itself(glob)]);
}

/** Globs as regular expressions. A folder's name covers all that is in it, and `!glob` takes paths out again. */
export const patternsOf = (globs: readonly string[]): [included: RegExp[], excluded: RegExp[]] => [
  compile(globs.filter((glob) => !glob.startsWith("!"))),
  compile(globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1))),
];

/** Matches repository paths. */
export function matcher(globs: readonly string[]): (path: string) => boolean {
  const [included, excluded] = patternsOf(globs);
  return (path) => included.some((each) => each.test(path)) && !excluded.some((each) => each.test(path));
}
