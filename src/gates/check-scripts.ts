import { posix } from "node:path";
import { parse, type ParseEntry } from "shell-quote";
import { mayHoldTests } from "./tamper/test-files.js";

const INTERPRETER = /^(sh|bash|dash|zsh|source|\.|node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|pwsh)$/;
const GUESSES_ENDINGS = /^(node|tsx|ts-node)$/;
const SHELL = /^(ba|da|z)?sh$/;
const WRAPPER =
  /^(env|cross-env|exec|time|nice|npx|bunx|c8|nyc|xvfb-run|timeout|\d+[smh]?|uv|poetry|pipenv|bundle|run|then|else|do|if|!|\{|\w+=.*|-.*)$/s;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;
const RUNS_ENTRIES = /^(run-[sp]|npm-run-all)$/;
const RUNS_PACKAGES = /^(turbo|lerna)$/;
const FOLDER_FLAG = /^(--prefix|--dir|--directory|--cwd|-C)$/;
const PACKAGE_FLAG = /^(-w|--workspace|-F|--filter|--scope|workspace)$/;
const ALL_PACKAGES_FLAG = /^(-r|--recursive|-ws|--workspaces|workspaces|foreach)$/;
const LOADING_FLAG = /^(-r|--require|--import|--(experimental-)?loader)$/;
const VALUE_FLAG = /^(-[WXI]|[-+][a-z]*o|--(env-file|conditions|tsconfig|config))$/;
const TASK_FILES: Record<string, string[]> = {
  make: ["Makefile", "makefile", "GNUmakefile"],
  just: ["justfile", "Justfile"],
  task: ["Taskfile.yml", "Taskfile.yaml"],
};
/** A script that goes on changing folder, as we read it, soon names none that exists. */
const LONGEST_FOLDER = 500;

/** Stands for each package of a monorepo. */
export const EVERY_MANIFEST = "*/package.json";

/** What a shell command hands control to. Paths are relative to the repository, and may not exist. */
export interface Invoked {
  files: string[];
  scripts: { manifest: string; name: string }[];
}

/** A pre or post entry runs with an entry, and can do as much. */
export const withHooks = (name: string): string[] => [name, `pre${name}`, `post${name}`];

function tokensOf(line: string): ParseEntry[] {
  // The parser refuses some expansions, and none of them names a file that we could know.
  return parse(line.replace(/\$\{[^}]*}?/g, "$$_"), (name) => `$${name}`);
}

function simpleCommands(command: string): string[][] {
  const commands: string[][] = [[]];
  const lines = command.replace(/\\\r?\n/g, " ").split("\n");
  for (const token of lines.flatMap((line) => [...tokensOf(line), { op: ";" }])) {
    if (typeof token === "string") commands.at(-1)?.push(token);
    else if ("pattern" in token) commands.at(-1)?.push(token.pattern);
    else commands.push([]);
  }
  return commands;
}

/** The program and its arguments, without what only starts it. */
function unwrapped(words: string[]): string[] {
  const starts = (word: string, at: number) =>
    WRAPPER.test(word) || (PACKAGE_MANAGER.test(word) && /^(exec|node|tsx)$/.test(words[at + 1] ?? ""));
  const start = words.findIndex((word, at) => !starts(word, at));
  return start === -1 ? [] : words.slice(start);
}

const splitFlags = (args: string[]) => args.flatMap((word) => /^(--[\w-]+)=(.*)/s.exec(word)?.slice(1) ?? word);

const valueOf = (args: string[], flag: RegExp) => args.find((_, at) => flag.test(args[at - 1] ?? ""));

function packageScripts(program: string, given: string[], cwd: string): Invoked["scripts"] {
  const args = splitFlags(given.includes("--") ? given.slice(0, given.indexOf("--")) : given);
  // To pnpm, -w means the root and takes no value.
  const picks = (word = "") => PACKAGE_FLAG.test(word) && !(program === "pnpm" && word === "-w");
  const spreads = (word: string) => picks(word) || ALL_PACKAGES_FLAG.test(word);
  const isValue = (at: number) => picks(args[at - 1]) || FOLDER_FLAG.test(args[at - 1] ?? "");
  const words = args.filter((word, at) => !word.startsWith("-") && !spreads(word) && !isValue(at));
  const [first = "", ...rest] = words;
  const named = /^run(-script)?$/.test(first) ? rest : [first.replace(/^t(st)?$/, "test"), ...rest];
  const everywhere = RUNS_PACKAGES.test(program) || args.some(spreads);
  const manifest = everywhere ? EVERY_MANIFEST : posix.join(cwd, valueOf(args, FOLDER_FLAG) ?? "", "package.json");
  const names = PACKAGE_MANAGER.test(program) ? named.slice(0, 1) : named;
  return names.flatMap(withHooks).map((name) => ({ manifest, name }));
}

