import { existsSync } from "node:fs";
import { join } from "node:path";
import { JidokaError } from "../core/errors.js";
import { digest } from "../core/hash.js";
import { remove } from "../system/files.js";
import { lock } from "../system/lock.js";
import { Repository } from "./repository.js";

/** Only the user's own commit says where a submodule comes from: an agent can edit `.gitmodules`. */
async function declared(parent: Repository, path: string): Promise<{ name: string; url: string } | undefined> {
  const own = parent.standIn?.files.commit ?? "HEAD";
  const listed = await parent.git.maybe(["config", "--blob", `${own}:.gitmodules`, "--list", "-z"]);
  const lines = listed?.split("\0").map((line) => line.split("\n")) ?? [];
  const key = lines.find(([each, value]) => each?.endsWith(".path") && value === path)?.[0]?.replace(/\.path$/, "");
  if (key === undefined) return undefined;
  const url = parent.settings.get(`${key}.url`) ?? lines.find(([each]) => each === `${key}.url`)?.[1] ?? "";
  const origin = parent.settings.get("remote.origin.url") ?? parent.root;
  const relative = (from: string, to: string): string =>
    to.startsWith("../") ? relative(from.replace(/\/?[^/:]+\/?$/, ""), to.slice(3)) : `${from}/${to}`;
  return { name: key.slice("submodule.".length), url: /^\.\.?\//.test(url) ? relative(origin, url) : url };
}

async function holding(commit: string, folder: string, parent: Repository): Promise<Repository | undefined> {
  if (!existsSync(join(folder, ".git")) && !existsSync(join(folder, "objects"))) return undefined;
  const repository = await Repository.open(folder, parent.env);
  return (await repository.find(commit)) && repository;
}

/**
 * A repository that has a submodule's commit: the user's own, or else a clone kept in `clones`.
 * Undefined for a gitlink that nothing declares, which git also leaves empty.
 */
export async function submoduleSource(
  parent: Repository,
  path: string,
  commit: string,
  clones: string,
): Promise<Repository | undefined> {
  const checkedOut = await holding(commit, join(parent.root, path), parent);
  if (checkedOut) return checkedOut;
  const module = await declared(parent, path);
  if (!module) return undefined;
  const clone = join(clones, digest(module.url));
  using _cloning = await lock(`${clone}.lock`);
  const known =
    (await holding(commit, join(parent.commonDir, "modules", module.name), parent)) ??
    (await holding(commit, clone, parent));
  if (known) return known;
  remove(clone);
  // As for `git submodule`, a URL from a repository's files may not use just any transport.
  await parent.git.maybe(["clone", "--bare", "-q", "--", module.url, clone], { env: { GIT_PROTOCOL_FROM_USER: "0" } });
  const cloned = await holding(commit, clone, parent);
  if (cloned) return cloned;
  throw new JidokaError("no_submodule", {
    message: `The submodule ${path} needs commit ${commit.slice(0, 12)}, which is not here and could not be fetched.`,
    next: parent.standIn
      ? "Push it to the URL in .gitmodules, and let the git of this machine read from there."
      : "Run: git submodule update --init --recursive",
  });
}

/** An edit inside a submodule, which no commit of this repository can hold. */
export interface SubmoduleEdit {
  path: string;
  patch: string;
}

/** Keeps edits beside a phase's ref, where they outlive an interruption. Gives them with those kept there before. */
export async function keepEdits(repository: Repository, ref: string, edits: SubmoduleEdit[]): Promise<SubmoduleEdit[]> {
  const { git } = repository;
  const earlier = JSON.parse((await git.maybe(["cat-file", "blob", `${ref}-submodules`])) ?? "[]") as SubmoduleEdit[];
  if (edits.length === 0) return earlier;
  const all = [...new Map([...earlier, ...edits].map((edit) => [edit.path, edit])).values()];
  const blob = await git.text(["hash-object", "-w", "--stdin"], { input: JSON.stringify(all) });
  await repository.setOwnRef(`${ref}-submodules`, blob);
  return all;
}
