import { cpSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageFile } from "../system/package.js";
import { Git } from "../workspace/git.js";
import { Repository } from "../workspace/repository.js";
import type { Factory } from "./factory.js";

export const DEMO_TASK = "Fix isLeapYear: 1900 was not a leap year";

export function demoFolder({ stateFolder }: Factory, name: string): string {
  mkdirSync(join(stateFolder, "demos"), { recursive: true });
  return mkdtempSync(join(stateFolder, `demos/${name}-`));
}

/** A small real repository with a real bug. Its agent is a script, unless a provider is named. */
export async function makeDemoRepository(
  factory: Factory,
  provider?: string,
  root = demoFolder(factory, "calendar"),
): Promise<Repository> {
  cpSync(packageFile("assets/demo/repository"), root, { recursive: true });
  const agent = provider
    ? `defaults: { provider: ${JSON.stringify(provider)} }`
    : "providers:\n  scripted: { type: command, argv: [node, .jidoka/scripted-agent.mjs] }\ndefaults: { provider: scripted }";
  mkdirSync(join(root, ".jidoka"));
  writeFileSync(join(root, ".jidoka/config.yaml"), `checks:\n  test: node --test\n${agent}\n`);
  if (!provider) cpSync(packageFile("assets/demo/scripted-agent.mjs"), join(root, ".jidoka/scripted-agent.mjs"));
  return commitSample(factory, root, "Add a calendar");
}

export async function commitSample({ env }: Factory, root: string, message: string): Promise<Repository> {
  const git = new Git(root, env);
  await git.text(["init", "-q", "-b", "main"]);
  const identity = { "user.name": "jidoka demo", "user.email": "demo@localhost", "commit.gpgsign": "false" };
  for (const setting of Object.entries(identity)) await git.text(["config", ...setting]);
  await git.text(["add", "-A", "--force"]);
  await git.text(["commit", "-q", "-m", message]);
  return Repository.open(root, env);
}
