import type { Wiring } from "./network/doors.js";
import { once } from "../core/once.js";
import type { SandboxedCommand, SandboxedProcess, SandboxHost } from "./sandbox.js";

type Start = (command: SandboxedCommand, wiring?: Wiring) => Promise<SandboxedProcess>;

export const reachesOut = ({ network, services = [] }: SandboxedCommand): boolean =>
  network.hosts.length > 0 || Boolean(network.registries || network.gateway) || services.some(({ image }) => image);

/** Gives commands in a network namespace the doors that they were granted. One with no grant pays nothing. */
export function wired(host: SandboxHost, start: Start): Start {
  const wirings = once(async () => (await import("./network/doors.js")).wiringsOf(host));
  return async (command) => {
    if (!reachesOut(command)) {
      // This process is idle while a sandbox is made. A fault here is met again by the command that needs the doors.
      if (host.eager) setImmediate(() => void wirings().catch(() => {}));
      return start(command);
    }
    const wiring = await (await wirings())(command);
    try {
      const process = await start(command, wiring);
      wiring.unlink();
      return { ...process, exited: process.exited.finally(() => wiring.close()) };
    } catch (error) {
      await wiring.close();
      throw error;
    }
  };
}
