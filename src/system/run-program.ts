import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { resolve } from "node:path";

const IDLE_MS = 3000;
const STDERR_CHARACTERS = 4000;
/** Output this far past its limit is still read, since cutting it off costs a shell. */
const SLACK_BYTES = 64 << 10;
/** Above this, a shell's status names a signal. */
const HIGHEST_STATUS = 128;

/** The status when there is no such program, or no such folder to run it in. */
export const NOT_FOUND = 127;

export interface Program {
  argv: string[];
  cwd: string;
  /** What many programs share. */
  env: NodeJS.ProcessEnv;
  /** Set for this one alone. */
  more?: NodeJS.ProcessEnv;
  input?: string | Uint8Array;
  /** Output past this many bytes may be missing. */
  limit?: number;
  /** In a process group of its own, so that it finishes whatever signal ours gets. */
  detached?: boolean;
}

export interface Ending {
  /** Null if it was killed. */
  status: number | null;
  stdout: Buffer;
  /** The end of it. */
  stderr: string;
}

function quoted(word: string): string {
  if (word.includes("\0")) throw new TypeError("A program's argument cannot hold a NUL byte.");
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** Any bytes, as a word for `printf %b`. */
function escaped(input: string | Uint8Array): string {
  const octal = (byte: string) => `\\0${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const bytes = Buffer.from(input).toString("latin1");
  return `'${bytes.replace(/[^ -~]|['\\]/g, octal)}'`;
}

/** In braces, so that a shell runs nothing of a text that our death cut short. */
function scriptOf({ argv, cwd, more = {}, input }: Program, mark: string): string {
  const variables = Object.entries(more).flatMap(([name, value]) => {
    if (!/^[a-z_]\w*$/i.test(name)) throw new TypeError(`"${name}" is no name for a variable.`);
    return value === undefined ? [] : `${name}=${quoted(value)}`;
  });
  const command = [...variables, "command", ...argv.map(quoted)].join(" ");
  const fed = input === undefined ? `${command} </dev/null` : `printf %b ${escaped(input)} | ${command}`;
  const run = `if cd -P ${quoted(resolve(cwd))}; then ${fed}; else (exit ${NOT_FOUND}); fi`;
  return `{ ${run}; printf ${mark}%03d $?; printf ${mark} >&2; cd /; }\n`;
}

/** A shell that runs one program at a time, and ends each one's output with a mark that no program knows. */
class Shell {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #mark = randomUUID();
  #expiry: NodeJS.Timeout | undefined;

  constructor({ env, detached }: Program) {
    this.#child = spawn("/bin/sh", { env, detached, cwd: "/" });
    // Ctrl-C ends the program, and the shell is needed to clean up. It ends with its input, so also when we die.
    this.#child.stdin?.on("error", () => {}).write("set +eux; trap : INT TERM HUP\n");
  }

  get usable(): boolean {
    return this.#child.stdin?.writable;
  }

  #hold(how: "ref" | "unref"): void {
    for (const handle of [this.#child, ...this.#child.stdio]) (handle as Socket | null)?.[how]();
  }

  rest(onExpiry: () => void): void {
    this.#hold("unref");
    this.#expiry = setTimeout(() => (this.#child.stdin.destroy(), onExpiry()), IDLE_MS).unref();
  }

  run(program: Program): Promise<Ending> {
    const [child, mark, { limit = Infinity }] = [this.#child, this.#mark, program];
    const script = scriptOf(program, mark);
    clearTimeout(this.#expiry);
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let [length, tail, stderr] = [0, "", ""];
      const end = (status: number | null, marked = 0) => {
        for (const stream of [child.stdout, child.stderr]) stream?.removeAllListeners("data");
        child.off("close", died).off("error", reject);
        resolve({ status, stdout: Buffer.concat(chunks, length - marked), stderr: stderr.replace(mark, "") });
      };
      const died = () => end(null);
      const look = () => {
        if (!tail.startsWith(mark) || !stderr.includes(mark)) return;
        const status = Number(tail.slice(mark.length));
        end(status > HIGHEST_STATUS ? null : status, tail.length);
      };
      child.on("close", died).on("error", reject);
      if (child.pid === undefined) return;
      this.#hold("ref");
      child.stdout.on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        length += chunk.length;
        tail = (tail + chunk.subarray(-mark.length - 3).toString("latin1")).slice(-mark.length - 3);
        if (length > limit + SLACK_BYTES) for (const stream of [child.stdout, child.stdin]) stream.destroy();
        look();
      });
      child.stderr.on("data", (chunk: Buffer) => {
        stderr = (stderr + chunk.toString()).slice(-STDERR_CHARACTERS);
        look();
      });
      child.stdin.write(script);
    });
  }
}

/** By the environment that they were started with. */
const resting = new Map<string, Set<Shell>>();

/**
 * Runs a short program to its end. Node starts one by copying its whole self, which takes longer than most git commands
 * do and blocks every run meanwhile. So it starts a few shells, and they start the programs.
 */
export async function runProgram(program: Program): Promise<Ending> {
  const kind = JSON.stringify([program.env, program.detached]);
  const forget = (shell: Shell) => {
    if (resting.get(kind)?.delete(shell) && resting.get(kind)?.size === 0) resting.delete(kind);
  };
  const shell = [...(resting.get(kind) ?? [])].findLast(({ usable }) => usable) ?? new Shell(program);
  forget(shell);
  try {
    return await shell.run(program);
  } finally {
    if (shell.usable) {
      resting.set(kind, (resting.get(kind) ?? new Set<Shell>()).add(shell));
      shell.rest(() => forget(shell));
    }
  }
}
