import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect } from "vitest";
import { openSqliteLedger } from "../../src/ledger/sqlite.js";
import { agentScript } from "../support/factory.js";
import { scratch, writeFiles } from "../support/scratch.js";
import { builder, NUMBER, testBacklog } from "./support.js";

const PARALLEL = 4;

/** What each kind of issue meets, how it ends, and how many builders' answers that takes. */
const FATES = {
  plain: { status: "done", builds: 1 },
  shortQuota: { status: "done", builds: 1 },
  longQuota: { status: "done", builds: 1 },
  redOnce: { status: "done", builds: 2 },
  sentBack: { status: "done", builds: 2 },
  alwaysRed: { status: "blocked", builds: 2 },
  asks: { status: "blocked", builds: 1 },
  hitl: { status: "ready", builds: 0 },
};

const patternOf = (fates, fate) => ["none", ...fates.flatMap((each, at) => (each === fate ? at + 1 : []))].join("|");

function rolesFor(fates) {
  const of = (fate) => patternOf(fates, fate);
  return {
    builder: builder(`
      ${of("redOnce")}) case $prompt in *"was sent back"*) echo start ;; *) echo broken ;; esac > value.txt ;;
      ${of("sentBack")}) case $prompt in *"Add a note"*) echo note > note$n.md ;; esac ;;
      ${of("alwaysRed")}) echo broken > value.txt ;;
      ${of("asks")}) echo '{"status":"fail","summary":"Which one?","changedFiles":[]}'; exit ;;`),
    reviewer: `${NUMBER}
      case $n in ${of("sentBack")}) [ -f note$n.md ] || { fail "Add a note"; exit; } ;; esac; pass`,
  };
}

/** Speaks Claude Code's stream, with its quota events, and leaves the work to the scripted roles. */
const claudeScript = (fates) => `#!/bin/sh
case "$*" in *--version*) echo "99.0.0 (Claude Code)"; exit ;; esac
while [ $# -gt 0 ]; do case $1 in --session-id|--resume) id=$2 ;; esac; shift; done
prompt=$(cat)
${NUMBER}
case $prompt in *refuted*) role=sceptic ;; *changedFiles*) role=builder ;; *) role=reviewer ;; esac
printf '{"type":"system","subtype":"init","session_id":"%s"}\\n' "$id"
case $role$n in builder*) case $n in ${patternOf(fates, "shortQuota")}) wait=2 ;; ${patternOf(fates, "longQuota")}) wait=$LONG_WAIT ;; esac ;; esac
# A short window ends once it has been met. A long one is only ever passed by the fallback.
if [ -n "$wait" ] && { [ $wait != 2 ] || mkdir "$HOME/limited" 2>/dev/null; }; then
  printf '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%s,"rateLimitType":"five_hour"}}\\n' $(($(date +%s) + wait))
  echo '{"type":"result","subtype":"success","is_error":true,"terminal_reason":"api_error","api_error_status":429,"result":"You have hit your limit"}'
  exit 1
fi
answer=$(printf %s "$prompt" | JIDOKA_ROLE=$role sh -c "$(sed '1,/^# roles$/d' "$0")" | sed 's/"/\\\\"/g')
printf '{"type":"result","subtype":"success","is_error":false,"result":"%s"}\\n' "$answer"
exit
# roles
${agentScript(rolesFor(fates))}`;

/** A backlog that Claude Code's stand-in works on, with the scripted agent as its fallback. */
export function quotaBacklog(fates, blockers, longWait, fallbackAfter) {
  const tools = scratch();
  writeFiles(tools.path, { claude: claudeScript(fates) });
  const fields = (fate, at) => ({
    STATUS: blockers[at]?.length && at % 2 && fate !== "hitl" ? "blocked" : "ready",
    TYPE: fate === "hitl" ? "hitl" : "afk",
    BLOCKERS: blockers[at]?.length ? blockers[at] : "none",
  });
  const issues = Object.fromEntries(fates.map((fate, at) => [at + 1, fields(fate, at)]));
  const env = { ANTHROPIC_API_KEY: "dummy-key-for-a-stand-in", LONG_WAIT: String(longWait) };
  const night = testBacklog(issues, { agents: rolesFor(fates), env });
  const providers = {
    main: { type: "claude", bin: join(tools.path, "claude"), env: ["LONG_WAIT"] },
    spare: { type: "command", argv: ["sh", join(night.root, "agent/agent.sh")] },
  };
  const defaults = { provider: "main", ...(fallbackAfter && { fallback: "spare" }) };
  const limits = { fallbackAfter, backOff: "1s" };
  night.commit({ ".jidoka/config.yaml": night.configText({ providers, defaults, limits }) });
  const dispose = night[Symbol.asyncDispose];
  return Object.assign(night, { [Symbol.asyncDispose]: () => dispose().finally(() => tools[Symbol.dispose]()) });
}

