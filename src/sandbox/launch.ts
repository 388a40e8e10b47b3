import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, constants as fileConstants, openSync, statSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import { type Duplex, PassThrough } from "node:stream";
import { JidokaError, messageOf } from "../core/errors.js";
import { clip } from "../core/text.js";
import { packageFile } from "../system/package.js";
import type { SandboxedCommand, SandboxedProcess } from "./sandbox.js";
import { serviceFault } from "./services.js";

const { O_NONBLOCK, O_RDONLY, O_WRONLY } = fileConstants;
const ALIVE = "\x01alive\n";
const STARTED = "\x01started\n";
// eslint-disable-next-line no-control-regex -- init.sh begins its reports with the byte 1
const REPORT = /\x01(.*)\n/g;
export const KILLED = 128 + constants.signals.SIGKILL;
/** How init.sh says that it lived to see its command killed. */
const COMMAND_KILLED = 160;

/** A host process that leads to `init.sh`. */
export interface Launch {
  child: ChildProcess;
  /** Settles when nothing that it started is alive. */
  exited: Promise<number>;
  stop(): void;
  /** The pid that `init.sh` has on the host, once it runs. */
  initPid?: () => number | undefined;
}

export const assetsFolder = (): string => packageFile("assets/sandbox");

export const exitOf = (child: ChildProcess): Promise<number> =>
  new Promise((resolve) => {
    child.once("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
    child.once("error", () => resolve(127));
  });

/** The exit of a bubblewrap that leads its process group. Killed as it starts, it leaves a child that waits for ever. */
export async function exitOfBubblewrap(child: ChildProcess): Promise<number> {
  const code = await exitOf(child);
  try {
    if (child.signalCode && child.pid) process.kill(-child.pid, "SIGKILL");
  } catch {
    // It left none.
  }
  return code;
}

/** No JidokaError, since nobody has to mend anything: the run is interrupted, and can go on. */
export const killedFault = (): Error =>
  Object.assign(new Error("The sandbox was killed from outside."), { code: "sandbox_killed" });

/** The end of an extra pipe. The other side may vanish at any time, which its exit code reports. */
export const pipeOf = (child: ChildProcess, descriptor: number): Duplex =>
  (((child.stdio as unknown[] | undefined)?.[descriptor] as Duplex | undefined) ?? new PassThrough()).on(
    "error",
    () => undefined,
  );

/** Starts a program under `watch.sh`, which at the end runs the shell text `farewell` and kills the whole tree. */
export function launchWatched(
  argv: string[],
  options: { env: NodeJS.ProcessEnv; cwd?: string },
  farewell = "",
): Launch {
  const child = spawn("/bin/sh", [`${assetsFolder()}/watch.sh`, randomUUID(), farewell, ...argv], {
    ...options,
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  const lifeline = pipeOf(child, 3).resume();
  const swept = new Promise((resolve) => lifeline.once("close", resolve));
  const stop = () => void lifeline.end();
  const exited = exitOf(child).then(async (code) => {
    stop();
    await swept;
    return code;
  });
  return { child, exited, stop };
}

type Streams = Pick<SandboxedProcess, "stdin" | "stdout" | "stderr">;

/** The other ends of the pipes that `init.sh` offers, where they can be reached. */
function pipesOf(pid: number | undefined): Streams | undefined {
  const opened: number[] = [];
  try {
    if (pid === undefined || !statSync(`/proc/${pid}/fd/6`).isFIFO()) return undefined;
    for (const [offered, mode] of [
      [6, O_WRONLY],
      [7, O_RDONLY],
      [8, O_RDONLY],
    ] as const) {
      opened.push(openSync(`/proc/${pid}/fd/${offered}`, mode | O_NONBLOCK));
    }
  } catch {
    opened.forEach((fd) => closeSync(fd));
    return undefined;
  }
  const end = (at: number) =>
    new Socket({ fd: opened[at], readable: at > 0, writable: at === 0 }).on("error", () => undefined);
  return { stdin: end(0), stdout: end(1), stderr: end(2) };
}

/** Talks with `init.sh`. Gives the command's streams once it has started; else all that was said before the end. */
function handshake({ child, exited, initPid }: Launch): Promise<Streams | string> {
  const [stdin, source] = [pipeOf(child, 0), pipeOf(child, 2)];
  // Node discards the unread output of a child that has exited, and the caller cannot listen yet.
  const sockets = { stdin, stdout: pipeOf(child, 1).pipe(new PassThrough()), stderr: new PassThrough() };
  let pipes: Streams | undefined;
  let heard = Buffer.alloc(0);
  void exited.then(() => pipes?.stdin.destroy());
  return new Promise((resolve) => {
    const hear = (chunk: Buffer) => {
      const answered = heard.includes(ALIVE);
      heard = Buffer.concat([heard, chunk]);
      if (!answered && heard.includes(ALIVE)) {
        pipes = pipesOf(initPid?.());
        stdin.write(pipes ? "pipes\n" : "sockets\n");
      }
      const at = heard.indexOf(STARTED);
      if (at < 0) return;
      source.off("data", hear);
      sockets.stderr.write(heard.subarray(at + STARTED.length));
      source.pipe(sockets.stderr);
      resolve(pipes ?? sockets);
    };
    source.on("data", hear).once("close", () => resolve(heard.toString()));
    child.once("error", (error) => resolve(messageOf(error)));
  });
}

export const startFault = (output: string): JidokaError =>
  new JidokaError("sandbox_failed", {
    message: `The sandbox did not start: ${output || "it gave no reason"}`,
    next: "Run `jidoka doctor`.",
  });

/** Waits until the command itself runs, so that a sandbox that failed is never taken for a command that failed. */
export async function started(
  launch: Launch,
  { services = [], signal }: Pick<SandboxedCommand, "services" | "signal">,
  fault: (output: string) => JidokaError = startFault,
): Promise<SandboxedProcess> {
  let stopped = false;
  const stop = () => {
    stopped = true;
    launch.stop();
  };
  const exited = launch.exited.then((code) => {
    if (code === KILLED && !stopped) throw killedFault();
    return code === COMMAND_KILLED ? KILLED : code;
  });
  // It may fail before anyone waits for it.
  exited.catch(() => {});
  signal?.addEventListener("abort", stop);
  if (signal?.aborted) stop();
  const output = await handshake(launch);
  signal?.removeEventListener("abort", stop);
  if (typeof output !== "string") return { ...output, exited, stop };

  await exited;
  signal?.throwIfAborted();
  const stage = [...output.matchAll(REPORT)].at(-1)?.[1];
  const words = clip(output.replace(REPORT, "").trim(), 4000);
  const service = services.find((_, index) => stage === `service-${index}`);
  throw service ? serviceFault(service, words) : fault(words);
}
