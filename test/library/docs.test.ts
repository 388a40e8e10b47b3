import { execFile, execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import ts from "typescript";
import { expect, test } from "vitest";
import { BIN, testFactory } from "../support/factory.js";
import { writeFiles } from "../support/scratch.js";
import { PACKAGE } from "./support.js";

const historian = `echo "# 1.2.3" >> CHANGELOG.md; say '"version":"1.2.3"'`;

/** An envelope has the type of its schema, and not `any`. */
const TYPED = `import { createFactory, defineWorkflow, envelopes } from "jidoka";
import { rehearse } from "jidoka/testing";
import { z } from "zod";
import prompt from "../prompts/reviewer.md";
export const used = [createFactory, rehearse, prompt.length];
export default defineWorkflow(async (run) => {
  const { count } = await run.agent("a", { role: "scout", output: envelopes.base.extend({ count: z.number() }) });
  // @ts-expect-error It is a number.
  return run.finish({ accepted: true, reason: count });
});`;

function blocksOf(page) {
  const blocks = readFileSync(join(PACKAGE, page), "utf8").matchAll(/^```\w+ (run|file|append)=?(.*)\n([^]*?)^```$/gm);
  return [...blocks].map(([, action, path, text]) => ({ action, path, text }));
}

/** What an editor would find wrong under .jidoka, and the packages that it had to read. */
function typeCheck(repo) {
  const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: ({ messageText }) => expect.fail(messageText) };
  const { options, fileNames } = ts.getParsedCommandLineOfConfigFile(join(repo, ".jidoka/tsconfig.json"), {}, host);
  const program = ts.createProgram(fileNames, { ...options, types: [] });
  const faults = ts.getPreEmitDiagnostics(program).map(({ file, messageText }) => {
    return `${file && relative(repo, file.fileName)}: ${ts.flattenDiagnosticMessageText(messageText, " ")}`;
  });
  const packages = program
    .getSourceFiles()
    .flatMap(({ fileName }) => /.*node_modules\/([^/]+)/.exec(fileName)?.[1] ?? []);
  return { faults, packages: [...new Set(packages)].sort() };
}

test("the examples in the docs and the skill run and type-check, in a repository with no package.json", async () => {
  await using factory = testFactory({ config: false, agents: { historian } });
  const { root, repo, home } = factory;
  writeFiles(root, { "bin/jidoka": `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n` });
  writeFiles(home, { ".config/jidoka/config.yaml": factory.configText({ checks: undefined }) });
  const env = { ...factory.env, PATH: `${root}/bin:${factory.env.PATH}` };
  const extra = { action: "run", text: "jidoka run --rehearse -w careful task" };

  for (const { action, path, text } of [...["docs/workflows.md", "skill/extend.md"].flatMap(blocksOf), extra]) {
    if (action === "file") factory.write({ [path]: text });
    else if (action === "append") appendFileSync(join(repo, path), text);
    else await promisify(execFile)("sh", ["-ec", text], { cwd: repo, env });
  }
  const { runs } = await factory.jidoka("status");
  expect(runs.map(({ workflow, status }) => `${workflow} ${status}`).reverse()).toEqual([
    ...["changelog rehearsed", "changelog accepted", "stamped rehearsed"],
    ...["changelog accepted", "changelog accepted", "careful rehearsed"],
  ]);
  expect(factory.git("show", `${runs[1].branch}:CHANGELOG.md`)).toContain("Thanks to all");

  // `tsdown` alone leaves no types.
  if (!existsSync(join(PACKAGE, "dist/types")))
    execFileSync("npx", ["tsdown", "-c", "tsdown.types.config.ts"], { cwd: PACKAGE });
  factory.write({ ".jidoka/workflows/typed.ts": TYPED });
  expect(typeCheck(repo)).toEqual({ faults: [], packages: ["jidoka", "typescript", "zod"] });
});
