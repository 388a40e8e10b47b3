import { spawn } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../core/hash.js";
import type { SandboxSettings } from "../core/settings.js";
import { findProgram, readText, remove, writeAtomically } from "../system/files.js";
import { hostFacts, missingProgram, namespaceFault } from "./diagnosis.js";
import { environmentOf } from "./environment.js";
import { fileWith, insideUser, keptIn, passwdFile } from "./kit.js";
import {
  assetsFolder,
  exitOfBubblewrap,
  KILLED,
  killedFault,
  type Launch,
  pipeOf,
  started,
  startFault,
} from "./launch.js";
import { limitsOf, NO_LIMITS } from "./limits.js";
import { KIT, mountsOf, placesBeside, secretsIn } from "./mounts.js";
import { GATEWAY_URL } from "./network/ports.js";
import { once } from "../core/once.js";
import type { Sandbox, SandboxedCommand, SandboxHost } from "./sandbox.js";
import { View } from "./view.js";
import { wired } from "./wired.js";

function namespaces(): string[] {
  const { uid, gid } = insideUser();
  return [
    ...["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"],
    ...["--uid", `${uid}`, "--gid", `${gid}`, "--cap-drop", "ALL", "--hostname", "localhost", "--new-session"],
    // As pid 1, init.sh is tied to jidoka's life before it runs, and bubblewrap outlives all that it started.
    ...["--die-with-parent", "--as-pid-1"],
  ];
}

function isolation(): string[] {
  return [
    ...namespaces(),
    ...["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/tmp", "--symlink", "../tmp", "/var/tmp"],
    // The kernel lets root write its settings with no capability.
    ...(process.getuid?.() === 0 ? ["--ro-bind", "/proc/sys", "/proc/sys"] : []),
  ];
}

/** A process's one child: null if it has none now, and undefined if the kernel does not say. */
function childOf(pid: number | undefined): number | null | undefined {
  try {
    return Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"), 10) || null;
  } catch {
    return undefined;
  }
}

