import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { type Finding, finding } from "../core/findings.js";
import { SHORTEST_SECRET } from "../core/redact.js";
import { isWithin } from "../workspace/raw-path.js";
import { type Change, readChanges } from "../workspace/trees.js";
import type { GateContext } from "./context.js";
import { credentialsIn, type Hit } from "./secrets-lint.js";

const LARGEST_FILE = 16 << 20;
const MOST_PER_FILE = 10;

type Context = Pick<GateContext, "config" | "repository" | "redactor" | "base">;

const textOf = (bytes: Buffer | null) => new TextDecoder().decode(bytes ?? undefined).replaceAll("\r\n", "\n");

function filesAt(root: string, path: string): string[] {
  const stats = statSync(join(root, path), { throwIfNoEntry: false });
  if (stats?.isDirectory()) return readdirSync(join(root, path)).flatMap((name) => filesAt(root, `${path}/${name}`));
  return stats?.isFile() && stats.size <= LARGEST_FILE ? [path] : [];
}

/** Finds a listed file anywhere in a text. A listed folder may hold thousands, so those are known only as a whole. */
function copyFinder(root: string, listed: ReadonlySet<string>): (text: string, own: string) => Hit[] {
  const files = [...listed]
    .flatMap((path) => filesAt(root, path))
    .map((path) => [textOf(readFileSync(join(root, path))).trim(), path] as const)
    .filter(([content]) => content.length >= SHORTEST_SECRET);
  const [byContent, named] = [new Map(files), files.filter(([, path]) => listed.has(path))];
  return (text, own) => {
    const whole = text.trim();
    const [content, path] = named.find(([each]) => text.includes(each)) ?? [whole, byContent.get(whole)];
    const what = `the content of ${path}, which the config lists under copy`;
    return path && path !== own ? [{ what, at: text.indexOf(content), text: content }] : [];
  };
}

/** The new files that `copy` lists. A listed folder may hold tracked files too, so there it is the ignored ones. */
async function copiedAmong({ repository }: Context, listed: ReadonlySet<string>, changes: Change[]) {
  const within = changes.filter(({ path, before }) => !before && isWithin(listed, path));
  if (within.length === 0) return [];
  const input = within.map(({ path }) => `./${path}\0`).join("");
  const ignored = new Set(
    (await repository.git.maybe(["check-ignore", "--no-index", "-z", "--stdin"], { input }))?.split("\0"),
  );
  return within.filter(({ path }) => listed.has(path) || ignored.has(`./${path}`));
}

const linesOf = ({ text }: Hit) => text.split("\n").flatMap((line) => line.trim() || []);

/** Those of these texts that the base holds in any file. Moving or repeating one tells nothing new. */
async function inBase({ repository, base }: Context, texts: string[]): Promise<Set<string>> {
  if (texts.length === 0) return new Set();
  const options = ["-ahoF", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules"];
  const found = await repository.git.maybe(["grep", ...options, "-f", "-", base.tree], {
    input: [...new Set(texts)].join("\n"),
    limit: LARGEST_FILE,
  });
  return new Set(found?.split("\n"));
}

/** The secrets that a change adds. A finding gives the place and the kind, and never the text. */
export async function addedSecrets(context: Context, changes: Change[]) {
  const { config, repository, redactor } = context;
  const listed = new Set(config.copy.map((path) => posix.normalize(path).replace(/\/$/, "")));
  const kept = changes.filter(({ after }) => after);
  const copied = await copiedAmong(context, listed, kept);
  const copiesIn = copyFinder(repository.copies, listed);
  const named = new Set(copied);
  const others = kept.filter((change) => !named.has(change));
  const { files, tooLarge } = await readChanges(repository.git, others, LARGEST_FILE);

  const suspects: (Hit & { path: string; line: number })[] = [];
  for (const { path, ...versions } of files) {
    const text = textOf(versions.after);
    const known = redactor.find(text).map((found) => ({ ...found, what: "a secret of yours that jidoka knows" }));
    const hits = [...copiesIn(text, path), ...known, ...(await credentialsIn(path, text))];
    const before = hits.length > 0 ? textOf(versions.before) : "";
    const added = hits.filter((hit) => !before.includes(hit.text));
    let [line, counted] = [1, 0];
    for (const hit of added.sort((one, other) => one.at - other.at)) {
      line += text.slice(counted, hit.at).split("\n").length - 1;
      counted = hit.at;
      suspects.push({ ...hit, path, line });
    }
  }

  const old = await inBase(context, suspects.flatMap(linesOf));
  const findings = new Map<string, Finding[]>();
  for (const { path, after } of copied) {
    const message = `${path} is listed under copy, so it may not be committed`;
    findings.set(path, [finding({ gate: "secrets", path, message, key: after?.object })]);
  }
  for (const { path, line, what, text } of suspects.filter((hit) => !linesOf(hit).every((each) => old.has(each)))) {
    const earlier = findings.get(path) ?? [];
    if (earlier.at(-1)?.line === line) continue;
    const message = `${path} adds ${what}. Take it out, or have the program read it when it runs`;
    const full = earlier.length === MOST_PER_FILE;
    // The last finding stands for all the rest, so that waivers of the first few cannot hide them.
    const key = full ? earlier.pop()?.id + text : text;
    findings.set(path, [...earlier, finding({ gate: "secrets", path, line, message, key })]);
  }
  const missing = tooLarge.map(({ path }) => `${path} was not read for secrets: it is larger than 16 MB`);
  return { findings: [...findings.values()].flat(), missing };
}
