// Makes test/fixtures/stored/format-N with a released build, which every later version must open.
// Usage: node scripts/store-home.mjs PATH/TO/dist/bin.js
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "libsql";

// The builder's first attempt is red. A call that the task marks hangs, unless it is being resumed.
const AGENT = `prompt=$(cat)
say() { printf '{"status":"success","summary":"%s"%s}\\n' "$1" "\${2:+,$2}"; }
asks() { case $prompt in *"[$1]"*) ;; *) return 1 ;; esac; }
hang() { [ "$JIDOKA_RESUME" = 1 ] || { echo HANGING >&2; sleep 600; }; }
case $JIDOKA_ROLE-$JIDOKA_ATTEMPT in
builder-1) echo broken > value.txt; say "A first try." '"changedFiles":["value.txt"]' ;;
builder-*)
  if asks hopeless; then say "The same again." '"changedFiles":["value.txt"]'; exit; fi
  if asks slow-builder; then echo "$JIDOKA_RESUME" >> calls.txt; hang; more=',"calls.txt"'; fi
  if asks protected; then
    echo changed > rules.txt; more=',"rules.txt"'; edits=',"protectedEdits":[{"path":"rules.txt","reason":"Asked for."}]'
  fi
  echo fixed > value.txt; say "Fixed the value." "\\"changedFiles\\":[\\"value.txt\\"$more]$edits" ;;
reviewer-*)
  if asks slow-reviewer; then hang; fi
  say "Good." '"verdict":"pass","scores":{"task":5,"tests":4,"scope":5},"findings":[]' ;;
*) say "Nothing to add." ;;
esac
`;

const CONFIG = `setup: mkdir -p deps && touch deps/library
prepare: cp value.txt out
fix: sed -i 's/ *$//' value.txt
checks:
  test: { run: sh check.sh, timeout: 5m, env: { TZ: UTC } }
  docs: { run: "true", paths: ["docs/**"] }
protect: [rules.txt]
providers:
  script: { type: command, argv: [sh, .jidoka/agent.sh] }
  priced: { type: claude }
defaults: { provider: script }
roles:
  builder: { writes: ["*.txt"] }
  planner: { provider: priced, model: sonnet }
review: { rounds: 2, threshold: 3.5, sceptics: 1 }
limits: { attempts: 3, usdPerRun: 20, agentTimeout: 30m }
`;

const plan = { status: "success", summary: "Write fixed in value.txt.", artifacts: ["plan.md"] };
const priced = { usage: { input_tokens: 1200, output_tokens: 300 }, total_cost_usd: 0.25 };
// It speaks as Claude Code does, so that a call has a price.
const PLANNER = `#!/bin/sh
echo "1. Write fixed in value.txt." > "$(grep -o '/[^ \`]*artifacts' | head -1)/plan.md"
cat <<'END'
${JSON.stringify({ type: "system", subtype: "init", model: "sonnet", session_id: crypto.randomUUID() })}
${JSON.stringify({ type: "result", is_error: false, result: JSON.stringify(plan), ...priced })}
END
`;

const bin = resolve(process.argv[2]);
const root = realpathSync(mkdtempSync(join(tmpdir(), "jidoka-stored-")));
const [repo, state] = [join(root, "repo"), join(root, "state")];
const PATH = `${root}/bin:/usr/bin:/bin`;
const env = { PATH, HOME: join(root, "home"), JIDOKA_HOME: state, ANTHROPIC_API_KEY: "a-made-up-key" };
const git = (...args) => execFileSync("git", args, { cwd: repo, env, stdio: "pipe" });

function write(folder, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text, { mode: text.startsWith?.("#!") ? 0o755 : 0o644 });
  }
}

function jidoka(code, ...args) {
  const done = spawnSync(process.execPath, [bin, ...args, "--json"], { cwd: repo, env, encoding: "utf8" });
  if (done.status !== code) throw new Error(`jidoka ${args.join(" ")}: ${done.status}\n${done.stdout}${done.stderr}`);
  return JSON.parse(done.stdout);
}

