import type { SandboxSettings } from "../core/settings.js";
import { openBubblewrap } from "./bubblewrap.js";
import type { Sandbox, SandboxHost } from "./sandbox.js";

/** Opens the sandbox that the settings name, or refuses with the command that would make it work. */
export async function openSandbox(settings: SandboxSettings, host: SandboxHost): Promise<Sandbox> {
  if (settings.type === "none") return (await import("./unconfined.js")).openUnconfined(host);
  return openBubblewrap(settings, host);
}
