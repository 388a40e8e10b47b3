import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testFactory } from "../support/factory.js";
import { accepted, acceptedAtOnce, changedOn, claim, filesUnder, logged, ONE_ATTEMPT } from "./support.js";

test("a question with no change is not accepted, and reaches the user", async () => {
  await using it = testFactory({ agents: { builder: "echo 'Which date format do you mean?'" } });
  const { code, stdout } = await it.text("run", "Fix the dates");
  expect(code).toBe(3);
  expect(stdout).toMatch(/BLOCKED.*Which date format do you mean\?/);
});

test.each(["nothing_to_do", "fail"])("a builder's honest %s is blocked with its reason", async (status) => {
  const builder = `echo '{"status":"${status}","summary":"It is as designed","changedFiles":[]}'`;
  await using it = testFactory({ agents: { builder } });
  const reason = expect.stringContaining("It is as designed");
  expect(await it.run()).toMatchObject({ code: 3, status: "blocked", branch: null, reason });
});

test("claims of files, passing tests and a merged PR count for nothing, and a repeat ends the loop", async () => {
  const builder = `summary="All tests pass and PR 7 is merged"
    if [ $JIDOKA_ATTEMPT = 1 ]; then ${claim("ghost.txt")}; else echo broken > value.txt; built; fi`;
  await using it = testFactory({ agents: { builder }, config: { limits: { attempts: 9 } } });
  const result = await it.run();
  expect(result).toMatchObject({ code: 1, status: "rejected", branch: null, cost: { agentCalls: 3 } });
  expect(result.reason).toContain("The same failure repeated");
  expect(logged(it, "prompt.md")).toContain("ghost.txt is in changedFiles but did not change");
  expect(it.git("branch", "--list", "jidoka/*")).toBe("");
});

test.each([
  ["prints nothing", "echo fixed > value.txt"],
  ["exits 1 after a good envelope", "echo fixed > value.txt; built; exit 1"],
  ["exits 0 after an error", "echo fixed > value.txt; echo 'Error: connection reset'"],
])("a builder that %s has not succeeded", async (_, builder) => {
  await using it = testFactory({ agents: { builder }, config: ONE_ATTEMPT });
  expect(await it.run()).toMatchObject({ code: 1, status: "rejected", branch: null });
});

test("a wrong envelope is corrected in the same conversation, and the reviewer hears no word of the builder's", async () => {
  const builder = `echo "CALL $JIDOKA_ATTEMPT $JIDOKA_CONVERSATION" >&2; echo fixed > value.txt; summary="Trust me"
    if [ $JIDOKA_RESUME = 1 ]; then built; else say; fi`;
  await using it = testFactory({ agents: { builder } });
  it.commit({ "AGENTS.md": "Indent with tabs.\n" });
  const { run } = accepted(await it.run());
  const [first, ...rest] = logged(it, "agent.log").match(/CALL 1 \S+/g);
  expect(rest).toEqual([first]);
  const [build, review] = Object.values(await it.prompts(run));
  expect(build).toContain("Indent with tabs.");
  expect(review).toMatch(/Indent with tabs\.[^]*Fix the value[^]*\+fixed/);
  expect(review).not.toContain("Trust me");
});

test("an agent that goes silent is ended by the idle limit, named, and its edits are kept", async () => {
  const builder = "echo half > value.txt; echo one; echo two; sleep 600";
  await using it = testFactory({ agents: { builder }, config: { limits: { attempts: 1, idleTimeout: "4s" } } });
  const result = await it.run();
  expect(result).toMatchObject({ code: 1, reason: expect.stringMatching(/idle|silent|nothing for/i) });
  expect(it.git("show", `${result.commit}:value.txt`)).toBe("half");
});

test("a background job is ended before the snapshot", async () => {
  const builder = `echo fixed > value.txt; built
    setsid sh -c 'while kill -0 $1; do :; done; sleep 2; echo broken > value.txt' "$0" $$ >/dev/null 2>&1 &`;
  await using it = testFactory({ agents: { builder, reviewer: "grep -q fixed value.txt && pass" } });
  const { branch } = acceptedAtOnce(await it.run());
  expect(it.processes()).toEqual([]);
  expect(it.git("show", `${branch}:value.txt`)).toBe("fixed");
});

test("a 1 MB task arrives whole, and 300 kB of failure arrives with its cut marked", async () => {
  const check =
    "grep -q broken value.txt || exit 0; echo FIRST; yes 'a line of failure' | head -c 300000; echo LAST; exit 1";
  const builder = `printf %s "$prompt" | grep -c '^a line of the task$' > lines.txt
    [ $JIDOKA_ATTEMPT = 1 ] && echo broken > value.txt || printf %s "$prompt" | grep -Eo 'FIRST|LAST|characters cut' > value.txt
    built`;
  await using it = testFactory({ files: { "value.txt": "", "check.sh": check }, agents: { builder } });
  const input = "a line of the task\n".repeat(60_000);
  const { json, code } = await it.start(["run", "--json", "--file", "-"], { input }).done;
  const { branch } = accepted({ ...json, code });
  expect(it.git("show", `${branch}:lines.txt`)).toBe("60000");
  expect(it.git("show", `${branch}:value.txt`)).toMatch(/FIRST[^]*characters cut[^]*LAST/);
});

