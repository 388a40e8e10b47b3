// Measures the engine by itself, through the built package: node bench/engine.mjs [rounds]
// The ledger is in TMPDIR, so point that at the disk that you care about. Figures are medians of wall-clock time.
import { execFileSync, spawnSync } from "node:child_process";
import { closeSync, fsyncSync, mkdirSync, mkdtempSync, openSync, readdirSync, rmSync } from "node:fs";
import { writeFileSync, writeSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const PACKAGE = fileURLToPath(new URL("..", import.meta.url));
const ROUNDS = Number(process.argv[2] ?? 5);
const PHASES = 1000;

const root = mkdtempSync(join(tmpdir(), "jidoka-bench-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));
const repo = join(root, "repo");
const env = { PATH: process.env.PATH, HOME: root, JIDOKA_HOME: join(root, "state") };

function write(path, text) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text);
}

function timed(action) {
  const start = performance.now();
  const value = action();
  return { ms: performance.now() - start, value };
}

/** Runs a command, which must end with the given status. */
function jidoka(status, ...args) {
  const argv = [join(PACKAGE, "dist/bin.js"), ...args, "--json"];
  const { ms, value } = timed(() => spawnSync(process.execPath, argv, { cwd: repo, env, encoding: "utf8" }));
  const result = JSON.parse(value.stdout);
  if (result.status !== status) throw new Error(`jidoka ${args.join(" ")}: ${value.stdout}`);
  return { ms, result };
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const rounds = (measure, count = ROUNDS) => Array.from({ length: count }, measure);
const report = (what, ms, goal) =>
  console.log(`${what.padEnd(52)}${ms.toFixed(ms < 10 ? 2 : 0).padStart(8)} ms${goal ? `  (goal: ${goal})` : ""}`);

const counting = (phases) => `import { defineWorkflow } from "jidoka";
export default defineWorkflow(async (run) => {
  for (let number = 0; number < ${phases}; number++) await run.code("step", () => number);
  await run.approve("end");
});`;

write(".gitconfig", "[user]\nname = Bench\nemail = bench@localhost\n");
write("repo/.jidoka/config.yaml", 'checks: { test: "true" }\n');
write("repo/.jidoka/workflows/many.ts", counting(PHASES));
write("repo/.jidoka/workflows/none.ts", counting(0));
for (const command of ["init -q", "add -A", "commit -qm Start"])
  execFileSync("git", command.split(" "), { cwd: repo, env });

console.log(`Node ${process.versions.node}, ${cpus().length} cores, load ${loadavg()[0].toFixed(1)}, ${ROUNDS} rounds`);

const file = openSync(join(root, "flushed"), "w");
report(
  "one write and fsync on this disk",
  median(rounds(() => timed(() => (writeSync(file, "x"), fsyncSync(file))).ms, 50)),
);
closeSync(file);

const parked = (workflow) => jidoka("waiting", "run", "-w", workflow, "Count");
const [{ result: long }] = [parked("many"), parked("none")];
report("engine time a phase", median(rounds(() => (parked("many").ms - parked("none").ms) / PHASES)), "5");
report(
  `resume of ${PHASES} phases, start to exit`,
  median(rounds(() => jidoka("waiting", "resume", long.run).ms)),
  "1000",
);

// The same starter, as shipped and as a file of the user's own, in turns.
execFileSync(process.execPath, [join(PACKAGE, "dist/bin.js"), "eject", "quality"], { cwd: repo, env });
execFileSync("mv", ["quality.ts", "own.ts"], { cwd: join(repo, ".jidoka/workflows") });
const accepted = (workflow) => jidoka("accepted", "run", "-w", workflow, "Check").ms;
const extra = () => accepted("own") - accepted("quality");
accepted("quality");
report("a user's workflow adds, when it must be compiled", extra());
report("a user's workflow adds, to a warm start", median(rounds(extra, 3 * ROUNDS)), "100");

for (const name of readdirSync(join(PACKAGE, "workflows")).map((each) => each.replace(".ts", ""))) {
  const rehearse = () => jidoka("rehearsed", "run", "--rehearse", "-w", name, "Try").ms;
  report(`rehearsal of ${name}, start to exit`, median(rounds(rehearse)), "1000");
}
