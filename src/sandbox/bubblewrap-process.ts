import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { holdOpen } from "../system/coprocess.js";
import { exitOfBubblewrap, KILLED, type Launch, pipeOf, startFault } from "./launch.js";
import type { Limits } from "./limits.js";
import { KIT } from "./mounts.js";

const SPARE_MS = 3000;

/** A process's one child: null if it has none now, and undefined if the kernel does not say. */
function childOf(pid: number | undefined): number | null | undefined {
  try {
    return Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"), 10) || null;
  } catch {
    return undefined;
  }
}

/** A bubblewrap that waits for its options. If none come, it has no files, and so runs nothing. */
function begin(bwrap: string, limits: Limits, before: string[] = []): Launch {
  const [program = bwrap, ...args] = [...limits.outside, ...before, bwrap];
  const child = spawn(program, [...args, "--args", "3", "/bin/sh", `${KIT}/bin/init.sh`], {
    env: limits.env,
    cwd: "/",
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  const stop = () => {
    if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
    // Ending pid 1 rather than bubblewrap lets bubblewrap's exit prove that the namespace is empty.
    const pid = childOf(child.pid);
    if (pid === null) return void setTimeout(stop, 2);
    try {
      process.kill(pid ?? child.pid, "SIGKILL");
    } catch {
      // It ended by itself meanwhile.
    }
  };
  const initPid = () => {
    const pid = childOf(child.pid);
    // Bubblewrap has died, perhaps before it tied init.sh to its life. With no answer, init.sh starts nothing.
    if (pid === null) child.stdin.destroy();
    return pid ?? undefined;
  };
  // No command can signal bubblewrap, but systemd ends a scope so when the command has run out of memory.
  const exited = exitOfBubblewrap(child).then((code) => (child.signalCode && limits.by !== "cgroup" ? KILLED : code));
  return { child, exited, stop, initPid };
}

const isWaiting = ({ child }: Launch) => child.pid !== undefined && child.stderr?.destroyed === false;

/** Bubblewrap takes no command among the options that it reads, so `init.sh` finds its words in variables. */
function asVariables(argv: string[]): string[] {
  const names = argv.map((_, index) => `JIDOKA_WORD_${index}`);
  const taking = `set -- ${names.map((name) => `"$${name}"`).join(" ")}; unset ${names.join(" ")}`;
  return [...names.flatMap((name, index) => ["--setenv", name, argv[index] ?? ""]), "--setenv", "JIDOKA_WORDS", taking];
}

/** Starts the bubblewraps of one sandbox. */
export class Bubblewraps {
  readonly #spares = new Set<Launch>();

  constructor(
    private readonly bwrap: string,
    private readonly limits: Limits,
  ) {}

  /** Starts one before its command is known. Node takes as long for that as git takes to reset a small workspace. */
  addSpare(): void {
    const spare = begin(this.bwrap, this.limits);
    this.#spares.add(spare);
    holdOpen(spare.child, false);
    void spare.exited.then(() => this.#spares.delete(spare));
    setTimeout(() => this.#spares.delete(spare) && spare.child.kill("SIGKILL"), SPARE_MS).unref();
  }

  /** The options travel through a pipe, since they hold the environment, and bubblewrap itself gets none. */
  launch(options: string[], argv: string[], before: string[] = []): Launch {
    const words = [...options, ...asVariables([...this.limits.inside(), ...argv]), "--remount-ro", "/"];
    if (words.some((word) => word.includes("\0"))) throw startFault("a path or argument holds a NUL byte");
    const spare = before.length === 0 ? [...this.#spares].find(isWaiting) : undefined;
    const launch = spare ?? begin(this.bwrap, this.limits, before);
    if (this.#spares.delete(launch)) holdOpen(launch.child, true);
    pipeOf(launch.child, 3).end(`${words.join("\0")}\0`);
    return launch;
  }
}
