import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, statSync, utimesSync } from "node:fs";
import { dirname, isAbsolute, join, normalize, relative } from "node:path";
import type { Config } from "../config/config.js";
import { userConfigFile } from "../config/folders.js";
import { JidokaError } from "../core/errors.js";
import { digest } from "../core/hash.js";
import { isInside, remove } from "../system/files.js";
import { machineTime } from "../system/machine-time.js";
import { exportFiles } from "../workspace/export.js";
import type { Repository, StandIn } from "../workspace/repository.js";
import type { Snapshot } from "../workspace/trees.js";
import type { Fleet } from "./fleet.js";
import { obtain, remoteFor } from "./objects.js";
import { originOf } from "./origins.js";

// What a clone has in place of a checkout's files, branches and HEAD.

const KEPT_MS = 7 * 86_400_000;

/** Makes a clone stand in for a checkout, as that would be with a commit's files. */
export async function standIn(fleet: Fleet, clone: Repository, standing: StandIn): Promise<Repository> {
  const origin = await originOf(fleet.ledger, clone.id);
  // A remote's name comes from a URL's path, in which no ".." is left.
  clone.copies = join(dirname(userConfigFile(fleet.env)), "copy", origin?.url ? origin.key : clone.id);
  clone.standIn = standing;
  return clone;
}

/** A folder with these paths of the commit whose files a clone stands for. Nothing writes in it. */
export async function folderWith(clone: Repository, { files }: StandIn, paths: string[]): Promise<string> {
  const all = join(clone.root, "files");
  const folder = join(all, digest([files.tree, paths]));
  if (!existsSync(folder)) {
    mkdirSync(all, { recursive: true });
    for (const old of readdirSync(all).map((name) => join(all, name)))
      if ((statSync(old, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) < machineTime() - KEPT_MS) remove(old);
    const draft = mkdtempSync(`${folder}-`);
    using _draft = { [Symbol.dispose]: () => remove(draft) };
    await exportFiles(clone, files.commit, draft, paths);
    if (!existsSync(folder)) renameSync(draft, folder);
  }
  utimesSync(folder, new Date(), new Date());
  return folder;
}

const mapValues = <T>(record: Record<string, T>, change: (value: T) => T) =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));

/** A config with each path into the checkout that it was read in led to `files` instead. */
export function movedConfig(config: Config, checkout: string, files: string): Config {
  const isThere = (path: string) => isAbsolute(path) && isInside(checkout, path);
  const moved = (path: string) => (isThere(path) ? join(files, relative(checkout, path)) : path);
  // Programs are looked for from the top of the repository.
  const fromTop = (word: string) => (isThere(word) ? `./${relative(checkout, word)}` : word);
  return {
    ...config,
    roles: mapValues(config.roles, (role) => ({ ...role, extensions: role.extensions.map(moved) })),
    providers: mapValues(config.providers, ({ argv, bin, ...rest }) => ({
      ...rest,
      ...(argv && { argv: argv.map(fromTop) }),
      ...(bin && { bin: fromTop(bin) }),
    })),
    sandbox: { ...config.sandbox, read: config.sandbox.read.map(moved) },
  };
}

/** Where the programs and extensions that a config names in the repository are. A clone takes them from the base. */
export async function programsFolder(repository: Repository, config: Config, checkout: string): Promise<string> {
  if (!repository.standIn) return repository.root;
  const { roles, providers, sandbox } = movedConfig(config, checkout, ".");
  const words = [
    ...Object.values(roles).flatMap(({ extensions }) => extensions),
    // A wrapper script gets the files beside it.
    ...Object.values(providers).flatMap(({ argv = [], bin }) => [
      ...argv,
      ...(bin?.includes("/") ? [dirname(bin)] : []),
    ]),
    ...sandbox.read,
  ];
  const paths = words
    .filter(Boolean)
    .map(normalize)
    .filter((path) => !/^(\/|~|\.\.(\/|$))/.test(path));
  return paths.length === 0 ? repository.root : folderWith(repository, repository.standIn, paths);
}

/** What a name means on the remote, since a clone has no branches. HEAD is the default branch. */
export async function resolveOnRemote(fleet: Fleet, clone: Repository, ref: string) {
  if (/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(ref)) await obtain(fleet, clone, [ref]);
  const name = ref.replace(/^(refs\/heads|(refs\/remotes\/)?origin|refs\/tags)\//, "");
  const remote = await remoteFor(fleet, clone);
  const [branch, tag, other] = (await remote?.refs(`refs/heads/${name}`, `refs/tags/${name}`, name)) ?? [];
  const commit = branch ?? tag ?? other;
  const base: Snapshot | undefined = commit ? await remote?.fetch(commit) : await clone.find(ref);
  if (base) return { base, baseBranch: branch ? name : null };
  throw new JidokaError("unknown_ref", {
    message: `This machine has no checkout of the repository, and ${remote ? `its origin has no "${ref}"` : "it has no origin"}.`,
    next: remote ? "Push it, or start the run from a checkout." : "Start the run from its checkout.",
  });
}
