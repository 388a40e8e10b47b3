import { lstatSync } from "node:fs";
import { join } from "node:path";
import { type PackageManifest, parseManifest } from "../config/detect.js";
import { readText } from "../system/files.js";

const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall", "prepare"];
const SETS_HOOKS =
  /^(npx )?(husky|lefthook|simple-git-hooks|patch-package|only-allow)\b([\w ./-]|"[\w $./-]*")*(\|\| *true)?$/;
const PLAIN_NPM = /^npm (ci|install|i)( --?[\w=-]+)*$/;

const textOf = (path: string) => (lstatSync(path, { throwIfNoEntry: false })?.isFile() ? readText(path) : undefined);

/** Whether a package's install runs a script that does more than set git hooks. */
export function runsOwnScripts({ scripts }: PackageManifest): boolean {
  const isIdle = (name: string, callers: string[]): boolean => {
    const step = (command: string) => {
      const [, called] = /^(?:npm|pnpm|yarn|bun) run ([\w:-]+)$/.exec(command) ?? [];
      if (!called) return SETS_HOOKS.test(command);
      return [`pre${called}`, called, `post${called}`].every((each) => isIdle(each, [...callers, name]));
    };
    if (!scripts?.[name]) return true;
    return (
      !callers.includes(name) &&
      callers.length < 4 &&
      String(scripts[name])
        .trim()
        .split(/ *&& */)
        .every(step)
    );
  };
  return !INSTALL_SCRIPTS.every((name) => isIdle(name, []));
}

/** Npm's own record of what it has installed, by folder. */
function installedByNpm(tree: string): [string, { resolved?: unknown } | null][] | undefined {
  const { packages } = parseManifest(textOf(join(tree, "node_modules/.package-lock.json"))) as { packages?: object };
  return packages && Object.entries(packages);
}

/**
 * Whether setup may have copied or built one of the project's own JavaScript packages. Npm says which took part, and
 * whether it linked them. Of other package managers the worst is assumed. `manifests` are relative to the slot.
 */
export function installsOwnPackages(setup: string, slot: string, manifests: string[]): boolean {
  const hasScripts = (path: string) => runsOwnScripts(parseManifest(textOf(join(slot, path))));
  const installed = PLAIN_NPM.test(setup) ? installedByNpm(join(slot, "tree")) : undefined;
  if (!installed) {
    const namesLocal = (path: string) => /:\s*"file:/.test(textOf(join(slot, path)) ?? "");
    return manifests.some((path) => path.endsWith("package.json") && (hasScripts(path) || namesLocal(path)));
  }
  if (installed.some(([, entry]) => String(entry?.resolved).startsWith("file:"))) return true;
  const involved = new Set(["", ...installed.map(([folder]) => folder)].map((at) => join("tree", at, "package.json")));
  return manifests.some((path) => involved.has(path) && hasScripts(path));
}
