import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import picomatch from "picomatch";
import { parseManifest, type ReadFile } from "../config/detect.js";
import { readText } from "../system/files.js";
import { installsOwnPackages, runsOwnScripts } from "./own-packages.js";

/** The files that decide what `setup` installs. */
export const MANIFEST =
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?|\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs|patches\/.+|[^/]+\.prisma|pyproject\.toml|setup\.(py|cfg)|[^/]*(requirements|constraints)[^/]*(\/[^/]+)?\.(txt|in)|(uv|poetry|pdm|Pipfile|Cargo|Gemfile|composer|mix)\.lock|Pipfile|go\.(mod|sum|work)|Cargo\.toml|\.cargo\/config\.toml|rust-toolchain(\.toml)?|pom\.xml|[^/]+\.gradle(\.kts)?|gradle(-wrapper)?\.properties|libs\.versions\.toml|Gemfile|[^/]+\.gemspec|composer\.json|mix\.exs|\.tool-versions|\.(nvmrc|node-version|python-version))$/;

const THIRD_PARTY = [
  "**/{node_modules,.venv,venv,env,vendor,.bundle,.yarn,.pnpm-store,__pypackages__,deps}{,/**}",
  "**/{.pnp.*,*.egg-info,*.lock,package-lock.json,pnpm-lock.yaml,go.sum}",
];

const SCRATCH = /(^|\/)(\.git|__pycache__|\.gradle|\.husky\/_)$/;

/** These hold other programs' folders too, such as an agent CLI's. */
const SHARED_HOME_FOLDERS = [".cache", ".config", ".local", ".local/share", ".local/state"];

/** Download caches that nothing reads once the install is done. */
const SPENT = [".npm", ".cache/pip"];

export const isWorthKeeping = (output: string): boolean => !SCRATCH.test(output);

/** What setup left in its home, as paths that can be lent to an agent's home one by one. */
export function homeOutputs(home: string, folder = ""): string[] {
  return readdirSync(join(home, folder))
    .map((name) => join(folder, name))
    .filter((path) => !SPENT.includes(path))
    .flatMap((path) =>
      SHARED_HOME_FOLDERS.includes(path) && lstatSync(join(home, path)).isDirectory() ? homeOutputs(home, path) : path,
    );
}

/** Whether an installed file shows that it was copied or built from the project's own code. */
function holdsOwnCode(folder: string): boolean {
  if (!lstatSync(folder).isDirectory()) return false;
  return readdirSync(folder, { withFileTypes: true }).some((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return /(^|@)file\+/.test(entry.name) || holdsOwnCode(path);
    if (!entry.isFile()) return false;
    if (entry.name === "maven-metadata-local.xml") return true;
    if (entry.name === "modules.txt") return readText(path)?.includes("=> .");
    if (entry.name === ".crates.toml") return readText(path)?.includes("path+file:");
    if (entry.name !== "direct_url.json") return false;
    const origin = readText(path) ?? "";
    return origin.includes('"file:') && !/"editable":\s*true/.test(origin);
  });
}

/** Whether setup is a bare install for a package that has nothing to install yet. It may have, after a change. */
export async function installsNothing(setup: string, read: ReadFile): Promise<boolean> {
  if (!/^(npm ci|(npm|yarn|bun) install( --no-package-lock| --frozen-lockfile)?)$/.test(setup)) return false;
  const manifest = parseManifest(await read("package.json"));
  const lists = Object.entries(manifest).filter(([field]) => /^workspaces$|dependencies$/i.test(field));
  return lists.every(([, list]) => Object.keys(Object(list)).length === 0) && !runsOwnScripts(manifest);
}

/**
 * Whether setup built or installed the project's own code. Such a result belongs to one tree: reused for another,
 * it would have the checks test the wrong code. `roots` and `manifests` are relative to the slot.
 */
export function isBoundToTree(setup: string, slot: string, roots: string[], manifests: string[]): boolean {
  const isThirdParty = picomatch(THIRD_PARTY, { dot: true });
  return (
    /\bgo install (\S+ )*\.|(^|\s)(build|compile|generate|codegen)([\s;&]|$)/.test(setup) ||
    roots.some((root) => root.startsWith("tree/") && !isThirdParty(root)) ||
    installsOwnPackages(setup, slot, manifests) ||
    roots.some((root) => holdsOwnCode(join(slot, root)))
  );
}
