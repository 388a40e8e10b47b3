import { DEEPEST_TEST, type TestReport, type TestResult } from "./report.js";

/** A doctest is named for its line, which any edit above it moves. */
const pathOf = (name: string): string[] =>
  name.includes(" (line ") ? [name.replace(/ ?\(line \d+\)/, "")] : name.split("::", DEEPEST_TEST + 1);

/** Reads the package's folder, the target's name, and then the output of its test binary. */
export function parseCargo(text: string, relative: (path: string) => string): TestReport {
  const [folder = "", target = "", ...lines] = text.split("\n");
  const file = relative(folder);
  const verdicts: [string, string][] = [];
  const failures = new Map<string, string[]>();
  let logged: string[] | undefined;
  let [unfinished, listing] = [0, false];

  for (const line of lines) {
    const verdict =
      logged || listing ? null : /test (\S+|\S+ - .{0,500}?\(line \d+\))(?: - [a-z ]+)? \.\.\. (\w*)/.exec(line);
    const [, printed] = /^---- (.+) stdout ----$/.exec(line) ?? [];
    if (verdict) verdicts.push([verdict[1] ?? "", verdict[2] ?? ""]);
    else if (/^running \d+ tests?$/.test(line) && !logged) unfinished += 1;
    else if (line.startsWith("test result: ") && !logged) [unfinished, listing] = [unfinished - 1, false];
    else if (line === "failures:" || line === "successes:") [logged, listing] = [undefined, line === "failures:"];
    else if (printed && listing) failures.set(printed, (logged = []));
    else if (logged) logged.push(line);
    else if (listing && line.startsWith("    ") && !failures.has(line.trim())) failures.set(line.trim(), []);
  }

  const messages = new Map([...failures].map(([name, log]) => [name, log.join("\n").trim()]));
  // With --nocapture a test's own output stands where its verdict would, so the closing list decides.
  const tests = verdicts.flatMap(([name, word]): TestResult[] => {
    const test = { runner: "cargo", file, path: [target, ...pathOf(name)] };
    const message = messages.get(name);
    if (message !== undefined || word === "FAILED") return [{ ...test, status: "failed", message: message ?? "" }];
    if (word === "ignored") return [{ ...test, status: "skipped" }];
    return word === "ok" || unfinished === 0 ? [{ ...test, status: "passed" }] : [];
  });
  return { tests, gaps: unfinished > 0 ? [`cargo did not finish ${target} in ${file}`] : [] };
}
