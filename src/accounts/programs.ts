import { closeSync, existsSync, openSync, readSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { type CliType, SUPPORT } from "../agents/support.js";
import { userHome } from "../config/folders.js";
import { JidokaError } from "../core/errors.js";
import type { McpServer } from "../core/settings.js";
import { findProgram, isInside } from "../system/files.js";
import { type Owner } from "./account.js";

/** The start of a command, and the host paths that a sandbox must show for it. */
export interface Launch {
  argv: string[];
  programs: string[];
  read: string[];
}

/** Takes the workspace's folders on the host, and its path in the sandbox. */
export type Launcher = (workspace: { host: string[]; inside: string }) => Launch;

const missing = (message: string, next: string) => new JidokaError("provider_missing", { message, next });

const locate = (word: string, env: NodeJS.ProcessEnv, repository: string) =>
  word.startsWith("~/") ? join(userHome(env), word.slice(2)) : resolve(repository, word);

const find = (word: string, env: NodeJS.ProcessEnv, repository: string) =>
  findProgram(word.includes("/") ? locate(word, env, repository) : word, env);

export function findCli(type: CliType, { name, settings, env }: Owner, repository: string): string {
  const { title, program, install } = SUPPORT[type];
  const path = find(settings.bin ?? program, env, repository);
  if (path) return path;
  if (settings.bin) throw missing(`${settings.bin} is not a program.`, `Mend providers.${name}.bin.`);
  const others = Object.values(SUPPORT).flatMap((each) => (each.run && each.program !== program ? each.program : []));
  throw missing(
    `${title} is not installed: there is no \`${program}\` on PATH.`,
    `Install it with: ${install}\nJidoka also drives ${others.join(", ")}, and any program as a \`command\` provider.`,
  );
}

function isShellScript(path: string): boolean {
  const start = Buffer.alloc(64);
  const file = openSync(path, "r");
  try {
    return /^#!.*\b(ba|da|z)?sh\b/.test(start.toString("latin1", 0, readSync(file, start)));
  } finally {
    closeSync(file);
  }
}

/** A wrapper script also gets the files beside it, unless its folder holds one of the `hidden` paths. */
export function cliLauncher(path: string, hidden: string[]): Launcher {
  const folder = dirname(realpathSync(path));
  const beside = isShellScript(path) && !hidden.some((each) => isInside(folder, each));
  return () => ({ argv: [path], programs: [path], read: beside ? [folder] : [] });
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** Files that `argv` names in the repository are taken from the workspace; other files are shown read-only. */
export function commandLauncher({ name, settings, env }: Owner, repository: string): Launcher {
  const [program = "", ...args] = settings.argv ?? [];
  const found = find(program, env, repository);
  if (!found) {
    throw missing(
      `The provider "${name}" runs "${program}", which is not an executable file or a program on PATH.`,
      `Mend providers.${name}.argv.`,
    );
  }
  const script = args[0] ?? "";
  if (/^[^\s-][^\s]*\.(sh|[cm]?[jt]s|py|rb)$/.test(script) && !isFile(locate(script, env, repository))) {
    throw missing(`The provider "${name}" runs ${script}, which does not exist.`, `Mend providers.${name}.argv.`);
  }
  return (workspace) => {
    const launch: Launch = { argv: [], programs: [], read: [] };
    const place = (path: string, shown: string[]) => {
      const steps = relative(repository, path);
      const isThere = workspace.host.some((folder) => existsSync(join(folder, steps)));
      if (isInside(repository, path) && isThere) return join(workspace.inside, steps);
      shown.push(path);
      return path;
    };
    launch.argv.push(place(found, launch.programs));
    for (const word of args) {
      const path = locate(word, env, repository);
      const placed = isFile(path) ? place(path, launch.read) : word;
      // The workspace is the working folder, and the word may not be meant as a path at all.
      launch.argv.push(placed === join(workspace.inside, word) ? word : placed);
    }
    return launch;
  };
}

/** What a sandbox must show for MCP servers to start: their programs, and the files that their arguments name. */
export function serverFiles(servers: McpServer[]): Omit<Launch, "argv"> {
  const local = servers.filter((server) => "command" in server);
  return {
    programs: local.map(({ command }) => command).filter(isAbsolute),
    read: local.flatMap(({ args = [] }) => args.filter((word) => isAbsolute(word) && isFile(word))),
  };
}
