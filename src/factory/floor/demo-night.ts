import { cpSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { parse, stringify } from "yaml";
import { CONFIG_FILE, userConfigFile } from "../../config/folders.js";
import type { Result } from "../../core/result.js";
import { IssueFolder } from "../../intake/backlog/folder.js";
import { readText, writeAtomically } from "../../system/files.js";
import { packageFile } from "../../system/package.js";
import type { Repository } from "../../workspace/repository.js";
import { workBacklog } from "../backlog/night.js";
import { commitSample, DEMO_TASK, demoFolder, makeDemoRepository } from "../demo.js";
import { execute } from "../execute.js";
import { type Factory, openFactory } from "../factory.js";
import { land } from "../landing/land.js";
import { plan, submit } from "../submit.js";
import { allRuns } from "./lines.js";
import { importRepositories } from "./projects.js";

const SHOP_WORK = [
  ["sprint", "Make shipping free on orders over $50"],
  ["change", "Refuse expired coupons at checkout"],
  ["change", "Show prices in the customer's currency"],
  ["change", "Move the project to Node 24"],
  ["sdlc", "Let customers pay with a gift card"],
] as const;

const shopConfig = (bin: string) => ({
  checks: { test: "node --test" },
  protect: [".nvmrc"],
  providers: { demo: { type: "claude", bin } },
  defaults: { provider: "demo", model: "script-small" },
  roles: { builder: { model: "script-large" } },
});

/** A home of its own, which sees none of the user's runs, schedules or logins. Only their choice of sandbox holds. */
export async function openDemoHome(users: Factory): Promise<Factory> {
  const root = demoFolder(users, "night");
  const { sandbox } = Object(parse(readText(userConfigFile(users.env)) ?? "")) as { sandbox?: unknown };
  const kept = Object.entries(users.env).filter(([name]) => !/^(JIDOKA|ANTHROPIC|CLAUDE)_/.test(name));
  const env = {
    ...Object.fromEntries(kept),
    JIDOKA_HOME: join(root, "state"),
    XDG_CONFIG_HOME: join(root, "config"),
    CLAUDE_CONFIG_DIR: join(root, "claude"),
    ANTHROPIC_API_KEY: "no-key-is-needed-by-a-script",
  };
  writeAtomically(userConfigFile(env), sandbox ? stringify({ sandbox }) : "");
  return openFactory(env);
}

/** Real runs of scripted agents, which end in each of the ways that a night can. */
export async function rehearseNight(factory: Factory, signal: AbortSignal, onResult: (result: Result) => void) {
  const beside = (name: string) => join(factory.stateFolder, "..", name);
  const agent = beside("agent/night-agent.mjs");
  writeAtomically(agent, readText(packageFile("assets/demo/night-agent.mjs")) ?? "", { mode: 0o755 });
  cpSync(packageFile("assets/demo/shop"), beside("shop"), { recursive: true });
  writeAtomically(join(beside("shop"), CONFIG_FILE), stringify(shopConfig(agent)));
  const shop = await commitSample(factory, beside("shop"), "Add a cart");
  await shop.git.text(["branch", "next"]);
  const calendar = await makeDemoRepository(factory, undefined, beside("calendar"));
  await importRepositories(factory, { paths: [shop.root, calendar.root], project: "Storefront" });

  const limit = pLimit(3);
  const run = (repository: Repository, workflow: string, task: string) =>
    limit(async () => {
      if (signal.aborted) return;
      const options = { base: await repository.resolve("HEAD"), actor: await repository.identity(), allow: [] };
      const planned = await plan(factory, repository, { workflow });
      const owned = await submit(factory, planned, { task, source: { kind: "demo" }, options });
      onResult(await execute(factory, owned, { signal }));
    });
  const night = { maxIterations: 2, signal, onResult, onEvent() {}, say() {} };
  await Promise.all([
    limit(() => workBacklog(factory, shop, new IssueFolder(join(shop.root, "issues")), night)),
    run(calendar, "change", DEMO_TASK),
    ...SHOP_WORK.map(([workflow, task]) => run(shop, workflow, task)),
  ]);
  const runs = await allRuns(factory.ledger)
    .where("title", "like", "ISSUE-%")
    .where("status", "=", "accepted")
    .execute();
  if (runs.length > 0 && !signal.aborted)
    await land(factory, shop, { runs, into: "next", signal, say() {}, onEvent() {} });
}
