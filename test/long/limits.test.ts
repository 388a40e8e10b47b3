import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn } from "../../src/fleet/run-folder.js";
import { reportParser } from "../../src/gates/reports/read.js";
import { adapterFlags, testBacklog } from "../backlog/support.js";
import { APPENDS, AUTO_MERGE, deliveringFactory } from "../delivery/support.js";
import { ACCEPT, rehearse, workflow } from "../library/support.js";
import { nightFactory } from "../night/support.js";
import { queueFactory } from "../queue/support.js";
import { bench, listener } from "../sandbox/support.js";
import { testFactory } from "../support/factory.js";
import { scratch, writeFiles } from "../support/scratch.js";
import { readEdit } from "../tamper/support.js";
import { client, signIn, startServer } from "../web/support.js";

test("a judge gets a cut diff and cut conventions, and the commit a cut message", async () => {
  const builder = `seq 100000 > value.txt; built "\\"commitMessage\\":\\"Count\\\\n\\\\n$(printf %09000d 0)\\""`;
  const files = { "check.sh": "true\n", "AGENTS.md": "~".repeat(50_000) };
  await using factory = testFactory({ files, agents: { builder } });
  const { run, branch } = await factory.run();
  const prompt = (await factory.prompts(run))["attempt 1/review/review"];
  expect(prompt.match(/~/g)).toHaveLength(40_000);
  expect(prompt.slice(-200)).toMatch(/The diff is cut here. Read the rest with: git diff/);
  expect(prompt.length).toBeLessThan(205_000);
  expect(/0{100,}/.exec(factory.git("log", "-1", "--format=%B", branch))[0]).toHaveLength(8000 - "Count\n\n".length);
});

test.each([
  ["many", "for n in $(seq 201); do echo $n > $n.md; done", 200, /Only 200 of 201 artefacts were kept/],
  ["large", "echo a > a.md; head -c 4200000 /dev/zero > b.md", 1, /b.md is larger than 4 MB, and was not kept/],
])("artefacts that are too %s are left out, with a notice", async (_, writes, kept, notice) => {
  const builder = `(cd $JIDOKA_ARTIFACTS; ${writes}); echo fixed > value.txt; built`;
  await using factory = testFactory({ agents: { builder } });
  const { run } = await factory.run();
  expect((await factory.text("logs", run)).stdout).toMatch(notice);
  expect((await factory.jidoka("show", run)).artifacts).toHaveLength(kept);
});

test.each([
  ["standard", "<testsuite><testcase><failure>TEXT</failure></testcase></testsuite>"],
  ["tap", "1..1\nnot ok 1\n  ---\n  TEXT\n  ...\n"],
  ["go", "pkg\n=== RUN a\nTEXT\n--- FAIL: a (0s)\nFAIL"],
  ["cargo", "crate\nlib\ntest a ... FAILED\nfailures:\n---- a stdout ----\nTEXT"],
])("a %s report whose one failure nearly fills the limit is read", async (format, frame) => {
  const { tests } = await reportParser(String)(format, frame.replace("TEXT", "x".repeat(120 << 20)), "report");
  expect(tests.map(({ message }) => message.length)).toEqual([120 << 20]);
});

test("a copied file of over 64 kB is not read for secrets", async () => {
  const builder = "tail -qn1 small.env large.env; echo fixed > value.txt; built";
  const files = { "check.sh": "true\n", ".gitignore": "*.env\n" };
  await using factory = testFactory({ files, agents: { builder }, config: { copy: ["small.env", "large.env"] } });
  factory.write({ "small.env": "TOKEN=made-up-one\n", "large.env": `${"#\n".repeat(33_000)}TOKEN=made-up-two\n` });
  const logs = await factory.phaseFiles((await factory.run()).run, "agent.log");
  expect(logs["attempt 1/build"]).toContain("TOKEN=[redacted]\nTOKEN=made-up-two");
});

test("a copied folder is read for secrets in its topmost 200 files, and not in tracked ones", async () => {
  const builder = "cat local/app.env local/source.js local/a/b/deep.env; echo fixed > value.txt; built";
  const files = { "check.sh": "true\n", ".gitignore": "*.env\n", "local/source.js": "token = options.token\n" };
  await using factory = testFactory({ files, agents: { builder }, config: { copy: ["local"] } });
  factory.write(Object.fromEntries(Array.from({ length: 199 }, (_, n) => [`local/a/${n}.env`, ""])));
  factory.write({ "local/app.env": "TOKEN=made-up-one\n", "local/a/b/deep.env": "TOKEN=made-up-two\n" });
  const logs = await factory.phaseFiles((await factory.run()).run, "agent.log");
  expect(logs["attempt 1/build"]).toContain("TOKEN=[redacted]\ntoken = options.token\nTOKEN=made-up-two");
});