/** `node scripts/check` runs the first of these that exists. */
function meantBy(interpreter: string, file: string): string[] {
  if (!GUESSES_ENDINGS.test(interpreter) || /(^|\/)\.{0,2}$|\.[cm]?[jt]sx?$/.test(file)) return [file];
  return ["", ".js", ".ts", "/index.js", "/index.ts"].map((ending) => file + ending);
}

/** The files that an interpreter loads, or the text that a shell runs. Flags after the script are the script's own. */
function interpreted(name: string, args: string[]): { files: string[]; text?: string } {
  const files: string[] = [];
  const shell = SHELL.test(name);
  for (let at = 0; at < args.length; at++) {
    const [word = "", next = ""] = args.slice(at, at + 2);
    const [flag = "", attached] = splitFlags([word]);
    if (shell && /^-\w*c$/.test(word)) return { files, text: next };
    if (!shell && /^(--test|-m|-e|-c)$/.test(word)) break;
    if (!/^[-+]/.test(word) && !(word === "run" && /^(deno|bun)$/.test(name)))
      return { files: [...files, ...meantBy(name, word)] };
    const loads = !shell && LOADING_FLAG.test(flag);
    const module = attached ?? next;
    if (loads) files.push(...(module.startsWith(".") ? meantBy(name, module) : [module]));
    if ((loads || VALUE_FLAG.test(flag)) && attached === undefined) at++;
  }
  return { files };
}

function taskFiles(name: string, given: string[]): string[] {
  if (!Object.hasOwn(TASK_FILES, name)) return [];
  const args = splitFlags(given);
  const named = valueOf(args, /^(-f|--(make|just|task)?file)$/);
  return (named ? [named] : (TASK_FILES[name] ?? [])).map((file) => posix.join(valueOf(args, FOLDER_FLAG) ?? "", file));
}

const together = (parts: Invoked[]): Invoked => ({
  files: parts.flatMap(({ files }) => files),
  scripts: parts.flatMap(({ scripts }) => scripts),
});

/** The script files and package.json entries that a command runs. Test files are never among them. */
export function invokedBy(command: string, from = ""): Invoked {
  const parts: Invoked[] = [];
  let cwd = from;
  for (const words of simpleCommands(command)) {
    const [program = "", ...args] = unwrapped(words);
    const name = posix.basename(program);
    const folder = args.find((word) => !word.startsWith("-")) ?? "";
    // A script that computes a folder is most often going to the repository's top.
    if (name === "cd" && !folder.includes("$") && cwd.length < LONGEST_FOLDER) cwd = posix.join(cwd, folder);
    const runsEntries = [PACKAGE_MANAGER, RUNS_ENTRIES, RUNS_PACKAGES].some((kind) => kind.test(name));
    const { files: loaded, text } = INTERPRETER.test(name) ? interpreted(name, args) : { files: [] };
    const files = [...(program.includes("/") ? [program] : []), ...taskFiles(name, args), ...loaded];
    parts.push({
      files: files.map((file) => posix.join(cwd, file)).filter((path) => !mayHoldTests(path)),
      scripts: runsEntries ? packageScripts(name, args, cwd) : [],
    });
    if (text !== undefined) parts.push(invokedBy(text, cwd));
  }
  return together(parts);
}

export const holdsRecipes = (path: string): boolean => /(^|\/)((GNU)?make|just)file$|\.mk$/i.test(path);

/** What a shell script or the recipes of a Makefile or justfile run, from the file's own folder or from the top. */
export function invokedByFile(path: string, text: string): Invoked {
  const recipes = holdsRecipes(path);
  if (!recipes && !/\.(ba)?sh$/.test(path) && !/^#!.*\b(ba|da|z)?sh\b/.test(text)) return { files: [], scripts: [] };
  const lines = recipes ? [...text.matchAll(/^[\t ]+[@+-]*((?:\\\n|.)*)/gm)].map(([, line = ""]) => line) : [text];
  return together(
    [...new Set([".", posix.dirname(path)])].flatMap((from) => lines.map((line) => invokedBy(line, from))),
  );
}
