import { copyFileSync, existsSync, mkdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { shellWord } from "../core/text.js";
import { readText } from "../system/files.js";
import { Git } from "./git.js";
import { bytesOf, type RawPath } from "./raw-path.js";
import type { Repository } from "./repository.js";

/** The user's settings that decide how blobs become files, and where missing ones come from. */
const BORROWED =
  /^(filter\.|remote\.|extensions\.partialclone$|core\.(autocrlf|eol|sharedrepository|excludesfile|attributesfile)$)/;

/** Whatever the user's global config says, every file is checked out and every change of one is seen. */
const EXACT = [
  "core.sparseCheckout=false",
  "core.splitIndex=false",
  "core.untrackedCache=false",
  "core.ignoreStat=false",
  "core.trustctime=true",
  "core.checkStat=default",
  "core.fileMode=true",
  "core.symlinks=true",
  "core.safecrlf=false",
  "submodule.recurse=false",
];

const FILTER_COMMAND = /^filter\.(?!lfs\.).+\.(clean|smudge|process)$/;

/**
 * Git starts a filter in the work tree, where `sh tools/filter.sh` or `python -m tool` would run an agent's code on
 * the host. So the user's filters start in the user's checkout, which also has their keys.
 */
function inUsersCheckout({ root }: Repository, key: string, command: string): string {
  if (!command || !FILTER_COMMAND.test(key)) return command;
  const folder = shellWord(root);
  const escaped = key.endsWith(".process") ? folder : folder.replaceAll("%", "%%");
  return `cd ${escaped} || exit; unset GIT_DIR GIT_WORK_TREE GIT_OBJECT_DIRECTORY; ${command}`;
}

function skeleton(folder: string, repository: Repository, config: string): void {
  const format = repository.settings.get("extensions.objectformat") ?? "sha1";
  mkdirSync(join(folder, "refs/heads"), { recursive: true });
  writeFileSync(
    join(folder, "config"),
    `[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = ${format}\n${config}`,
  );
  writeFileSync(join(folder, "HEAD"), "ref: refs/heads/work\n");
}

function borrow(repository: Repository, file: string, folder: string): void {
  const source = join(repository.commonDir, file);
  if (existsSync(source)) copyFileSync(source, join(folder, file));
}

/** Git over a workspace, through a git dir that no agent can write, so that nothing of theirs runs outside a sandbox. */
export function privateGit(repository: Repository, gitDir: string, workTree: string): Git {
  if (!existsSync(join(gitDir, "HEAD"))) {
    mkdirSync(join(gitDir, "info"), { recursive: true });
    skeleton(gitDir, repository, "");
  }
  for (const file of ["info/exclude", "info/attributes"]) borrow(repository, file, gitDir);
  const borrowed = [...repository.settings]
    .filter(([key]) => BORROWED.test(key))
    .map(([key, value]) => [key, inUsersCheckout(repository, key, value)]);
  // LFS content comes from the user's own store alone: an agent's .lfsconfig must not send requests anywhere.
  const lfs = {
    "lfs.storage": repository.lfsStore,
    "lfs.url": `file://${repository.commonDir}`,
    "lfs.skipdownloaderrors": "true",
  };
  // In the environment, not in argv: a remote's URL may hold a token.
  const settings = [...borrowed, ...Object.entries(lfs)];
  const env = {
    GIT_DIR: gitDir,
    GIT_WORK_TREE: workTree,
    GIT_OBJECT_DIRECTORY: join(repository.commonDir, "objects"),
    GIT_CONFIG_COUNT: String(settings.length),
    ...Object.fromEntries(settings.map(([key], index) => [`GIT_CONFIG_KEY_${index}`, key])),
    ...Object.fromEntries(settings.map(([, value], index) => [`GIT_CONFIG_VALUE_${index}`, value])),
  };
  return new Git(workTree, repository.env, { env, settings: EXACT });
}

/** The repository's object store, and those that it borrows from in turn. */
export function objectStores(objects: string, depth = 5): string[] {
  const lines = depth > 0 ? (readText(join(objects, "info/alternates"))?.split("\n") ?? []) : [];
  const borrowed = lines.filter((line) => line && !line.startsWith("#"));
  return [objects, ...borrowed.flatMap((line) => objectStores(resolve(objects, line), depth - 1))];
}

/** The text of a `.gitignore` for exactly these paths. It has no way to name one with a line break. */
export function ignorePatterns(paths: ReadonlySet<RawPath>): Buffer {
  const nameable = [...paths].filter((path) => !/[\r\n]/.test(path));
  return bytesOf(nameable.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}\n`).join(""));
}

/** What the user ignores without saying so in the repository's files. */
export function usersIgnores({ commonDir, settings, env }: Repository): string {
  const home = env.HOME ?? "/";
  const usual = join(env.XDG_CONFIG_HOME || join(home, ".config"), "git/ignore");
  const global = settings.get("core.excludesfile")?.replace(/^~(?=\/)/, () => home) ?? usual;
  const texts = [global, join(commonDir, "info/exclude")].map((file) => (isAbsolute(file) && readText(file)) || "");
  return `${texts.join("\n")}\n`;
}

/** A `.git` for the agent's own git commands. Jidoka never reads it. */
export function writeThrowawayGit(repository: Repository, workTree: string, head: string, index: string): void {
  const folder = join(workTree, ".git");
  // Owners differ inside the sandbox, and a full stat check would make every file look changed.
  const config = "[core]\ncheckStat = minimal\n[gc]\nauto = 0\n[user]\nname = agent\nemail = agent@localhost\n";
  // Without the conversions that wrote the files, the agent's git would call them changed.
  const { settings } = repository;
  const lfs = settings.has("filter.lfs.clean") ? '[filter "lfs"]\nclean = git-lfs clean -- %f\n' : "";
  const crlf = repository.isOn("core.autocrlf") ? "[core]\nautocrlf = true\nsafecrlf = false\n" : "";
  skeleton(folder, repository, config + lfs + crlf);
  mkdirSync(join(folder, "objects/info"), { recursive: true });
  writeFileSync(join(folder, "objects/info/alternates"), `${join(repository.commonDir, "objects")}\n`);
  writeFileSync(join(folder, "refs/heads/work"), `${head}\n`);
  borrow(repository, "shallow", folder);
  copyFileSync(index, join(folder, "index"));
  // Git looks closely only at files that are as new as the index.
  const { atime, mtime } = statSync(index);
  utimesSync(join(folder, "index"), atime, mtime);
}
