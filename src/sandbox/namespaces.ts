import { spawn } from "node:child_process";
import { statSync } from "node:fs";
import { digest } from "../core/hash.js";
import { findProgram, readText, remove, writeAtomically } from "../system/files.js";
import { hostFacts, namespaceFault } from "./diagnosis.js";
import { insideUser, keptIn } from "./kit.js";
import { exitOfBubblewrap, KILLED, killedFault, pipeOf } from "./launch.js";
import type { SandboxHost } from "./sandbox.js";

/** Bubblewrap's options for the namespaces of every sandbox. */
export function namespaces(): string[] {
  const { uid, gid } = insideUser();
  return [
    ...["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"],
    ...["--uid", `${uid}`, "--gid", `${gid}`, "--cap-drop", "ALL", "--hostname", "localhost", "--new-session"],
    // As pid 1, init.sh is tied to jidoka's life before it runs, and bubblewrap outlives all that it started.
    ...["--die-with-parent", "--as-pid-1"],
  ];
}

async function tryNamespaces(bwrap: string): Promise<void> {
  const options = ["--ro-bind", "/", "/", ...namespaces(), "--proc", "/proc", "/bin/sh", "-c", ":"];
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

/** Has the next opening try the namespaces again. */
export const forgetProbe = (stateFolder: string): void => remove(probeMemory(stateFolder));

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
export async function probe(bwrap: string, stateFolder: string): Promise<void> {
  const [memory, key, trial] = [probeMemory(stateFolder), probeKey(bwrap), begun.get(bwrap)];
  begun.delete(bwrap);
  if (readText(memory) === key) return;
  await (trial ?? tryNamespaces(bwrap));
  writeAtomically(memory, key);
}
