import { JidokaError } from "../core/errors.js";
import type { Repository } from "../workspace/repository.js";
import type { Snapshot } from "../workspace/trees.js";
import type { Factory } from "./factory.js";
import { configOf, type Order, plan, type Plan } from "./submit.js";
import { BASE_ALONE, GATES_ALONE } from "./judging-workflows.js";

/** What the default branch may be called here, the likeliest first. */
function defaultBranchNames({ env, settings }: Repository): Set<string> {
  const usual = [settings.get("init.defaultbranch") ?? "main", "main", "master", "trunk"];
  return new Set([
    ...(env.GITHUB_BASE_REF ? [`origin/${env.GITHUB_BASE_REF}`] : []),
    "origin/HEAD",
    ...usual.flatMap((name) => [`refs/heads/${name}`, `origin/${name}`]),
  ]);
}

/** The default branch, if the checkout has commits that are not on it: its config is then a change's own word. */
export async function branchLeft(repository: Repository): Promise<Snapshot | undefined> {
  const head = await repository.find("HEAD");
  let left: Snapshot | undefined;
  for (const name of defaultBranchNames(repository)) {
    const branch = await repository.find(name);
    if (head && branch && (await repository.isAncestor(head.commit, branch.commit))) return undefined;
    left ??= branch;
  }
  return left;
}

/** Where a commit left the default branch, or else its parent. */
async function evidentBase(repository: Repository, tip: Snapshot): Promise<Snapshot> {
  for (const name of defaultBranchNames(repository)) {
    const branch = await repository.find(name);
    if (!branch) continue;
    const fork = await repository.git.maybe(["merge-base", branch.commit, tip.commit]);
    if (fork && fork !== tip.commit) return repository.resolve(fork);
    if (fork) break;
    throw new JidokaError("no_base", {
      message: `This commit shares no history with ${name} here. The clone may be shallow.`,
      next: "Fetch the history (in GitHub Actions, fetch-depth: 0), or name a base with --base REF.",
    });
  }
  const parent = await repository.find(`${tip.commit}^`);
  if (parent) return parent;
  throw new JidokaError("no_base", {
    message: "This commit has no parent here to compare it with.",
    next: "Name a base with --base REF. In a shallow clone, fetch more history first.",
  });
}

/** The gates alone on one commit. The config is the base's, so that a change cannot choose its own judge. */
export async function planCheck(
  factory: Factory,
  repository: Repository,
  ref: string,
  baseRef?: string,
): Promise<{ plan: Plan; order: Order }> {
  const head = await repository.resolve(ref);
  const named = baseRef === undefined ? undefined : await repository.resolve(baseRef);
  // A base branch that has moved on would otherwise make its new tests look deleted.
  const fork = named && (await repository.git.maybe(["merge-base", named.commit, head.commit]));
  const base = fork ? await repository.resolve(fork) : (named ?? (await evidentBase(repository, head)));
  const loaded = await configOf(factory, repository, (path) => repository.text(named ?? base, path));
  const actor = await repository.identity().catch(() => "jidoka check");
  return {
    plan: await plan(factory, repository, { workflow: GATES_ALONE, agentless: true, loaded }),
    order: {
      task: `Check ${head.commit.slice(0, 12)}`,
      source: { kind: "check" },
      key: `check ${repository.id} ${head.commit}`,
      options: { base, actor, allow: [], judgeOnly: true, start: { head } },
    },
  };
}

/** The checks on a base by itself, with the checkout's config, as a run would meet them. */
export async function planBaseline(
  factory: Factory,
  repository: Repository,
  ref: string,
): Promise<{ plan: Plan; order: Order }> {
  const base = await repository.resolve(ref);
  const options = { base, actor: await repository.identity(), allow: [], judgeOnly: true };
  return {
    plan: await plan(factory, repository, { workflow: BASE_ALONE, agentless: true }),
    order: { task: `Baseline of ${base.commit.slice(0, 12)}`, source: { kind: "check" }, options },
  };
}
