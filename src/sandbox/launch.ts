import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { constants } from "node:os";
import { type Duplex, PassThrough, type Readable, type Writable } from "node:stream";
import { JidokaError, messageOf } from "../core/errors.js";
import { clip } from "../core/text.js";
import { packageFile } from "../system/package.js";
import type { SandboxedCommand, SandboxedProcess } from "./sandbox.js";
import { serviceFault } from "./services.js";

const ALIVE = "\x01alive\n";
const STARTED = "\x01started\n";
// eslint-disable-next-line no-control-regex -- init.sh begins its reports with the byte 1
const REPORT = /\x01(.*)\n/g;

/** A host process that leads to `init.sh`. */
export interface Launch {
  child: ChildProcess;
  /** Settles when nothing that it started is alive. */
  exited: Promise<number>;
  stop(): void;
}

export const assetsFolder = (): string => packageFile("assets/sandbox");

export const exitOf = (child: ChildProcess): Promise<number> =>
  new Promise((resolve) => {
    child.once("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
    child.once("error", () => resolve(127));
  });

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

/** Null once the command has started; else all that was said before the sandbox gave up. */
function startUpOutput(child: ChildProcess, stderr: PassThrough): Promise<string | null> {
  return new Promise((resolve) => {
    const source = pipeOf(child, 2);
    let heard = Buffer.alloc(0);
    const hear = (chunk: Buffer) => {
      const answered = heard.includes(ALIVE);
      heard = Buffer.concat([heard, chunk]);
      if (!answered && heard.includes(ALIVE)) pipeOf(child, 0).write("\n");
      const at = heard.indexOf(STARTED);
      if (at < 0) return;
      source.off("data", hear);
      stderr.write(heard.subarray(at + STARTED.length));
      source.pipe(stderr);
      resolve(null);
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
  const { child, exited, stop } = launch;
  // Node discards the unread output of a child that has exited, and the caller cannot listen yet.
  const stdout: Readable = pipeOf(child, 1).pipe(new PassThrough());
  const stderr = new PassThrough();
  const stdin: Writable = pipeOf(child, 0);
  signal?.addEventListener("abort", stop);
  if (signal?.aborted) stop();
  const output = await startUpOutput(child, stderr);
  signal?.removeEventListener("abort", stop);
  if (output === null) return { stdin, stdout, stderr, exited, stop };

  await exited;
  signal?.throwIfAborted();
  const stage = [...output.matchAll(REPORT)].at(-1)?.[1];
  const words = clip(output.replace(REPORT, "").trim(), 4000);
  const service = services.find((_, index) => stage === `service-${index}`);
  throw service ? serviceFault(service, words) : fault(words);
}
