import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { shellWord } from "../core/text.js";
import { type Answer, Coprocess, type Launch, type Question } from "./coprocess.js";
import { type Fence, pass } from "./fence.js";

/** Above this, a shell's status names a signal. */
const HIGHEST_STATUS = 128;
/** Longer input is not spelt out in a script. It gets a pipe, and so a new shell. */
const LONGEST_SPELT = 32 << 10;
const FENCE_WATCH_MS = 10;

/** The status when there is no such program, or no such folder to run it in. */
export const NOT_FOUND = 127;

export interface Program extends Pick<Launch, "cwd" | "detached">, Pick<Question, "limit"> {
  argv: string[];
  /** What many programs share. Without it the program must not depend on any, and whichever shell is free starts it. */
  env?: NodeJS.ProcessEnv;
  /** Set for this one alone. */
  more?: NodeJS.ProcessEnv;
  input?: string | Uint8Array;
  /** For a program with effects outside. It must pass this to start, and is ended if the right goes. */
  fence?: Fence;
}

export interface Ending extends Omit<Answer, "whole"> {
  /** Null if it was killed. */
  status: number | null;
}

function quoted(word: string): string {
  if (word.includes("\0")) throw new TypeError("A program's argument cannot hold a NUL byte.");
  return shellWord(word);
}

/** Any bytes, as a word for `printf %b`. */
function escaped(input: string | Uint8Array): string {
  const octal = (byte: string) => `\\0${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const bytes = Buffer.from(input).toString("latin1");
  return `'${bytes.replace(/[^ -~]|['\\]/g, octal)}'`;
}

const asideOf = ({ input }: Program) => (input && input.length > LONGEST_SPELT ? input : undefined);

function withInput(command: string, program: Program): string {
  if (program.input === undefined) return `${command} </dev/null`;
  return asideOf(program) ? `${command} <&3 3<&-` : `printf %b ${escaped(program.input)} | ${command}`;
}

/** In braces, so that a shell runs nothing of a text that our death cut short. */
function scriptOf(program: Program, mark: string): string {
  const { argv, cwd, more = {} } = program;
  const variables = Object.entries(more).flatMap(([name, value]) => {
    if (!/^[a-z_]\w*$/i.test(name)) throw new TypeError(`"${name}" is no name for a variable.`);
    return value === undefined ? [] : `${name}=${quoted(value)}`;
  });
  const command = [...variables, "command", ...argv.map(quoted)].join(" ");
  const run = `if cd -P ${quoted(resolve(cwd))}; then ${withInput(command, program)}; else (exit ${NOT_FOUND}); fi`;
  return `{ ${run}; printf %03d${mark} $? >&2; printf ${mark}; cd /; exec 3<&-; }\n`;
}

/** Each with the kind of program that it was started for. */
const resting = new Map<Coprocess, string>();

function takeShell(program: Program): [shell: Coprocess, kind: string] {
  const [{ env = {}, detached }, aside] = [program, asideOf(program)];
  const kind = JSON.stringify([env, detached]);
  const free = [...resting].findLast(([{ usable }, its]) => usable && !aside && (its === kind || !program.env));
  if (free && resting.delete(free[0])) return free;
  // Ctrl-C ends the program, and the shell is needed to clean up.
  const greeting = "set +eux; trap : INT TERM HUP\n";
  const launch: Launch = { argv: ["/bin/sh"], cwd: "/", env, detached, greeting, aside };
  const shell: Coprocess = new Coprocess(launch, () => void resting.delete(shell));
  return [shell, kind];
}

function askBehind(fence: Fence, shell: Coprocess, question: Question): Promise<Answer> {
  // Again and again, since the shell may not have started the program yet.
  const watch = setInterval(() => fence.left() <= 0 && shell.interrupt(), FENCE_WATCH_MS);
  return shell.ask(question).finally(() => clearInterval(watch));
}

/**
 * Runs a short program to its end. Node starts one by copying its whole self, which takes longer than most git commands
 * do and blocks every run meanwhile. So it starts a few shells, and they start the programs.
 */
export async function runProgram(program: Program): Promise<Ending> {
  const mark = randomUUID();
  const question = { text: scriptOf(program, mark), ends: { stdout: mark, stderr: mark }, limit: program.limit };
  pass(program.fence);
  const [shell, kind] = takeShell(program);
  const { whole, stdout, stderr } = await (program.fence
    ? askBehind(program.fence, shell, question)
    : shell.ask(question));
  if (shell.usable) resting.set(shell, kind);
  if (!whole) return { status: null, stdout, stderr };
  const at = stderr.indexOf(mark) - 3;
  const status = Number(stderr.slice(at, at + 3));
  return { status: status > HIGHEST_STATUS ? null : status, stdout, stderr: stderr.slice(0, at) };
}