/** The options travel through a pipe, since they hold the environment, and bubblewrap itself gets none. */
function launch(bwrap: string, options: string[], argv: string[], limits = NO_LIMITS): Launch {
  if ([...options, ...argv].some((word) => word.includes("\0")))
    throw startFault("a path or argument holds a NUL byte");
  const [program = bwrap, ...args] = [...limits.outside, bwrap, "--args", "3", "/bin/sh", `${KIT}/bin/init.sh`];
  const child = spawn(program, [...args, ...limits.inside(), ...argv], {
    env: limits.env,
    cwd: "/",
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  pipeOf(child, 3).end(`${[...options, "--remount-ro", "/"].join("\0")}\0`);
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

async function tryNamespaces(bwrap: string): Promise<void> {
  const options = ["--ro-bind", "/", "/", ...namespaces(), "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"];
  // Out of Ctrl-C's reach: killed as it starts, bubblewrap leaves a child that waits for it for ever.
  const child = spawn(bwrap, options, { env: {}, cwd: "/", detached: true, stdio: ["ignore", "ignore", "pipe"] });
  let output = "";
  const complaints = pipeOf(child, 2).on("data", (chunk: Buffer) => (output += chunk.toString()));
  const [code] = await Promise.all([
    exitOfBubblewrap(child),
    new Promise((resolve) => complaints.once("close", resolve)),
  ]);
  if (code === KILLED) throw killedFault();
  if (code !== 0) throw namespaceFault(output.trim() || `exit ${code}`, hostFacts(), bwrap);
}

const probeMemory = (stateFolder: string) => keptIn(stateFolder, "probed");

function probeKey(bwrap: string): string {
  const { ino, mtimeMs } = statSync(bwrap);
  return digest([bwrap, ino, mtimeMs, process.getuid?.(), readText("/proc/sys/kernel/random/boot_id")]);
}

const begun = new Map<string, Promise<void>>();

/** Begins the probe that opening will need, so that it runs beside other work. Opening meets its fault. */
export function probeAhead({ env, stateFolder }: Pick<SandboxHost, "env" | "stateFolder">): void {
  const bwrap = findProgram("bwrap", env);
  if (!bwrap || readText(probeMemory(stateFolder)) === probeKey(bwrap)) return;
  const trial = tryNamespaces(bwrap);
  trial.catch(() => {});
  begun.set(bwrap, trial);
}

/** Tries bubblewrap's namespaces once for each binary, user and boot. */
async function probe(bwrap: string, memory: string): Promise<void> {
  const [key, trial] = [probeKey(bwrap), begun.get(bwrap)];
  begun.delete(bwrap);
  if (readText(memory) === key) return;
  await (trial ?? tryNamespaces(bwrap));
  writeAtomically(memory, key);
}

export async function openBubblewrap(settings: SandboxSettings, host: SandboxHost): Promise<Sandbox> {
  const bwrap = findProgram("bwrap", host.env);
  if (!bwrap) throw missingProgram("bubblewrap", "The sandbox", host.env);
  const memory = probeMemory(host.stateFolder);
  // It runs while the view is worked out.
  const probed = probe(bwrap, memory);
  probed.catch(() => {});
  const view = View.ofToolchains(host).with(settings.read);
  const places = placesBeside([...view.hidden, ...view.shown]);
  const secrets = secretsIn(view);
  const limits = await limitsOf(settings, host.env);
  const common = isolation();
  // The system's own starts faster than a version manager's shim.
  const perl = findProgram("perl", { PATH: `/usr/bin:${view.env.PATH}` });

  const mounts = ({ read, programs }: SandboxedCommand) => [
    ...common,
    ...["--ro-bind", assetsFolder(), `${KIT}/bin`],
    ...mountsOf(view.with(read, programs), secrets, (content) => fileWith(host.stateFolder, content)),
    // asdf and mise look for this in each folder above the working one.
    ...["--ro-bind-try", join(view.home, ".tool-versions"), "/.tool-versions"],
    ...["--ro-bind", passwdFile(host.stateFolder, places.home), "/etc/passwd"],
  ];
  const overlays = once(async () => (await import("./overlays.js")).findOverlay(bwrap, host));
  await probed;

  return {
    type: "bubblewrap",
    gatewayUrl: GATEWAY_URL,
    pathOf: (place) => places[place],
    canOverlay: async () => (await overlays()) !== undefined,
    start: wired(host, async (command, wiring) => {
      if (wiring && !perl) throw missingProgram("perl", "A sandbox that may reach the network", host.env);
      const { workspace, home, artifacts } = command.places;
      const env = environmentOf(
        command,
        places.home,
        view.env,
        wiring && { ...wiring.env, JIDOKA_RELAY_PERL: perl ?? "" },
      );
      const overlay = command.places.beneath && (await overlays())?.(command, places);
      const options = [
        ...mounts(command),
        ...Object.entries(wiring?.mounts ?? {}).flatMap(([inside, path]) => ["--ro-bind", path, inside]),
        ...[command.workspaceWritable ? "--bind" : "--ro-bind", workspace, places.workspace],
        ...["--bind", home, places.home],
        ...(overlay?.options ?? []),
        ...(artifacts === undefined ? [] : ["--bind", artifacts, places.artifacts]),
        ...["--chdir", join(places.workspace, command.cwd ?? "")],
        ...Object.entries(env).flatMap((variable) => ["--setenv", ...variable]),
      ];
      const outside = [...limits.outside, ...(overlay?.outside ?? [])];
      const launched = launch(bwrap, options, command.argv, { ...limits, outside });
      return started({ ...launched, exited: launched.exited.finally(overlay?.release) }, command, (output) => {
        remove(memory);
        return startFault(output);
      });
    }),
  };
}
