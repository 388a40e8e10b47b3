import { mkdirSync, mkdtempSync } from "node:fs";
import { text } from "node:stream/consumers";
import type { SandboxSettings } from "../core/settings.js";
import { remove } from "../system/files.js";
import { keptIn } from "./kit.js";
import { startFault } from "./launch.js";
import { limitsOf } from "./limits.js";
import { forgetProbe } from "./namespaces.js";
import { openSandbox } from "./open.js";
import { openRegistryKit } from "./registries/kit.js";
import type { Sandbox, SandboxHost } from "./sandbox.js";

export interface SandboxFacts {
  sandbox: Sandbox;
  type: Sandbox["type"];
  /** The origins that setup and builders may download from. */
  registries: string[];
  /** Where the sandbox is weaker on this machine than its settings suggest. */
  warnings: string[];
}

async function warningsFor(type: Sandbox["type"], settings: SandboxSettings, host: SandboxHost): Promise<string[]> {
  if (type === "none") return ["There is no sandbox: commands can read your files and reach the network."];
  if (type === "seatbelt")
    return ["On macOS, commands share this machine's loopback, hold their API key, and have no resource limits."];
  const limited = type === "bubblewrap" && (settings.memory ?? settings.cpus ?? settings.pids);
  const loose = limited && (await limitsOf(settings, host.env)).by !== "cgroup";
  return [
    ...(process.getuid?.() === 0
      ? ["jidoka runs as root, so a command owns every file that it sees. Prefer an ordinary user."]
      : []),
    ...(loose ? ["systemd cannot make a scope here, so resource limits are at best per process."] : []),
  ];
}

/** Really starts a command, with the proxy. Rejects with the JidokaError that a run would meet. */
export async function inspectSandbox(settings: SandboxSettings, host: SandboxHost): Promise<SandboxFacts> {
  forgetProbe(host.stateFolder);
  const sandbox = await openSandbox(settings, host);
  mkdirSync(keptIn(host.stateFolder), { recursive: true });
  const folder = mkdtempSync(keptIn(host.stateFolder, "trial-"));
  try {
    const { stdin, stderr, exited } = await sandbox.start({
      argv: ["/bin/sh", "-c", ": >written"],
      places: { workspace: folder, home: folder },
      workspaceWritable: true,
      network: { hosts: [], registries: true },
    });
    stdin.end();
    const [complaint, code] = await Promise.all([text(stderr), exited]);
    if (code !== 0) throw startFault(complaint.trim());
  } finally {
    remove(folder);
  }
  const { registries } = (await openRegistryKit(host)).policy;
  return {
    sandbox,
    type: sandbox.type,
    registries: [...new Set(registries.map(({ url }) => url.origin))],
    warnings: await warningsFor(sandbox.type, settings, host),
  };
}
