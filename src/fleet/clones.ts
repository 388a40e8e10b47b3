import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import type { RunRow } from "../ledger/runs.js";
import { readText, remove, writeAtomically } from "../system/files.js";
import { lock, tryLock } from "../system/lock.js";
import { Git } from "../workspace/git.js";
import { Repository } from "../workspace/repository.js";
import type { Fleet } from "./fleet.js";
import { originOf } from "./origins.js";

const MOST_PACKS = 40;
const SHA256_LENGTH = 64;

const clonesIn = ({ stateFolder }: Pick<Fleet, "stateFolder">) => join(stateFolder, "clones");

export const isClone = (fleet: Fleet, { root, id }: Repository): boolean => root === join(clonesIn(fleet), id);

/** The ids of the repositories that this home has a clone of. */
export const clonesOf = (fleet: Fleet): string[] =>
  existsSync(clonesIn(fleet)) ? readdirSync(clonesIn(fleet)).filter((name) => /^[0-9a-f]+$/.test(name)) : [];

export const cloneFolders = (fleet: Fleet): string[] => clonesOf(fleet).map((id) => join(clonesIn(fleet), id));

async function create(fleet: Fleet, folder: string, { base }: Pick<RunRow, "base">, url: string | null | undefined) {
  using _creating = await lock(`${folder}.lock`);
  if (existsSync(folder)) return;
  const draft = mkdtempSync(`${folder}-`);
  using _draft = { [Symbol.dispose]: () => remove(draft) };
  const git = new Git(draft, fleet.env);
  await git.text([
    "init",
    "--quiet",
    "--template=",
    `--object-format=${base.length === SHA256_LENGTH ? "sha256" : "sha1"}`,
  ]);
  if (url) await git.text(["config", "remote.origin.url", url]);
  renameSync(draft, folder);
  await fleet.lease.announce({ warm: JSON.stringify(clonesOf(fleet)) });
}

/** Commits that a runner makes are by whoever asked for the run. */
function asAuthor(author: string | undefined): NodeJS.ProcessEnv {
  const [, name = "jidoka", email = "jidoka@localhost"] = /^(.+) <(.*)>$/.exec(author ?? "") ?? [];
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

/** This home's own copy of a run's repository. It has no files checked out, and starts empty: objects come as needed. */
export async function cloneFor(fleet: Fleet, run: Pick<RunRow, "repository" | "base">, author?: string) {
  const folder = join(clonesIn(fleet), run.repository);
  const origin = await originOf(fleet.ledger, run.repository);
  mkdirSync(clonesIn(fleet), { recursive: true });
  if (!existsSync(folder)) await create(fleet, folder, run, origin?.url);
  const shallow = join(folder, ".git/shallow");
  if (origin?.shallow && readText(shallow) !== `${origin.shallow}\n`) writeAtomically(shallow, `${origin.shallow}\n`);
  return (await Repository.open(folder, { ...fleet.env, ...asAuthor(author) })).known(run.repository);
}

/** Each delivery from the database is a pack, and git slows down with many. Nothing is dropped. */
export async function compact({ git, root, commonDir }: Repository): Promise<void> {
  if (readdirSync(join(commonDir, "objects/pack")).filter((name) => name.endsWith(".pack")).length < MOST_PACKS) return;
  using alone = tryLock(`${root}.lock`);
  if (alone) await git.text(["repack", "--geometric=2", "-d", "-q", "-n", "--no-write-bitmap-index"]);
}
