import { mkdirSync } from "node:fs";
import { remove } from "../system/files.js";
import type { Repository } from "./repository.js";

/** Writes a commit's files into a folder that is no checkout: all of them, or those at and under some paths. */
export async function exportFiles({ git }: Repository, commit: string, folder: string, paths = ["."]): Promise<void> {
  const env = { GIT_INDEX_FILE: `${folder}.index`, GIT_WORK_TREE: folder };
  using _index = { [Symbol.dispose]: () => remove(env.GIT_INDEX_FILE) };
  mkdirSync(folder, { recursive: true });
  await git.text(["read-tree", commit], { env });
  const input = await git.bytes(["--literal-pathspecs", "ls-files", "-z", "--", ...paths], { env });
  await git.text(["checkout-index", "-z", "--stdin", `--prefix=${folder}/`], { env, input });
}
