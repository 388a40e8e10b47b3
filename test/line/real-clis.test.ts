import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testFactory } from "../support/factory.js";
import { loginServer } from "../support/model-server-logins.js";
import { modelServer } from "../support/model-server.js";
import { API_KEY, realCli } from "../support/real-clis.js";
import { writeFiles } from "../support/scratch.js";
import { accepted, logged, untilNoProcess } from "./support.js";

const FILES = {
  "sum.mjs": "export const sum = (a, b) => a - b;\n",
  "check.sh": `node -e 'import("./sum.mjs").then(({ sum }) => require("assert").equal(sum(2, 3), 5))'\n`,
};

const BUILT = { say: { status: "success", summary: "Mended the sum", changedFiles: ["sum.mjs"] } };
const PASS = {
  status: "success",
  summary: "Sound",
  verdict: "pass",
  scores: { task: 5, tests: 5, scope: 5 },
  findings: [],
};
const MEND = { shell: "sed -i 's/a . b/a + b/' sum.mjs" };
const isReview = ({ prompt }) => prompt.includes('"verdict"');
const REVIEWER = { match: isReview, each: true, steps: [{ say: PASS }] };

function factoryWith(type, model, { env, config, ...options } = {}) {
  const cli = realCli(type, model, options);
  const it = testFactory({
    files: FILES,
    env: { ...cli.env, ...env },
    config: { providers: { cli: cli.provider }, defaults: cli.role, ...config },
  });
  writeFiles(it.home, cli.files);
  return it;
}

test.each(["claude", "codex", "pi"])("%s fails a check, repairs it, and the branch holds the fix", async (type) => {
  using model = await modelServer(
    REVIEWER,
    { match: /sent back[^]*6 == 5/, steps: [MEND, BUILT] },
    { steps: [{ shell: "sed -i 's/a - b/a * b/' sum.mjs" }, BUILT] },
  );
  await using it = factoryWith(type, model);
  const { branch, cost } = accepted(await it.run("Fix sum"));
  expect(it.git("show", `${branch}:sum.mjs`)).toContain("a + b");
  expect(cost).toMatchObject({ agentCalls: 3, tokens: 5 * 1050 });
  expect(logged(it)).not.toContain(API_KEY);
});

test.each([
  ["claude", "before it wrote a transcript"],
  ["codex", "in the middle of its work"],
])("a run killed with %s %s goes on with the same files", async (type, when) => {
  const early = when.includes("before");
  const kill = () => (running.child.kill("SIGKILL"), { hang: true });
  using model = await modelServer(REVIEWER, { steps: early ? [MEND, BUILT] : [MEND, kill, BUILT] });
  await using it = factoryWith(type, model);
  const preload = `--import=${new URL("kill-points.mjs", import.meta.url).href}`;
  const env = { NODE_OPTIONS: preload, KILL_AT: "build: started sandbox 1", KILL_LOG: join(it.root, "points") };
  const running = it.start(["run", "Fix sum"], early ? { env } : {});
  expect((await running.done).signal).toBe("SIGKILL");
  await untilNoProcess(it);

  const { run, branch } = accepted(await it.jidoka("resume"));

  expect(it.git("show", `${branch}:sum.mjs`)).toContain("a + b");
  expect(Object.keys(await it.prompts(run))).not.toContain("attempt 2/build");
  expect((await it.text("logs", run)).stdout.includes("a fresh one starts on the same files")).toBe(early);
  const turns = model.requests.filter((each) => !isReview(each)).map(({ turn }) => turn);
  expect(turns).toEqual(early ? [0, 1] : [0, 1, 1]);
});

test.each([
  ["pi", "exits 0 after a 401", { auth: true }, /401/],
  ["claude", "calls an error a success", { noCredit: true }, /credit/i],
])("a reviewer on %s, which %s, gives no verdict, and the cause is named", async (type, _, error, cause) => {
  using model = await modelServer({ match: isReview, steps: [error] }, { steps: [MEND, BUILT] });
  await using it = factoryWith(type, model);
  const stop = { code: 3, branch: null, reason: expect.stringMatching(cause), cost: { agentCalls: 2 } };
  expect(await it.run("Fix sum")).toMatchObject(stop);
});

test("runs at once on an expired subscription renew it once, say who pays, and use no key that lies about", async () => {
  using logins = await loginServer();
  using model = await modelServer(REVIEWER, { each: true, steps: [MEND, BUILT] });
  await using it = factoryWith("claude", model, {
    subscription: { refresh: logins.refresh, expires: Date.now() - 1000 },
    env: { ...logins.env("claude"), ANTHROPIC_API_KEY: API_KEY },
    config: { copy: [".env"] },
  });
  it.commit({ ".gitignore": ".env\n" });
  it.write({ ".env": "ANTHROPIC_API_KEY=made-up-key-of-the-repository\n" });

  const results = await Promise.all([1, 2, 3].map(() => it.run("Fix sum")));

  for (const result of results) expect(accepted(result).stderr).toMatch(/agent: .*subscription/);
  expect(logins).toMatchObject({ renewals: 1, revoked: false });
  expect(readFileSync(join(it.home, ".claude/.credentials.json"), "utf8")).toContain(logins.refresh);
  const sent = model.requests.map(({ headers }) => [headers.authorization, headers["x-api-key"]].join());
  expect([...new Set(sent)]).toEqual([`Bearer ${logins.access},`]);
});
