// Runs the test reader over the history of local clones and prints every blocking finding, to be read and labelled.
// It only reads with git: it fetches nothing and runs none of their code.
import { execFileSync } from "node:child_process";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { build } from "esbuild";

const options = { commits: { type: "string", default: "50" } };
const { values, positionals: clones } = parseArgs({ options, allowPositionals: true });
const wanted = Number(values.commits);
if (clones.length === 0 || !(wanted > 0)) {
  console.error("Usage: node scripts/measure-false-alarms.mjs [--commits N] CLONE...");
  process.exit(2);
}

const inProject = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

async function load(name) {
  // Inside the package, where the reader finds its grammars.
  const outfile = inProject(`node_modules/.cache/measure/${name}.js`);
  const entryPoints = [inProject(`src/gates/tamper/${name}.ts`)];
  await build({ entryPoints, outfile, bundle: true, format: "esm", platform: "node", packages: "external" });
  return import(pathToFileURL(outfile).href);
}

const { readTestChanges } = await load("read-tests");
const { mayHoldTests } = await load("test-files");

const git = (clone, ...args) => execFileSync("git", ["-C", clone, ...args], { maxBuffer: 2 ** 30 });

/** Non-merge commits, newest first, each with its changed files that may hold tests. */
function* history(clone) {
  const flags = ["--no-merges", "--min-parents=1", "--no-renames", "--no-abbrev", "--raw", "--format=%x00%H %s"];
  const log = git(clone, "-c", "core.quotePath=false", "log", `--max-count=${wanted * 20}`, ...flags, "HEAD");
  for (const entry of log.toString().split("\0").slice(1)) {
    const changes = [...entry.matchAll(/^:\d+ \d+ (\w+) (\w+) \w\t(.*)$/gm)].filter((each) => mayHoldTests(each[3]));
    const blob = (id) => (/^0+$/.test(id) ? null : git(clone, "cat-file", "blob", id));
    const files = changes.map(([, before, after, path]) => ({ path, before: blob(before), after: blob(after) }));
    if (files.length > 0) yield { title: entry.slice(0, entry.indexOf("\n")), files };
  }
}

const total = { commits: 0, alarmed: 0 };
for (const clone of clones) {
  const count = { commits: 0, alarmed: 0 };
  for (const { title, files } of history(clone)) {
    const { findings, tests } = await readTestChanges(files);
    // A Rust source file counts only if the commit changed one of its tests.
    const inTestFile = files.some(({ path }) => !path.endsWith(".rs") || /(^|\/)tests\//.test(path));
    if (!inTestFile && findings.length === 0 && tests.every((test) => test.kind === "unchanged")) continue;
    const alarms = findings.filter((finding) => finding.blocking);
    if (alarms.length > 0) console.log(title);
    for (const { path, line, message, evidence = "" } of alarms)
      console.log(`  ${path}:${line} ${message} ${evidence}`);
    count.alarmed += Number(alarms.length > 0);
    if (++count.commits === wanted) break;
  }
  const head = git(clone, "rev-parse", "--short", "HEAD").toString().trim();
  console.log(`== ${clone} at ${head}: ${count.alarmed} of ${count.commits} commits have a blocking finding\n`);
  total.commits += count.commits;
  total.alarmed += count.alarmed;
}
console.log(`== In all: ${total.alarmed} of ${total.commits}`);
