import type { Socket } from "node:net";
import { once } from "../../core/once.js";
import type { RegistryKit } from "../registries/kit.js";
import type { Network, SandboxHost } from "../sandbox.js";
import { parseGrant } from "./hosts.js";
import type { Door, Policy } from "./policy.js";
import type { Proxy } from "./proxy.js";
import { trustedBy } from "./trust.js";

/** Works out what a command may reach. The user's registry settings are read once, when first needed. */
export function policiesOf(host: SandboxHost): (network: Network) => Promise<{ policy: Policy; kit?: RegistryKit }> {
  const registryKit = once(async () => (await import("../registries/kit.js")).openRegistryKit(host));
  const trusted = once(() => trustedBy(host.env));
  return async ({ hosts, registries, onRefusal }) => {
    const grants = hosts.map(parseGrant);
    const kit = registries ? await registryKit() : undefined;
    return {
      kit,
      policy: { grants, onRefusal, env: host.env, database: host.database, registries: [], trusted, ...kit?.policy },
    };
  };
}

/** Jidoka's side of one command's doors. Most commands never connect, so the proxy is loaded by the first that does. */
export class Exit {
  readonly #sockets = new Set<Socket>();
  readonly #proxy: () => Promise<Proxy>;
  #closed = false;

  constructor(policy: Policy) {
    this.#proxy = once(async () => new (await import("./proxy.js")).Proxy(policy, this.track));
  }

  /** A socket's faults reach whoever uses it as its closing, and it ends with the command. */
  readonly track = (socket: Socket): Socket => {
    this.#sockets.add(socket);
    socket.on("error", () => socket.destroy()).once("close", () => this.#sockets.delete(socket));
    return this.#closed ? socket.destroy() : socket;
  };

  accept(door: Door, socket: Socket): void {
    this.#proxy()
      .then((proxy) => proxy.accept(door, socket))
      .catch(() => socket.destroy());
  }

  close(): void {
    this.#closed = true;
    for (const socket of this.#sockets) socket.destroy();
  }
}