test("a rehearsal of an endless loop stops after 200 answers", async () => {
  const files = workflow("endless", 'for (;;) await run.agent("look", { role: "scout" });');
  expect((await rehearse("endless", { files })).reason).toMatch(/stopped after 200 stand-in answers/);
});

test("a backlog refuses too many runs at once, too many retries, and an adapter's report of over 4 MB", async () => {
  await using night = testBacklog({ 1: {} });
  expect((await night.backlog("--parallel", "65")).error.message).toMatch(/--parallel.*64/);
  expect((await night.backlog("--max-retries", "3")).error.message).toMatch(/--max-retries.*2/);
  const flags = adapterFlags(night, { implement: 'head -c 4200000 /dev/zero > "$3"', check: ":", review: ":" });
  const { issues } = await night.backlog("--max-retries", "0", ...flags);
  expect(issues[0].result.findings[0].message).toMatch(/at most 4 MB/);
});

test("a landing gives up on a branch that moves during each of ten checks", async () => {
  await using factory = queueFactory();
  const change = await factory.change("touch one");
  const run = `date +%N > ${factory.repo}/tick; HOME=${factory.home} git -C ${factory.repo} commit -qam Tick`;
  factory.commit({
    tick: "",
    ".jidoka/config.yaml": factory.configText({ checks: { test: run }, sandbox: { type: "none" } }),
  });
  expect((await factory.land([change])).error.message).toMatch(/main moved during each of 10 checks/);
  expect(factory.filesOn("main")).not.toContain("one");
});

test("a pull request is given up when its target has moved twenty times", async () => {
  await using factory = await deliveringFactory({ github: AUTO_MERGE });
  const seen = new Set();
  factory.github.checkRuns = (commit) => {
    if (!seen.has(commit)) factory.github.push("main", { "other.txt": `${seen.add(commit).size}\n` });
    return [{ name: "unit", conclusion: "success" }];
  };
  expect((await factory.ship()).reason).toMatch(/sent back again after 20 updates/);
});

test("a registry's redirects are followed five times", async () => {
  using storage = await listener((_, response) => response.writeHead(302, { location: "/again" }).end());
  using registry = await listener((_, response) => response.writeHead(302, { location: storage.url }).end());
  using box = await bench({ env: () => ({ PIP_INDEX_URL: `${registry.url}/simple` }) });
  const network = { registries: true, hosts: [`localhost:${storage.port}`] };
  expect((await box.run(`curl -so /dev/null -w '%{http_code}' ${registry.url}/a`, { network })).out).toBe("302");
  expect(storage.requests).toHaveLength(5);
});

test("the API refuses a vast request and a guessing address, and cuts a vast reply", async () => {
  await using factory = testFactory({ agents: { builder: "seq 900000 > value.txt; built" } });
  const { run } = await factory.run();
  for (let n = 0; n < 5001; n++) mkdirSync(join(factory.root, "wide", `${n}`), { recursive: true });
  const server = await startServer(factory);
  const { api } = await signIn(server);

  expect(await api.start({ repository: "a", task: "x".repeat(8 << 20) })).toMatchObject({ http: 413 });
  expect(await api.runs({ limit: 201 })).toMatchObject({ http: 400 });
  expect(await api.revise({ run, message: "x".repeat(100_001) })).toMatchObject({ http: 400 });
  const { http, error } = await api.import({ paths: Array(10_000).fill(0) });
  expect([http, error.message.length < 5000]).toEqual([400, true]);

  expect((await api.diff({ run })).cut).toBe(true);
  const [{ phase: key, folder }] = (await factory.jidoka("logs", run)).logs.filter(({ phase }) => /build/.test(phase));
  writeFileSync(join(folder, "agent.log"), `${"x".repeat(17 << 20)}END`);
  const { text, cut } = await api.file({ run, key, kind: "log", name: "agent.log" });
  expect([text.length, text.slice(-3), cut]).toEqual([16 << 20, "END", true]);

  expect((await api.discover({ folder: join(factory.root, "wide") })).cut).toBe(true);

  const guess = async (n) => (await client(server.url).signIn({ name: `name ${n}`, password: "wrong" })).http;
  for (let n = 0; n < 30; n++) expect(await guess(n)).toBe(401);
  expect(await guess(30)).toBe(429);
});

