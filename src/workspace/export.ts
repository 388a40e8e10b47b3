import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { remove } from "../system/files.js";
import { fromRaw } from "./raw-path.js";
import type { Repository } from "./repository.js";
import { submoduleSource } from "./submodules.js";

/** Writes a commit's files into a folder that is no checkout: all of them, or those at and under some paths. */
export async function exportFiles({ git }: Repository, commit: string, folder: string, paths = ["."]): Promise<void> {
  const env = { GIT_INDEX_FILE: `${folder}.${randomUUID()}.index`, GIT_WORK_TREE: folder };
  using _index = { [Symbol.dispose]: () => remove(env.GIT_INDEX_FILE) };
  mkdirSync(folder, { recursive: true });
  await git.text(["read-tree", commit], { env });
  const input = await git.bytes(["--literal-pathspecs", "ls-files", "-z", "--", ...paths], { env });
  await git.text(["checkout-index", "-z", "--stdin", `--prefix=${folder}/`], { env, input });
}

/** All of a commit's files, with those of its submodules. One that has to be fetched is cloned into `clones`. */
export async function exportWhole(
  repository: Repository,
  commit: string,
  folder: string,
  clones: string,
): Promise<void> {
  await exportFiles(repository, commit, folder);
  for (const [raw, pinned] of (await repository.outline(commit)).submodules) {
    const source = await submoduleSource(repository, fromRaw(raw), pinned, clones);
    if (source) await exportWhole(source, pinned, join(folder, fromRaw(raw)), clones);
  }
}
