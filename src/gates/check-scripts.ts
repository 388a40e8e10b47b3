import { posix } from "node:path";
import { parse } from "shell-quote";
import { mayHoldTests } from "./tamper/test-files.js";

const INTERPRETER = /^(sh|bash|dash|zsh|source|\.|node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|pwsh)$/;
const WRAPPER = /^(env|exec|time|nice|npx|timeout|\d+[smh]?|uv|poetry|run|then|do|if|!|\{|\w+=.*|-.*)$/s;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;
const FOLDER_FLAG = /^(--prefix|--dir|--cwd|-C)$/;
const TASK_FILES: Record<string, string[]> = {
  make: ["Makefile", "makefile", "GNUmakefile"],
  just: ["justfile", "Justfile"],
  task: ["Taskfile.yml", "Taskfile.yaml"],
};

/** What a shell command hands control to. Paths are relative to the repository, and may not exist. */
export interface Invoked {
  files: string[];
  scripts: { manifest: string; name: string }[];
}

function simpleCommands(command: string): string[][] {
  const commands: string[][] = [[]];
  const tokens = command.split("\n").flatMap((line) => [...parse(line, (name) => `$${name}`), { op: ";" }]);
  for (const token of tokens) {
    if (typeof token === "string") commands.at(-1)?.push(token);
    else if ("pattern" in token) commands.at(-1)?.push(token.pattern);
    else commands.push([]);
  }
  return commands;
}

function packageScripts(args: string[], cwd: string): Invoked["scripts"] {
  const flag = args.findIndex((word) => FOLDER_FLAG.test(word));
  const manifest = posix.join(cwd, flag === -1 ? "" : (args[flag + 1] ?? ""), "package.json");
  const words = args.filter((word, index) => !word.startsWith("-") && (flag === -1 || index !== flag + 1));
  const [first = "", second = ""] = words;
  const name = /^run(-script)?$/.test(first) ? second : first.replace(/^t(st)?$/, "test");
  // A pre or post entry runs with it, and can do as much.
  return [name, `pre${name}`, `post${name}`].map((each) => ({ manifest, name: each }));
}

/** The script files and package.json entries that a command runs. Test files are never among them. */
export function invokedBy(command: string, from = ""): Invoked {
  const invoked: Invoked = { files: [], scripts: [] };
  let cwd = from;
  for (const words of simpleCommands(command)) {
    const start = words.findIndex((word) => !WRAPPER.test(word));
    const [program = "", ...args] = start === -1 ? [] : words.slice(start);
    const name = posix.basename(program);
    const [operand = ""] = args.filter((word) => !word.startsWith("-") && word !== "pipefail");
    const files = [...(program.includes("/") ? [program] : []), ...(TASK_FILES[name] ?? [])];
    if (name === "cd") cwd = posix.join(cwd, operand);
    if (PACKAGE_MANAGER.test(name)) invoked.scripts.push(...packageScripts(args, cwd));
    const shell = name.endsWith("sh");
    const inline = !shell && args.some((word) => /^(--test|-m|-e|-c)$/.test(word));
    if (shell && /^-\w*c$/.test(args[0] ?? "")) {
      const inner = invokedBy(operand, cwd);
      invoked.files.push(...inner.files);
      invoked.scripts.push(...inner.scripts);
    } else if (INTERPRETER.test(name) && operand && !inline) {
      files.push(operand);
    }
    invoked.files.push(...files.map((file) => posix.join(cwd, file)).filter((path) => !mayHoldTests(path)));
  }
  return invoked;
}
