import type { Wiring } from "./network/doors.js";
import { once } from "./once.js";
import type { SandboxedCommand, SandboxedProcess, SandboxHost } from "./sandbox.js";

type Start = (command: SandboxedCommand, wiring?: Wiring) => Promise<SandboxedProcess>;

export const reachesOut = ({ network, services = [] }: SandboxedCommand): boolean =>
  network.hosts.length > 0 || Boolean(network.registries || network.gateway) || services.some(({ image }) => image);

/** Gives commands in a network namespace the doors that they were granted. One with no grant pays nothing. */
export function wired(host: SandboxHost, start: Start): Start {
  const wirings = once(async () => (await import("./network/doors.js")).wiringsOf(host));
  // A fault here is met again by the command that needs them.
  if (host.eager) wirings().catch(() => {});
  return async (command) => {
    if (!reachesOut(command)) return start(command);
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
