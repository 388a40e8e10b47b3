import { JidokaError } from "../core/errors.js";
import type { SandboxSettings } from "../core/settings.js";
import { openBubblewrap } from "./bubblewrap.js";
import { probeAhead } from "./namespaces.js";
import type { Sandbox, SandboxHost } from "./sandbox.js";

const NATIVE: Partial<Record<NodeJS.Platform, Sandbox["type"]>> = { linux: "bubblewrap", darwin: "seatbelt" };

/** The sandbox that a setting means on a platform. */
export function sandboxTypeOn(platform: NodeJS.Platform, type: SandboxSettings["type"]): Sandbox["type"] {
  const native = NATIVE[platform];
  if (!native) {
    throw new JidokaError("sandbox_unavailable", {
      message: `jidoka runs on Linux and macOS, and this is ${platform}.`,
      next: "On Windows, run `wsl --install` and use jidoka inside WSL 2.",
    });
  }
  if (type === "auto" || type === native) return native;
  // An engine on macOS runs in a virtual machine, which the proxy's socket cannot be mounted into.
  if (type === "none" || (type === "container" && platform === "linux")) return type;
  throw new JidokaError("sandbox_unavailable", {
    message: `The ${type} sandbox does not work on ${platform}.`,
    next: `Set sandbox.type to auto, which is ${native} here.`,
  });
}

/** Starts whatever the opening of that sandbox would wait for. */
export function openSandboxSoon({ type }: SandboxSettings, host: Pick<SandboxHost, "env" | "stateFolder">): void {
  if (process.platform === "linux" && (type === "auto" || type === "bubblewrap")) probeAhead(host);
}

/** Opens the sandbox that the settings name, or refuses with the command that would make it work. */
export async function openSandbox(settings: SandboxSettings, host: SandboxHost): Promise<Sandbox> {
  switch (sandboxTypeOn(process.platform, settings.type)) {
    case "bubblewrap":
      return openBubblewrap(settings, host);
    case "container":
      return (await import("./container/container.js")).openContainer(settings, host);
    case "seatbelt":
      return (await import("./seatbelt.js")).openSeatbelt(settings, host);
    case "none":
      return (await import("./unconfined.js")).openUnconfined(host);
  }
}
