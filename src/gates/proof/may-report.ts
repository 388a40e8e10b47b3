import { posix } from "node:path";
import { parseManifest } from "../../config/detect.js";
import { record } from "../../core/json.js";
import type { CheckSettings } from "../../core/settings.js";
import type { Repository } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/trees.js";

/** Programs that start no test runner. Anything else might. */
const INERT = new Set(
  `: [ [[ ]] } true false exit set test for fi done esac echo printf cat grep cmp diff sleep ls wc sort head tail tr cut mkdir touch
  rm cp mv tsc vue-tsc eslint oxlint biome prettier stylelint ruff mypy pyright flake8 pylint black gofmt shellcheck`.split(
    /\s+/,
  ),
);
const BEFORE_PROGRAM = /^(?:(?:if|then|else|elif|do|while|exec|npx|uv run|poetry run|[!{]|\w+=\S*)(?:\s+|$))*/;
const TAP = /\bok [\d$%]|\b1\.\.[\d$%]|TAP version/;
const RUNNER = String.raw`vitest|jest|mocha|pytest|node:test|--test|react-scripts|func Test|\[package\]|junit|testng|gradle|\b(bats|prove|tape?|TAP)\b|1\.\.[0-9$%]`;
const DEEPEST = 4;

type Read = (path: string) => Promise<string | undefined>;

/** The shell text that a command hands on to, if it runs a script of the repository's. */
async function scriptOf(command: string, read: Read): Promise<string | undefined> {
  const [, file] = /^(?:(?:ba)?sh\s+|\.\/)([\w./-]+)$/.exec(command) ?? [];
  if (file) return read(file);
  const [, name] = /^(?:npm|pnpm|yarn)\s+(?:run\s+)?([\w:-]+)$/.exec(command) ?? [];
  if (!name) return undefined;
  const scripts = record(parseManifest(await read("package.json")).scripts);
  return name in scripts ? ["pre", "", "post"].map((when) => scripts[when + name] ?? "").join("\n") : undefined;
}

async function isInert(text: string, read: Read, depth = 0): Promise<boolean> {
  if (depth > DEEPEST || TAP.test(text)) return false;
  for (const piece of text.replace(/^[ \t]*#.*|\d?>&\d/gm, "").split(/[;&|\n()`]/)) {
    const command = piece.trim().replace(BEFORE_PROGRAM, "");
    if (command === "" || INERT.has(command.split(/\s/)[0] ?? "")) continue;
    const script = await scriptOf(command, read);
    if (script === undefined || !(await isInert(script, read, depth + 1))) return false;
  }
  return true;
}

/** False only where the check cannot have a report on this tree, so that running it there would add nothing. */
export async function mayReport(repository: Repository, snapshot: Snapshot, check: CheckSettings): Promise<boolean> {
  if (check.report || new RegExp(RUNNER).test(check.run)) return true;
  const read: Read = (path) => repository.text(snapshot, posix.join(check.cwd ?? ".", path));
  if (await isInert(check.run, read)) return false;
  return (await repository.git.maybe(["grep", "-qIE", "-e", RUNNER, snapshot.tree])) !== undefined;
}