const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

async function interrupt(task, signal) {
  const logs = () => filesUnder(join(state, "runs")).filter((file) => file.endsWith("agent.log"));
  const hanging = () => logs().filter((file) => readFileSync(file, "utf8").includes("HANGING")).length;
  const before = hanging();
  const child = spawn(process.execPath, [bin, "run", task], { cwd: repo, env, stdio: "ignore" });
  while (hanging() === before) await sleep(500);
  await sleep(500);
  child.kill(signal);
  await once(child, "exit");
}

function dump(ledger) {
  const schema = ledger.prepare("select type, name, sql from sqlite_master where sql is not null").all();
  const rowsOf = ({ name }) => {
    const columns = ledger.prepare(`pragma table_info(${name})`).all();
    const values = columns.map((column) => `quote("${column.name}")`).join(" || ',' || ");
    return ledger.prepare(`select 'insert into ${name} values (' || ${values} || ')' as sql from ${name}`).all();
  };
  return [...schema, ...schema.filter(({ type }) => type === "table").flatMap(rowsOf)]
    .map(({ sql }) => `${sql};\n`)
    .join("");
}

write(root, { "bin/claude": PLANNER, "home/.gitconfig": "[user]\nname = Test User\nemail = user@example.invalid\n" });
write(repo, {
  ".jidoka/config.yaml": CONFIG,
  ".jidoka/agent.sh": AGENT,
  ".gitignore": "out\ndeps\n",
  "check.sh": "[ -e deps/library ] && ! grep broken out\n",
  "rules.txt": "start\n",
  "value.txt": "start\n",
});
git("init", "-q", "-b", "main");
git("add", "-A");
git("commit", "-qm", "Start");

const waive = ({ run, findings }) =>
  jidoka(0, "waive", run, findings[0].id, "--class", "intended", "--reason", "The rule has changed");
const { run } = jidoka(3, "run", "-w", "sdlc", "Accepted [protected]");
jidoka(0, "approve", run, "--reason", "A good plan");
waive(jidoka(3, "resume", run));
const { branch } = jidoka(0, "resume", run);
jidoka(1, "run", "Rejected [hopeless]");
jidoka(3, "run", "-w", "sdlc", "Waits for an approval");
jidoka(3, "run", "Waits for a waiver [protected]");
await interrupt("Stopped with Ctrl-C [slow-builder]", "SIGINT");
await interrupt("Killed [slow-reviewer]", "SIGKILL");

const asked = [
  ["status"],
  ["cost", "--since", "36500d"],
  ["verify", branch],
  ...jidoka(0, "status").runs.flatMap((each) => ["show", "logs", "diff"].map((command) => [command, each.run])),
];
const shown = asked.map((args) => JSON.stringify({ args, printed: jidoka(0, ...args) }));
// The private key is left out: verification needs only the public one.
const kept = [...filesUnder(join(state, "runs")), join(state, "keys/signing.pub")];
const home = Object.fromEntries(kept.map((file) => [relative(state, file), readFileSync(file, "utf8")]));

const ledger = new Database(join(state, "ledger.db"));
const { id } = ledger.prepare("select id from repositories").get();
const { version } = ledger.prepare("select version from schema_version").get();
const portable = (text) => text.replaceAll(root, "@ROOT@").replaceAll(id, "@REPOSITORY@");
const fixture = join(import.meta.dirname, `../test/fixtures/stored/format-${version}`);
write(fixture, {
  "ledger.sql": portable(dump(ledger)),
  "home.json": portable(`${JSON.stringify(home, null, 1)}\n`),
  "shown.json": portable(`[\n${shown.join(",\n")}\n]\n`),
});
git("bundle", "create", join(fixture, "repository.bundle"), "--all");
rmSync(root, { recursive: true });
console.log(`Wrote ${fixture}`);