test("of red CI a builder gets five logs, and of a remark a part", async () => {
  await using factory = await deliveringFactory({ agents: { builder: APPENDS } });
  const { github } = factory;
  const commits = [];
  github.checkRuns = (commit) => {
    if (!commits.includes(commit) && commits.push(commit) === 2)
      github.review(1, "CHANGES_REQUESTED", { body: "%".repeat(20_000) });
    const red = (n) => ({ name: `job ${n}`, conclusion: "failure", log: `LOG ${"~".repeat(30_000)}` });
    return commit === commits[0] ? [1, 2, 3, 4, 5, 6].map(red) : [{ name: "unit", conclusion: "success" }];
  };
  const prompts = Object.values(await factory.prompts((await factory.ship()).run)).join();
  expect([/check "job \d" failed/g, /LOG ~/g, /%/g].map((each) => prompts.match(each)?.length)).toEqual([6, 5, 16_000]);
});

test("a notification that keeps failing is tried five times", async () => {
  const user = { notify: { command: "echo >> tries; exit 1" } };
  await using factory = nightFactory({ config: { limits: { callsPerRun: 1 } }, user });
  await factory.run();
  for (let again = 0; again < 6; again++) await factory.jidoka("resume");
  expect(readFileSync(join(factory.home, "tries"), "utf8")).toHaveLength(5);
});

test("an issue that is edited during each of its runs is taken up five times in a night", async () => {
  await using night = testBacklog({ 1: {} }, { config: { sandbox: { type: "none" }, limits: { attempts: 1 } } });
  const edit = `sed -i 's/^OUTCOME: /&More. /; s/^STATUS: .*/STATUS: ready/' ${night.fileOf(1)}`;
  night.setAgents({ builder: `${edit}; echo broken > value.txt; built` });
  expect((await night.backlog()).issues[0].why).toMatch(/taken up 5 times/);
});

test("what an approval shows is cut in the middle", async () => {
  await using factory = testFactory();
  factory.write(workflow("ask", `await run.approve("ask", { show: "~".repeat(300_000) }); ${ACCEPT}`));
  expect((await factory.run("-w", "ask", "Ask")).wait.shown.match(/~/g)).toHaveLength(200_000);
});

test("a folder that is too large or too full is not offered to other machines", () => {
  using root = scratch();
  const many = Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`many/${n}`, ""]));
  writeFiles(root.path, { ...many, "large/a": Buffer.alloc(64 << 20) });
  const counts = () => ["many", "large"].map((folder) => filesIn(root.path, folder)?.length);
  expect(counts()).toEqual([2000, 1]);
  writeFiles(root.path, { "many/more": "", "large/b": "x" });
  expect(counts()).toEqual([undefined, undefined]);
});

test("a file with a path of over 600 characters stays on its machine", () => {
  using root = scratch();
  const pathOf = (length) => `${`${"a".repeat(199)}/`.repeat(2)}${"b".repeat(length - 400)}`;
  writeFiles(root.path, { [pathOf(600)]: "", [pathOf(601)]: "" });
  expect(filesIn(root.path, "a".repeat(199))).toHaveLength(1);
});

test("a reviewer adapter gets the first 16 MB of a diff", async () => {
  await using night = testBacklog({ 1: {} });
  const flags = adapterFlags(night, {
    implement: 'cd "$JIDOKA_WORKSPACE"; for n in a b; do seq 1500000 > $n.txt; done; echo built > "$3"',
    check: `echo '{"allPassed":true}' > "$4"`,
    review: 'echo "VERDICT: PASS" > "$5"',
  });
  const { issues } = await night.backlog("--max-retries", "0", ...flags);
  expect(readFileSync(join(issues[0].folder, "attempt-1/diff.patch"))).toHaveLength(16 << 20);
});

test("TAP that goes on past 16 MB of output proves nothing", async () => {
  const noise = "grep -q fixed value.txt && yes '# noise' | head -c 18000000";
  const files = { "check.sh": `echo 'TAP version 13'; echo 'ok 1 first'; ${noise}; echo 'ok 2 last'; echo 1..2\n` };
  await using factory = testFactory({ files, config: { limits: { attempts: 1 } } });
  const { status, findings } = await factory.run();
  expect([status, findings[0].message]).toEqual(["rejected", expect.stringMatching(/truncated/)]);
});

test("the first 50 tables that a test loops over count as its cases", async () => {
  const file = (shortened) => {
    const loops = Array.from({ length: 51 }, (_, n) => {
      const rows = n === shortened ? `${n}.1` : `${n}.1, ${n}.2`;
      return `for (const row of [${rows}]) expect(f${n}(row)).toBe(1);`;
    });
    return `test("tables", () => {\n${loops.join("\n")}\n});`;
  };
  const kindsAfter = async (shortened) =>
    (await readEdit("a.test.js", file(), file(shortened))).tests.map(({ kind }) => kind);
  expect(await kindsAfter(49)).toEqual(["weakened"]);
  expect(await kindsAfter(50)).not.toContain("weakened");
});
