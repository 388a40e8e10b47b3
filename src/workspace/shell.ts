import { finished } from "node:stream/promises";
import type { Redactor } from "../core/redact.js";
import { describeRefusal } from "../sandbox/network/refusals.js";
import type { Places, Sandbox, SandboxedCommand } from "../sandbox/sandbox.js";
import { awakeTimer } from "../system/awake-timer.js";
import { refuseIfDiskFull } from "../system/disk.js";
import { LogFile } from "../system/log-file.js";

const HEAD_CHARACTERS = 64 << 10;
const TAIL_CHARACTERS = 192 << 10;
const COLOUR = new RegExp(`${"\x1b"}\\[[\\d;]{0,40}m`, "g");

export interface ShellCommand extends Pick<SandboxedCommand, "cwd" | "env" | "read" | "programs" | "services"> {
  run: string;
  /** What the log calls it, if `run` has plumbing of jidoka's in it. */
  shown?: string;
  timeout: number;
  logFile: string;
  /** Hosts that it may reach. None by default. */
  hosts?: string[];
  /** The config key that would allow more hosts, for the note on a refusal. */
  hostsKey?: string;
  registries?: boolean;
  /** A host folder that it may write to, seen as the sandbox's artefact folder. */
  artifacts?: string;
  /** Hears all of the output, redacted. */
  onOutput?: (text: string, stream: "stdout" | "stderr") => void;
}

export interface ShellResult {
  exitCode: number;
  timedOut: boolean;
  /** Both streams, redacted and without colours. Past 256 kB the middle is cut, and the cut is marked. */
  output: string;
}

export interface ShellSite {
  sandbox: Sandbox;
  redactor: Redactor;
  signal: AbortSignal;
  places: Places;
  read: string[];
}

function boundedText() {
  let [head, tail, total] = ["", "", 0];
  return {
    add(text: string) {
      const room = HEAD_CHARACTERS - head.length;
      total += text.length;
      head += text.slice(0, room);
      tail += text.slice(room);
      if (tail.length > 2 * TAIL_CHARACTERS) tail = tail.slice(-TAIL_CHARACTERS);
    },
    read() {
      const end = tail.slice(-TAIL_CHARACTERS);
      const cut = total - head.length - end.length;
      return cut > 0 ? `${head}\n[… ${cut} characters cut …]\n${end}` : head + end;
    },
  };
}

/** Runs one shell command in the sandbox, until nothing of it is alive. Throws if the signal fires. */
export async function runShell(site: ShellSite, command: ShellCommand): Promise<ShellResult> {
  const { sandbox, signal, redactor } = site;
  signal.throwIfAborted();
  using log = new LogFile(command.logFile);
  log.write(`$ ${redactor.text(command.shown ?? command.run)}\n`);
  const output = boundedText();
  let fault: { error: unknown } | undefined;
  const keep = (text: string, stream: "stdout" | "stderr") => {
    try {
      output.add(text);
      log.write(text);
      command.onOutput?.(text, stream);
    } catch (error) {
      fault ??= { error };
      child.stop();
    }
  };
  const onRefusal = (target: string, reason: string) =>
    keep(`\njidoka: ${redactor.text(describeRefusal(target, reason, command.hostsKey))}\n`, "stderr");

  const { cwd, programs, services } = command;
  const child = await sandbox.start({
    argv: ["sh", "-c", command.run],
    cwd,
    programs,
    services,
    signal,
    workspaceWritable: true,
    places: { ...site.places, artifacts: command.artifacts },
    read: [...site.read, ...(command.read ?? [])],
    env: { CI: "true", ...command.env },
    network: { hosts: command.hosts ?? [], registries: command.registries, onRefusal },
  });
  let timedOut = false;
  using _limit = awakeTimer(command.timeout, () => {
    timedOut = true;
    child.stop();
  });
  const stop = () => child.stop();
  signal.addEventListener("abort", stop);
  if (signal.aborted) stop();
  child.stdin.on("error", () => {}).end();
  const drained = (["stdout", "stderr"] as const).map(async (name) => {
    const redacting = redactor.stream();
    child[name].setEncoding("utf8").on("data", (chunk: string) => keep(redacting.push(chunk), name));
    await finished(child[name]).catch(() => {});
    keep(redacting.end(), name);
  });
  const exitCode = await child.exited.finally(() => signal.removeEventListener("abort", stop));
  await Promise.all(drained);
  signal.throwIfAborted();
  if (fault) throw fault.error;
  if (exitCode !== 0) refuseIfDiskFull(site.places.workspace, output.read());
  const text = output.read();
  // Maven colours its output unasked. A colour may also have kept a secret from being recognised.
  return { exitCode, timedOut, output: text.includes("\x1b") ? redactor.text(text.replace(COLOUR, "")) : text };
}
