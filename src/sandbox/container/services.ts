import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { JidokaError } from "../../core/errors.js";
import type { ServiceSettings } from "../../core/settings.js";
import { writeAtomically } from "../../system/files.js";
import { keptIn } from "../kit.js";
import { type Launch, launchWatched, pipeOf } from "../launch.js";
import type { Door } from "../network/policy.js";
import type { SandboxedCommand, SandboxHost } from "../sandbox.js";
import { serviceFault } from "../services.js";
import { Engine } from "./engine.js";

const RETRY_MS = 100;
const LISTENING = /^\s*\d+: [\dA-F]+:([\dA-F]{4}) \S+ 0A /gm;
/** Joins its standard streams to the port $0. Debian's images have bash, and Alpine's have nc. */
const BRIDGE = `command -v bash >/dev/null || exec nc 127.0.0.1 "$0"
exec bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$0" || exit; (cat; kill $$) <&0 >&3 2>&- & exec cat <&3' "$0"`;

function envFile({ name, env }: ServiceSettings): string {
  const entries = Object.entries(env).map(([variable, value]) => `${variable}=${value}`);
  if (!entries.some((entry) => /[\r\n]/.test(entry))) return entries.join("\n");
  throw new JidokaError("bad_variable", {
    message: `A variable of the service ${name} has several lines, which an image cannot be given.`,
    next: `Put each value of services.${name}.env on one line.`,
  });
}

/** The service has no network, so that it is no way out. Each connection is carried in by the engine's `exec`. */
function doorTo(engine: Engine, container: string, port: number): Door {
  const connect = () => {
    const args = ["exec", "--interactive", container, "sh", "-c", BRIDGE, `${port}`];
    const child = spawn(engine.program, args, { env: engine.env, stdio: ["pipe", "pipe", "ignore"] });
    const stream = Duplex.from({ writable: pipeOf(child, 0), readable: pipeOf(child, 1) });
    child.once("error", () => stream.destroy());
    return stream.on("error", () => undefined).once("close", () => child.kill("SIGKILL"));
  };
  return { kind: "service", port, connect };
}

/** Waits until the probe passes and something listens. Returns the ports. */
async function portsWhenReady(
  engine: Engine,
  container: string,
  service: ServiceSettings,
  launch: Launch,
  outer?: AbortSignal,
) {
  let log = "";
  for (const stream of [1, 2])
    pipeOf(launch.child, stream).on("data", (chunk) => (log = `${log}${chunk}`.slice(-4000)));
  const ended = new AbortController();
  void launch.exited.then(() => ended.abort());
  const timer = setTimeout(() => ended.abort(), service.timeout);
  const signal = AbortSignal.any([ended.signal, ...(outer ? [outer] : [])]);
  const script = 'sh -c "$0" && cat /proc/net/tcp* ';
  try {
    while (!signal.aborted) {
      const { ok, output } = await engine.ask(["exec", container, "sh", "-c", script, service.ready ?? "true"], signal);
      const ports = ok ? [...output.matchAll(LISTENING)].map(([, port = ""]) => Number.parseInt(port, 16)) : [];
      if (ports.length > 0) return [...new Set(ports)];
      await sleep(RETRY_MS);
    }
  } finally {
    clearTimeout(timer);
  }
  outer?.throwIfAborted();
  throw serviceFault(service, log.trim());
}

/** Starts a fresh container for each service that is an image. */
export async function startImageServices(
  { services = [], signal }: SandboxedCommand,
  host: SandboxHost,
): Promise<{ doors: Door[]; stop(): Promise<void> }> {
  const engine = new Engine(host.env, "A service that is an image");
  const launches: Launch[] = [];
  const doors: Door[] = [];
  const stop = async () => {
    for (const launch of launches) launch.stop();
    await Promise.all(launches.map(({ exited }) => exited));
  };
  try {
    for (const service of services) {
      if (service.image === undefined) continue;
      await engine.requireImage(service.image);
      const container = `jidoka-${randomUUID()}`;
      const folder = keptIn(host.stateFolder, "containers", container);
      writeAtomically(join(folder, "env"), envFile(service), { mode: 0o600 });
      const own = service.run === undefined ? [] : ["sh", "-c", service.run];
      const argv = [...engine.run(container), `--env-file=${join(folder, "env")}`, "--", service.image, ...own];
      const launch = launchWatched(argv, { env: engine.env, cwd: folder }, engine.farewell(container, folder));
      launches.push(launch);
      const ports = await portsWhenReady(engine, container, service, launch, signal);
      doors.push(...ports.map((port) => doorTo(engine, container, port)));
    }
  } catch (error) {
    await stop();
    throw error;
  }
  return { doors, stop };
}
