import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { holds } from "./links.js";

/** Version managers: the variable that names the root, and the root's usual places in the home folder. */
const MANAGERS: [variable: string, ...usual: string[]][] = [
  ["NVM_DIR", ".nvm", ".config/nvm"],
  ["FNM_DIR", ".fnm", ".local/share/fnm", "Library/Application Support/fnm"],
  ["VOLTA_HOME", ".volta"],
  ["NODENV_ROOT", ".nodenv"],
  ["PYENV_ROOT", ".pyenv"],
  ["RBENV_ROOT", ".rbenv"],
  ["GOENV_ROOT", ".goenv"],
  ["JENV_ROOT", ".jenv"],
  ["RUSTUP_HOME", ".rustup"],
  ["ASDF_DIR", ".asdf"],
  ["ASDF_DATA_DIR", ".asdf"],
  ["MISE_DATA_DIR", ".local/share/mise"],
  ["SDKMAN_DIR", ".sdkman"],
  ["JAVA_HOME"],
  ["GOROOT"],
  ["DOTNET_ROOT"],
  ["CONDA_PREFIX"],
];

/** A folder with one of these is a whole installation: conda, a virtualenv, a JDK, Go, Homebrew, Maven. */
const INSTALLATION_SIGNS = ["conda-meta", "pyvenv.cfg", "lib/modules", "pkg/tool", "Cellar", "bin/m2.conf"];
const PREFIX_PARTS = ["lib", "lib64", "libexec", "include", "share"];

/** Where an installation may keep a token. */
export const CREDENTIAL_FILES = [
  ".npmrc",
  "etc/npmrc",
  ".condarc",
  "condarc",
  "pip.conf",
  "credentials",
  "credentials.toml",
  "conf/settings.xml",
  ".env",
];

/** The roots that exist, by the variable that tells a tool where its own is. */
export function managerRoots(env: NodeJS.ProcessEnv, home: string): [variable: string, root: string][] {
  return MANAGERS.flatMap(([variable, ...usual]) => {
    const root = [env[variable], ...usual.map((path) => join(home, path))].find((path) => path && existsSync(path));
    return root ? [[variable, root] as [string, string]] : [];
  });
}

/** The outermost node_modules round a path, which holds a package and all that it depends on. */
export const modulesFolderOf = (path: string): string | undefined => /^.*?\/node_modules(?=\/|$)/.exec(path)?.[0];

/** What must be visible for the programs in a folder to run; nothing if the folder is no part of an installation. */
export function installationOf(folder: string, home: string): string[] {
  const modules = modulesFolderOf(folder);
  if (modules) return [modules];
  if (!/^(s?bin|condabin)$/.test(basename(folder))) return [];
  const prefix = dirname(folder);
  if (holds(prefix, home)) return [folder];
  // ~/.local/share is where programs keep their logins.
  if (prefix === join(home, ".local")) return [folder, join(prefix, "lib")];
  if (INSTALLATION_SIGNS.some((sign) => existsSync(join(prefix, sign)))) return [prefix];
  return [folder, ...PREFIX_PARTS.map((part) => join(prefix, part))];
}
