import { randomUUID } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { JidokaError } from "../core/errors.js";
import type { RunRow } from "../ledger/runs.js";
import { runFolder } from "../phases/execution.js";
import { readText, remove, writeAtomically } from "../system/files.js";
import { lock } from "../system/lock.js";
import { Git } from "../workspace/git.js";
import { Repository } from "../workspace/repository.js";
import type { Snapshot } from "../workspace/trees.js";
import { relocateVirtualenvs } from "../workspace/virtualenvs.js";
import { SetupFailed, Workspaces } from "../workspace/workspaces.js";
import { equip } from "./equipment.js";
import { definitionOf, optionsOf } from "./execute.js";
import type { Factory } from "./factory.js";
import { progressOf } from "./progress-of.js";
import { repositoryOf } from "./repositories.js";

export interface Opened {
  path: string;
  commit: string;
  /** Why it has no dependencies, if setup failed. */
  warning?: string;
}

/** Written last, so it also says that the worktree is whole. It lists what jidoka put there beside the tree. */
const recordOf = (worktree: string) => `${worktree}.json`;

/** A detached worktree of a run's latest files. Setup runs in the sandbox, and its result is copied in. */
export async function openRun(
  factory: Factory,
  run: RunRow,
  signal: AbortSignal,
  notice: (text: string) => void,
): Promise<Opened> {
  const { stateFolder, env } = factory;
  if (optionsOf(run).rehearse) {
    throw new JidokaError("nothing_to_open", { message: `Run ${run.id} was a rehearsal, and kept no files.` });
  }
  const repository = await repositoryOf(factory, run);
  const { head } = await progressOf(factory, repository, run);
  const path = join(stateFolder, "opened", `${run.id}-${head.commit.slice(0, 8)}`);
  const opened: Opened = { path, commit: head.commit };
  using _opening = await lock(`${path}.lock`, signal);
  // It may hold the person's edits by now.
  if (existsSync(path) && existsSync(recordOf(path))) return opened;

  const { config } = await definitionOf(factory, run);
  const equipment = await equip(factory, repository, config, run.checkout);
  const workspaces = new Workspaces({
    ...factory,
    ...equipment,
    config,
    signal,
    run: run.id,
    base: optionsOf(run).base,
  });
  const onSetup = () => notice(`$ ${config.setup}`);
  const request = { snapshot: head, onSetup, logFile: join(runFolder(stateFolder, run.id), "open.log") };
  using workspace = await workspaces.open(request).catch((error: unknown) => {
    if (!(error instanceof SetupFailed)) throw error;
    opened.warning = error.message;
    return workspaces.open({ ...request, dependencies: false });
  });
  for (const leftOver of [recordOf(path), path]) remove(leftOver);
  // Git checks nothing out here, so no attribute that an agent wrote can start a filter or a download.
  await repository.git.text(["worktree", "add", "--force", "--detach", "--no-checkout", path, head.commit]);
  await workspace.copyTo(path);
  const git = new Git(path, env);
  await git.text(["read-tree", "HEAD"]);
  const untracked = await git.fields(["ls-files", "-zo", "--directory"]);
  relocateVirtualenvs(path, untracked, equipment.sandbox.pathOf("workspace", workspace.path));
  const extras = await git.fields(["ls-files", "-zo", "--exclude-standard", "--directory"]);
  writeAtomically(recordOf(path), JSON.stringify(extras));
  return opened;
}

/** A worktree's files as they stand, committed or not, on its current commit. Its own index is left alone. */
async function filesOf({ stateFolder }: Factory, worktree: Repository): Promise<Snapshot> {
  const { commit } = await worktree.resolve("HEAD");
  const index = join(stateFolder, `${randomUUID()}.index`);
  using _index = { [Symbol.dispose]: () => remove(index) };
  const git = (...args: string[]) => worktree.git.text(args, { env: { GIT_INDEX_FILE: index } });
  const extras = JSON.parse(readText(recordOf(realpathSync(worktree.root))) ?? "[]") as string[];
  await git("read-tree", commit);
  await git("add", "-A", "--", ".", ...extras.map((extra) => `:(exclude,literal)${extra}`));
  return { commit, tree: await git("write-tree") };
}

/** What `--from` names: a commit, as the folder `cwd` sees it, or else the top of a worktree. */
export async function editsFrom(factory: Factory, run: RunRow, cwd: string, from: string): Promise<Snapshot> {
  const own = await repositoryOf(factory, run);
  const ofRun = (folder: string) =>
    Repository.open(folder, factory.env).then(
      (repository) => (repository.localId === own.localId ? repository : undefined),
      () => undefined,
    );
  const here = (await ofRun(cwd)) ?? own;
  const worktree = (await here.find(from)) ? undefined : await ofRun(resolve(cwd, from));
  const isTop = worktree && worktree.root === realpathSync(resolve(cwd, from));
  return isTop ? filesOf(factory, worktree) : here.resolve(from);
}
