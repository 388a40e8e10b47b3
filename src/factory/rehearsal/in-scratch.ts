import { mkdirSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Workflow } from "../../api/workflow.js";
import type { Rehearsal } from "../../core/script.js";
import { remove } from "../../system/files.js";
import type { RehearseOptions } from "../../testing.js";
import { Git } from "../../workspace/git.js";
import { Repository } from "../../workspace/repository.js";
import { openFactory } from "../factory.js";
import { plan } from "../submit.js";
import { rehearse } from "./rehearse.js";
import { NOBODY, writeInside } from "./workspace.js";

async function makeRepository(root: string, files: Record<string, string>, env: NodeJS.ProcessEnv): Promise<string> {
  mkdirSync(root);
  for (const [path, text] of Object.entries(files)) writeInside(root, path, text);
  const git = new Git(root, env, { env: NOBODY, settings: ["core.fsync=none"] });
  await git.text(["init", "-q", "--template="]);
  await git.text(["add", "-A", "--force"]);
  await git.text(["commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Start"]);
  return root;
}

/** A rehearsal in a home of its own, which the user's ledger and settings have no part in. */
export async function rehearseInScratch(given: Workflow | string, options: RehearseOptions): Promise<Rehearsal> {
  const { task = "A stand-in task", cwd = ".", files, ...script } = options;
  const scratch = mkdtempSync(join(tmpdir(), "jidoka-rehearsal-"));
  using _scratch = { [Symbol.dispose]: () => remove(scratch) };
  const own = { JIDOKA_HOME: join(scratch, "home"), JIDOKA_DATABASE_URL: undefined };
  const env = { ...process.env, ...own };
  await using factory = await openFactory({ ...env, XDG_CONFIG_HOME: scratch });
  const root = files ? await makeRepository(join(scratch, "repository"), files, env) : cwd;
  const repository = await Repository.open(root, env);
  const [workflow, body] = typeof given === "string" ? [given] : [{ name: "test", checks: false }, given];
  const order = {
    task,
    source: { kind: "prompt" },
    options: { base: await repository.resolve("HEAD"), actor: "a stand-in", allow: [] },
  };
  const planned = await plan(factory, repository, { workflow, rehearse: true });
  return await rehearse(factory, planned, order, { script, workflow: body });
}