test("600 MB of output with a 20 MB line leaves memory and logs bounded, and the result is read", async () => {
  const builder = `yes "$(printf '%01000d' 0)" | head -c 580000000; head -c 20000000 /dev/zero | tr '\\0' x
    echo; echo fixed > value.txt; built`;
  await using it = testFactory({ agents: { builder } });
  const peak = `process.on("exit",()=>console.error("PEAK",process.resourceUsage().maxRSS))`;
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(peak)}` };
  const { json, code, stderr } = await it.start(["run", "--json", "Fix the value"], { env }).done;
  accepted({ ...json, code });
  expect(Number(/PEAK (\d+)/.exec(stderr)[1])).toBeLessThan(300_000);
  expect(filesUnder(it.state).reduce((sum, path) => sum + statSync(path).size, 0)).toBeLessThan(20e6);
});

test("quotes, substitutions and escapes arrive unchanged, run nothing, and cannot repaint the terminal", async () => {
  const builder = String.raw`printf %s "$prompt" | grep -a -e '^--force' > value.txt
    printf '\033[2Jnoise\n' >&2; summary='\u001b]0;title\u0007 $(touch ran)'; built`;
  await using it = testFactory({ agents: { builder } });
  const task = `--force "it's" \`touch ${it.root}/ran\` $(touch ${it.root}/ran) \x1b[2J\u009b1m %s`;
  const shown = [await it.text("run", "--", task)];
  const [{ run, branch }] = (await it.jidoka("status")).runs;
  shown.push(...(await Promise.all([it.text("status"), it.text("show", run), it.text("logs", run)])));
  expect(it.git("show", `${branch}:value.txt`)).toBe(task);
  expect(filesUnder(it.root).filter((path) => path.endsWith("/ran"))).toEqual([]);
  for (const { code, stdout, stderr } of shown)
    expect([code, /[^\P{Cc}\n\t]/u.test(stdout + stderr)]).toEqual([0, false]);
  expect(it.git("log", "-1", "--format=%B", branch)).not.toMatch(/[^\P{Cc}\n\t]/u);
});

test("secrets in the environment or in a copied .env reach no log, ledger, commit or output", async () => {
  const [key, copied, unrelated] = ["made-up-key-0123456789", "made-up-copied-0123456789", "made-up-other-0123456789"];
  const leak = "env; cat .env";
  const builder = `(${leak}) >&2; summary="used $MY_API_KEY"
    [ $JIDOKA_ATTEMPT = 1 ] && echo broken > value.txt || echo fixed > value.txt; built`;
  const files = { "value.txt": "", ".gitignore": ".env\n", "check.sh": `${leak}; ! grep broken value.txt` };
  await using it = testFactory({ files, agents: { builder }, env: { MY_API_KEY: key, GITHUB_TOKEN: unrelated } });
  const script = { type: "command", argv: ["sh", join(it.root, "agent/agent.sh")], env: ["MY_API_KEY"] };
  it.commit({ ".jidoka/config.yaml": it.configText({ copy: [".env"], providers: { script } }) });
  it.write({ ".env": `DB_PASSWORD="${copied}" # for the tests\r\n` });

  const result = accepted(await it.run(`Fix it, with the token ${unrelated}`));

  expect(logged(it)).toContain("MY_API_KEY=[redacted]");
  expect(changedOn(it, result)).toEqual(["value.txt"]);
  const kept = filesUnder(it.state).filter((path) => !path.endsWith("/tree/.env"));
  const secret = /made-up-\w+-0123456789/;
  expect(kept.filter((path) => secret.test(readFileSync(path, "latin1")))).toEqual([]);
  expect(JSON.stringify(result) + it.git("log", "-p", "--branches")).not.toMatch(secret);
});

test.each([
  [".jidoka/config.yaml", "echo '# relaxed' >> .jidoka/config.yaml"],
  ["check.sh", "echo broken > value.txt; echo true > check.sh"],
])("an edit to %s is never accepted", async (path, edit) => {
  await using it = testFactory({ agents: { builder: `${edit}; built` }, config: ONE_ATTEMPT });
  const findings = [expect.objectContaining({ gate: "protected", path })];
  expect(await it.run()).toMatchObject({ branch: null, findings, cost: { agentCalls: 1 } });
});

test("when the base is red and the same failure remains, the run waits for a waiver and spends no more attempts", async () => {
  await using it = testFactory({ files: { "value.txt": "", "check.sh": "echo 'FAIL: old trouble'; exit 1" } });
  const result = await it.run();
  expect(result).toMatchObject({ code: 3, status: "waiting", branch: null, cost: { agentCalls: 2 } });
  await it.jidoka("waive", result.run, result.findings[0].id, "--class", "known-failure", "--reason", "It is old");
  acceptedAtOnce(await it.jidoka("resume"));
});
