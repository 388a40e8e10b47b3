import { cpSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { testFactory } from "../support/factory.js";
import { ACCEPT, PACKAGE, rehearse, workflow } from "./support.js";

const FILE = ".jidoka/workflows/mine.ts";

describe("a workflow that cannot work is refused with its file and line", () => {
  test.each([
    ["a syntax error", workflow("mine", "\nconst = 1;"), /mine\.ts:4: Expected identifier/],
    ["a missing import", { [FILE]: '\nimport x from "./gone";\nexport default x;' }, /mine\.ts:2: Could not resolve/],
    ["an error in an import", { [FILE]: 'export { default } from "../a";', ".jidoka/a.ts": "\n\n)" }, /\/a\.ts:3: /],
    ["no default export", { [FILE]: "export const mine = 1;" }, /mine\.ts:1: it has no workflow as its default/],
    ["an empty file", { [FILE]: "" }, /mine\.ts:1: it has no workflow/],
    ["a throw while it loads", { [FILE]: '\n\nthrow new Error("early");' }, /mine\.ts:3: early/],
    ["top-level await", { [FILE]: "await 1;" }, /mine\.ts:1: await is allowed only inside/],
    ["an unknown gate", workflow("mine", "return gates.jsonParse;"), /mine\.ts:3: .* Did you mean "jsonParses"/],
    [
      "an unknown role, in a file with a BOM and CRLF",
      { [FILE]: '\ufeffconst B = { role: "bilder" };\r\nexport default (run) => run.agent("b", { ...B, input: 1 });' },
      /mine\.ts:1: unknown role "bilder"\. Did you mean "builder"/,
    ],
    ["a name that is not there", workflow("mien", ""), /no workflow "mine"\. Did you mean "mien"/],
  ])("%s", async (_, files, message) => {
    await expect(rehearse("mine", { files })).rejects.toThrow(message);
  });

  test("an unknown role in a late phase is exit 2 before any run starts", async () => {
    await using factory = testFactory();
    const body = 'await run.agent("a", { role: "builder" });\nawait run.agent("b", { role: "poet" });';
    factory.write(workflow("mine", body));
    const { code, error } = await factory.run("-w", "mine", "task");
    expect([code, error.code]).toEqual([2, "unknown_role"]);
    expect(error.message).toContain(`${FILE}:4`);
    expect((await factory.jidoka("status")).runs).toEqual([]);
  });
});

test("a field named role elsewhere is no role, and one that is worked out is refused when reached", async () => {
  const body =
    'await run.agent("a", { role: "scout", input: { role: "admin" } });\nawait run.agent("b", { role: run.task });';
  const { phases, error } = await rehearse("mine", { task: "poet", files: workflow("mine", body) });
  expect(phases.map(({ status }) => status)).toEqual(["succeeded"]);
  expect(error.code).toBe("unknown_role");
});

test("only the providers that a workflow's roles use have to be installed", async () => {
  const roles = { reviewer: { provider: "absent" } };
  await using factory = testFactory();
  const text = factory.configText({ roles, defaults: { provider: "script" } });
  factory.write({
    ".jidoka/config.yaml": text.replace("providers:", "providers:\n  absent: { type: codex, bin: /nowhere/codex }"),
    ...workflow("look", `await run.agent("look", { role: "scout" });${ACCEPT}`),
    ...workflow("judge", `await run.agent("look", { role: "scout" });await run.review();${ACCEPT}`),
  });
  expect(await factory.run("-w", "look", "task")).toMatchObject({ code: 0, status: "accepted" });
  expect(await factory.run("-w", "judge", "task")).toMatchObject({
    code: 2,
    error: { message: expect.stringContaining("codex") },
  });
});

test("a workflow takes a starter's place, is compiled once, and again when an import changes", async () => {
  await using factory = testFactory();
  factory.write({
    ".jidoka/words.md": "first",
    ".jidoka/workflows/change.ts": `import { z } from "zod"; import { basename } from "node:path";
      import words from "../words.md";
      export default async (run: any) => {
        console.log("not for stdout");
        return run.finish({ accepted: true, reason: basename(z.string().parse("a/" + words)) });
      };`,
  });
  const cache = join(factory.state, "workflows");
  const written = () => readdirSync(cache).map((name) => statSync(join(cache, name)).ino);
  expect(await factory.run()).toMatchObject({ reason: "first", stderr: expect.stringContaining("not for stdout") });
  const cold = written();
  await factory.run();
  expect(written()).toEqual(cold);
  factory.write({ ".jidoka/words.md": "later" });
  expect((await factory.run()).reason).toBe("later");
});

test("a parked run goes on with its own workflow, whatever is edited or upgraded meanwhile", async () => {
  await using factory = testFactory({
    agents: { planner: `echo plan > "$JIDOKA_ARTIFACTS/plan.md"; say '"artifacts":["plan.md"]'` },
  });
  factory.write(workflow("mine", `await run.approve("go");return run.finish({ accepted: true, reason: "old" });`));
  const [mine, shipped] = await Promise.all([factory.run("-w", "mine", "task"), factory.run("-w", "sdlc", "task")]);
  expect([mine.status, shipped.status]).toEqual(["waiting", "waiting"]);

  factory.write(workflow("mine", 'throw new Error("new");'));
  const upgraded = join(factory.root, "upgraded");
  for (const part of ["dist", "assets", "prompts", "package.json"])
    cpSync(join(PACKAGE, part), join(upgraded, part), { recursive: true, filter: (path) => !path.endsWith("/types") });
  symlinkSync(join(PACKAGE, "node_modules"), join(upgraded, "node_modules"));
  writeFileSync(join(upgraded, "dist/workflows/sdlc.json"), readFileSync(join(PACKAGE, "dist/workflows/prompt.json")));

  const goOn = async ({ run }) => {
    await factory.jidoka("approve", run);
    const args = [join(upgraded, "dist/bin.js"), "resume", run, "--json"];
    return JSON.parse(execFileSync(process.execPath, args, { env: factory.env, encoding: "utf8", stdio: "pipe" }));
  };
  expect(await goOn(mine)).toMatchObject({ status: "accepted", reason: "old" });
  expect(factory.git("show", `${(await goOn(shipped)).branch}:value.txt`)).toBe("fixed");
});
