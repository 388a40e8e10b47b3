import { closeSync, type Dirent, existsSync, openSync, readdirSync, readSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { userHome } from "../config/folders.js";
import { findProgram } from "../system/files.js";
import { CA_FILE_VARIABLES, LOCALE_VARIABLES, variablesSet } from "./environment.js";
import { CREDENTIAL_FILES, installationOf, managerRoots } from "./installations.js";
import { holds, realOf, resolveLinks } from "./links.js";
import type { SandboxHost } from "./sandbox.js";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store", "/sys/devices/system/cpu"];
/** Too large to search for links, and the package manager's links stay within the system. */
export const SYSTEM_PROGRAMS = /^(\/usr)?\/s?bin$/;
const VERSION_VARIABLES = ["PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION", "RUSTUP_TOOLCHAIN", "LOCALE_ARCHIVE"];

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function interpreterOf(program: string, env: NodeJS.ProcessEnv): string | undefined {
  const start = Buffer.alloc(256);
  try {
    const file = openSync(program, "r");
    readSync(file, start);
    closeSync(file);
  } catch {
    return undefined;
  }
  const name = /^#!\s*(?:\S*\/env\s+(?:-S\s*)?)?([^\s\0]+)/.exec(start.toString())?.[1];
  return name && findProgram(name, env);
}

/** The host's files that a sandbox shows read-only, each at its own path. */
export class View {
  /** Real paths. */
  readonly shown = new Set<string>();
  readonly links = new Map<string, string>();
  /** Real paths that are not shown with a folder that holds them. */
  readonly hidden: string[];
  readonly env: Record<string, string>;
  readonly home: string;
  readonly #host: SandboxHost;
  readonly #folders = new Set<string>();
  readonly #searched = new Set<string>();

  constructor(host: SandboxHost, base?: View) {
    this.#host = host;
    this.home = base?.home ?? realOf(userHome(host.env));
    this.hidden = base?.hidden ?? [this.home, ...[host.stateFolder, ...host.hide].map(realOf)];
    this.env = base?.env ?? {};
    if (!base) return;
    this.shown = new Set(base.shown);
    this.links = new Map(base.links);
    this.#searched = new Set(base.#searched);
  }

  /** The system's folders, and the toolchains that the caller's environment leads to. */
  static ofToolchains(host: SandboxHost): View {
    const view = new View(host);
    for (const folder of SYSTEM) view.show(folder);
    const trust = variablesSet(host.env, [...CA_FILE_VARIABLES, "SSL_CERT_DIR"]);
    for (const path of Object.values(trust)) view.show(path);
    const folders = [...new Set((host.env.PATH ?? "/usr/local/bin:/usr/bin:/bin").split(delimiter).filter(isAbsolute))];
    const path = folders.filter((folder) => !view.#isPrivate(realOf(folder)));
    for (const [variable, root] of managerRoots(host.env, view.home)) {
      if (view.#isPrivate(realOf(root))) continue;
      view.show(root);
      view.env[variable] = root;
    }
    for (const folder of path) view.#showProgramsIn(folder);
    Object.assign(view.env, trust, variablesSet(host.env, [...LOCALE_VARIABLES, ...VERSION_VARIABLES]));
    view.env.PATH = path.join(delimiter) || "/usr/bin:/bin";
    return view;
  }

  /** This view, with the paths and programs that were asked for by name. Those may lie in hidden folders. */
  with(read: string[] = [], programs: string[] = []): View {
    const view = new View(this.#host, this);
    for (const path of read) view.show(path);
    for (const program of programs) view.#showProgram(program);
    return view;
  }

  /** Whether the innermost shown or hidden folder round a real path is a shown one. */
  sees(path: string): boolean {
    for (let folder = path; ; folder = dirname(folder)) {
      if (this.shown.has(folder)) return true;
      if (folder === "/" || this.hidden.includes(folder)) return false;
    }
  }

  show(path: string): string | undefined {
    const real = this.#follow(path);
    if (real !== undefined && !this.sees(real)) this.shown.add(real);
    return real;
  }

  /** Files within the shown toolchains that may hold a token. */
  credentialFiles(): string[] {
    const prefixes = new Set([...this.shown, ...[...this.#searched].map(dirname)]);
    return [...prefixes]
      .flatMap((prefix) => CREDENTIAL_FILES.map((file) => join(prefix, file)))
      .filter((file) => this.sees(file) && existsSync(file) && !this.shown.has(file));
  }

  #follow(path: string, from?: string): string | undefined {
    const resolved = resolveLinks(path, from, this.#folders);
    for (const [link, target] of resolved?.links ?? []) this.links.set(link, target);
    return resolved?.real;
  }

  /** Too wide or too secret to show merely because PATH leads there. Toolchains within the home folder are neither. */
  #isPrivate(path: string): boolean {
    const shared = [this.home, join(this.home, ".local/share"), join(this.home, ".config"), tmpdir()];
    return (
      shared.some((folder) => holds(path, folder)) ||
      this.hidden.some((folder) => holds(folder, path) && !holds(folder, this.home))
    );
  }

  #showProgramsIn(path: string): void {
    const folder = this.#follow(path);
    if (folder === undefined || this.#searched.has(folder) || SYSTEM_PROGRAMS.test(folder)) return;
    this.#searched.add(folder);
    if (!this.sees(folder)) for (const part of [...installationOf(folder, this.home), folder]) this.show(part);
    for (const entry of entriesOf(folder)) {
      const target = entry.isSymbolicLink() && this.#follow(entry.name, folder);
      if (target && !this.sees(target) && !this.#isPrivate(target)) this.#showWithInstallation(target);
    }
  }

  #showWithInstallation(program: string): void {
    const folder = dirname(program);
    for (const part of installationOf(folder, this.home)) this.show(part);
    if (basename(folder) === "bin") this.#showProgramsIn(folder);
    this.show(program);
  }

  #showProgram(path: string, depth = 0): void {
    const program = this.#follow(path);
    if (program === undefined) return;
    // A virtualenv's python is a link to the system's, and a package made with `npm link` is a link to its source.
    if (existsSync(join(path, "../../pyvenv.cfg"))) this.#showProgramsIn(dirname(path));
    for (const [link] of resolveLinks(path)?.links ?? []) {
      if (/\/node_modules\/(@[^/]+\/)?[^./][^/]*$/.test(link) && !this.#isPrivate(realOf(link))) this.show(link);
    }
    if (!this.sees(program)) this.#showWithInstallation(program);
    const interpreter = interpreterOf(program, this.#host.env);
    if (interpreter && depth < 4) this.#showProgram(interpreter, depth + 1);
  }
}
