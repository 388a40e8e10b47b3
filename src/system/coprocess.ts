import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { signalDescendants } from "./descendants.js";

const IDLE_MS = 3000;
const STDERR_CHARACTERS = 4000;
/** Output this far past its limit is still read, since cutting it off costs the process. */
const SLACK_BYTES = 64 << 10;

export interface Launch {
  argv: [string, ...string[]];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** In a process group of its own, so that it finishes whatever signal ours gets. */
  detached?: boolean;
  /** Its first input. */
  greeting?: string;
  /** What it can read from descriptor 3. */
  aside?: string | Uint8Array;
}

export interface Question {
  text: string;
  /** The last words of the answer on each stream. Nothing else may be able to say them. */
  ends: { stdout: string; stderr?: string };
  /** Output past this many bytes may be missing. */
  limit?: number;
}

export interface Answer {
  /** False if the process ended first. */
  whole: boolean;
  stdout: Buffer;
  /** The end of it. */
  stderr: string;
}

/** Says whether this process stays alive for a child's sake. */
export function holdOpen(child: ChildProcess, held: boolean): void {
  for (const handle of [child, ...(child.stdio ?? [])]) (handle as Socket | null)?.[held ? "ref" : "unref"]();
}

/** A program that stays to answer one question after another. It ends with its input: when left idle, or when we die. */
export class Coprocess {
  readonly #child: ChildProcessWithoutNullStreams;
  #expiry: NodeJS.Timeout | undefined;

  constructor({ argv: [program, ...args], greeting = "", aside, ...options }: Launch, onEnd = () => {}) {
    const stdio = Array<"pipe">(aside === undefined ? 3 : 4).fill("pipe");
    this.#child = spawn(program, args, { ...options, stdio }).once("close", onEnd);
    if (aside !== undefined) (this.#child.stdio?.[3] as Socket | undefined)?.on("error", () => {}).end(aside);
    this.#child.stdin?.on("error", () => {}).write(greeting);
  }

  get usable(): boolean {
    return this.#child.pid !== undefined && this.#child.stdin.writable;
  }

  /** Ends the programs that it has started. */
  interrupt(): void {
    if (this.#child.pid !== undefined) signalDescendants(this.#child.pid, "SIGTERM");
  }

  /** Only one question at a time. */
  ask({ text, ends, limit = Infinity }: Question): Promise<Answer> {
    const child = this.#child;
    clearTimeout(this.#expiry);
    return new Promise((resolve, reject) => {
      child.once("error", reject);
      if (child.pid === undefined) return;
      const chunks: Buffer[] = [];
      let [length, tail, stderr] = [0, "", ""];
      const end = (whole: boolean) => {
        for (const stream of [child.stdout, child.stderr]) stream.removeAllListeners("data");
        child.off("close", died).off("error", reject);
        holdOpen(child, false);
        this.#expiry = setTimeout(() => child.stdin.destroy(), IDLE_MS).unref();
        resolve({ whole, stdout: Buffer.concat(chunks, length - (tail === ends.stdout ? tail.length : 0)), stderr });
      };
      const died = () => end(false);
      const look = () => tail === ends.stdout && stderr.includes(ends.stderr ?? "") && end(true);
      holdOpen(child, true);
      child.on("close", died);
      child.stdout.on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        length += chunk.length;
        tail = (tail + chunk.subarray(-ends.stdout.length).toString("latin1")).slice(-ends.stdout.length);
        if (length > limit + SLACK_BYTES) for (const stream of [child.stdout, child.stdin]) stream.destroy();
        look();
      });
      child.stderr.on("data", (chunk: Buffer) => {
        stderr = (stderr + chunk.toString()).slice(-STDERR_CHARACTERS);
        look();
      });
      child.stdin.write(text);
    });
  }
}
