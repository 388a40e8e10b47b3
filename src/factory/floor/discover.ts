import { type Dirent, statSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import pLimit from "p-limit";
import { userHome } from "../../config/folders.js";
import { JidokaError } from "../../core/errors.js";
import { headline } from "../../core/text.js";
import { Repository } from "../../workspace/repository.js";
import type { Factory } from "../factory.js";

const LIMITS = { depth: 4, folders: 5000, repositories: 200, readme: 1 << 20 };
const SKIPPED = /^(\.|node_modules$|vendor$|target$|venv$|Library$)/;
const MANIFEST =
  /^(package\.json|pyproject\.toml|setup\.py|requirements\.txt|go\.mod|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|Gemfile|composer\.json|Makefile)$/;
const README = /^readme(\.(md|markdown|rst|txt))?$/i;

/** A folder as a person types it: from their home, unless it is absolute. */
export const folderNamed = (env: NodeJS.ProcessEnv, typed = "~"): string =>
  resolve(userHome(env), typed.replace(/^~(\/|$)/, "./"));

/** Breadth first, so that a limit cuts the deepest. Links are not followed, and a repository is not entered. */
async function checkoutsIn(root: string, clones: string) {
  const found: { path: string; entries: Dirent[] }[] = [];
  const line = [{ path: root, depth: 0 }];
  for (const [seen, { path, depth }] of line.entries()) {
    if (seen >= LIMITS.folders || found.length >= LIMITS.repositories) return { found, cut: true };
    if (path === clones) continue;
    const entries = await readdir(path, { withFileTypes: true }).catch(() => []);
    const isCheckout = entries.some(({ name }) => name === ".git");
    if (isCheckout) found.push({ path, entries });
    // A home folder may itself be a repository of dotfiles.
    if ((isCheckout && depth > 0) || depth === LIMITS.depth) continue;
    for (const entry of entries)
      if (entry.isDirectory() && !SKIPPED.test(entry.name))
        line.push({ path: join(path, entry.name), depth: depth + 1 });
  }
  return { found, cut: false };
}

/** The README's first line of prose. */
async function aboutIn(file: string): Promise<string | undefined> {
  if ((await stat(file)).size > LIMITS.readme) return undefined;
  const lines = new TextDecoder().decode(await readFile(file)).split(/\r?\n/);
  return lines.find((line) => /^\p{L}\S* .*\S/u.test(line));
}

/** Reads git's own settings, the names of manifests, and a README that is a plain file. Nothing else is opened. */
async function describe({ env, redactor, fleet }: Factory, path: string, entries: Dirent[]) {
  const repository = await Repository.open(path, env);
  const files = entries.filter((entry) => entry.isFile()).map(({ name }) => name);
  const readme = files.find((name) => README.test(name));
  const about = readme && (await aboutIn(join(path, readme)).catch(() => undefined));
  return {
    id: fleet
      ? await (await import("../../fleet/origins.js")).knownId(fleet.ledger, fleet.home, repository)
      : repository.id,
    path,
    name: basename(path),
    manifests: files.filter((name) => MANIFEST.test(name)),
    // A remote's address may carry a token.
    remote:
      repository.settings.get("remote.origin.url")?.replace(/\/\/.*@|[?#].*/g, (cut) => (cut[0] === "/" ? "//" : "")) ??
      null,
    branch: (await repository.git.maybe(["symbolic-ref", "--short", "-q", "HEAD"])) ?? null,
    about: about ? headline(redactor.text(about), 160) : null,
  };
}

export async function discover(factory: Factory, typed?: string) {
  const folder = folderNamed(factory.env, typed);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new JidokaError("unknown_folder", {
      message: `There is no folder ${folder}.`,
      next: "Name one on the server's machine.",
    });
  const { found, cut } = await checkoutsIn(folder, join(factory.stateFolder, "clones"));
  const known = new Set((await factory.ledger.selectFrom("repositories").select("id").execute()).map(({ id }) => id));
  // One that git cannot open could not be imported either.
  const limit = pLimit(4);
  const described = await Promise.all(
    found.map(({ path, entries }) => limit(describe, factory, path, entries).catch(() => [])),
  );
  const candidates = described.flat().map(({ id, ...rest }) => ({ ...rest, imported: known.has(id ?? "") }));
  return { folder, cut, candidates: candidates.sort((a, b) => a.path.localeCompare(b.path)) };
}