/** Kills the runner once it has printed some lines, and a little later than that. Says whether it was still there. */
async function killAfter(night, lines, delay) {
  const { child, done, seen } = night.startBacklog("--parallel", `${PARALLEL}`);
  const printed = new Promise((resolve) =>
    child.stderr.on("data", () => seen.stderr.split("\n").length > lines && resolve()),
  );
  await Promise.race([printed, done]);
  await sleep(delay);
  child.kill("SIGKILL");
  return (await done).signal === "SIGKILL";
}

/** Works through a backlog while its runner is killed at seeded instants, and checks all that it leaves. */
export async function soak({ fates, blockers, kills, linesPerLife, seed, longWait }) {
  await using night = quotaBacklog(fates, blockers, longWait, "4s");
  const texts = fates.map((_, at) => night.read(at + 1));
  const instants = fc.noBias(fc.tuple(fc.integer({ min: 1, max: linesPerLife }), fc.nat(150)));
  for (const [lines, delay] of fc.sample(instants, { seed, numRuns: kills })) {
    expect(await killAfter(night, lines, delay), "the night outlasts every kill").toBe(true);
  }
  const outcome = await night.backlog("--parallel", `${PARALLEL}`, "--into", "morning");

  const expected = [];
  for (const [at, fate] of fates.entries()) {
    const free = (blockers[at] ?? []).every((number) => expected[number - 1].status === "done");
    expected.push(free ? FATES[fate] : { status: /^STATUS: (\w+)/m.exec(texts[at])[1], builds: 0 });
  }
  expect(["retries_exhausted", "only_blocked_or_hitl"], outcome.stderr.slice(-2000)).toContain(outcome.stop);
  expect(fates.map((_, at) => night.read(at + 1))).toEqual(
    texts.map((text, at) => text.replace(/^STATUS: \w+/m, `STATUS: ${expected[at].status}`)),
  );

  const ledger = await openSqliteLedger(join(night.state, "ledger.db"));
  const [runs, calls] = await Promise.all(
    ["runs", "calls"].map((table) => ledger.selectFrom(table).selectAll().execute()),
  );
  await ledger.destroy();
  const built = outcome.issues.map(({ id, result }) => ({
    runs: runs.filter(({ title }) => title.startsWith(`${id}:`)).length,
    builds: calls.filter((call) => call.run === result?.run && call.role === "builder" && call.ending === "answered")
      .length,
  }));
  expect(built).toEqual(expected.map(({ builds }) => ({ runs: Math.min(builds, 1), builds })));
  expect(runs.filter(({ owner, status }) => owner || status === "running")).toEqual([]);

  const done = expected.flatMap(({ status }, at) => (status === "done" ? at + 1 : []));
  expect(night.git("branch", "--list", "jidoka/issue-*").split("\n")).toHaveLength(done.length);
  expect(night.filesOn("morning").sort()).toEqual(done.map((number) => `f${number}.txt`).sort());
  for (const number of done) {
    const seen = night.git("show", `morning:f${number}.txt`).split("\n");
    expect(seen).toEqual(expect.arrayContaining((blockers[number - 1] ?? []).map((each) => `f${each}.txt`)));
  }

  const slots = join(night.state, "repositories", readdirSync(join(night.state, "repositories"))[0], "slots");
  const names = readdirSync(slots);
  expect(names.length).toBeLessThanOrEqual(2 * PARALLEL);
  for (const name of names) expect(readFileSync(join(slots, name, "state.json"), "utf8")).not.toContain("unsaved");
  expect(readdirSync(night.folder)).toHaveLength(fates.length);
  expect([night.git("status", "--porcelain"), night.processes()]).toEqual(["", []]);

  const count = (holds) => calls.filter(holds).length;
  return {
    done: done.length,
    quotaHits: count(({ ending }) => ending === "quota"),
    fallbackCalls: count(({ provider }) => provider === "spare"),
    callsCutShort: count(({ ending }) => ending === null),
  };
}
