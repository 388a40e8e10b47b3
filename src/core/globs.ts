import picomatch from "picomatch";

/** Matches repository paths. A folder's name covers all that is in it, and `!glob` takes paths out again. */
export function matcher(globs: readonly string[]): (path: string) => boolean {
  const compile = (listed: string[]) => {
    const plain = listed.map((glob) => glob.replace(/^\.?\//, "").replace(/\/$/, "")).filter(Boolean);
    if (plain.length === 0) return () => false;
    if (plain.includes("**")) return () => true;
    const patterns = plain.flatMap((glob) => [glob, `${glob}/**`]);
    // With the s flag, a line break in a name is matched like any other character.
    const matches = picomatch(patterns, { dot: true, flags: "s" });
    return (path: string) => matches(path);
  };
  const included = compile(globs.filter((glob) => !glob.startsWith("!")));
  const excluded = compile(globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)));
  return (path) => included(path) && !excluded(path);
}
