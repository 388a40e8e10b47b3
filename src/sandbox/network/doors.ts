import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { JidokaError } from "../../core/errors.js";
import { keptIn } from "../kit.js";
import { KIT } from "../mounts.js";
import type { Gateway, Network, SandboxedCommand, SandboxHost } from "../sandbox.js";
import { Exit, policiesOf } from "./exit.js";
import { isLocal, targetOfUrl } from "./hosts.js";
import { type Door, type Policy, proxyVariables } from "./policy.js";
import { GATEWAY_URL, PROXY_URL } from "./ports.js";

/** The way out of one command's network namespace. */
export interface Wiring {
  env: Record<string, string>;
  /** Host paths to mount read-only, by their paths inside. */
  mounts: Record<string, string>;
  /** Once the socket is mounted it needs no name, so nothing else can find it and no crash can leave it behind. */
  unlink(): void;
  close(): Promise<void>;
}

function gatewayDoor({ upstream, headers }: Gateway): Door {
  const url = URL.parse(upstream);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new JidokaError("bad_network", {
      message: "The provider's base URL is not an http or https address.",
      next: "Mend it in the provider's settings.",
    });
  }
  const lowered = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value] as const);
  return {
    kind: "gateway",
    port: Number(new URL(GATEWAY_URL).port),
    upstream: url,
    headers: Object.fromEntries(lowered),
  };
}

/** By port. A later door takes the place of an earlier one. */
function doorsOf({ grants, registries }: Policy, { gateway }: Network): Map<number, Door> {
  const doors: Door[] = [
    ...grants.flatMap(({ host, ports }) => (isLocal(host) ? ports.map((port): Door => ({ kind: "local", port })) : [])),
    ...registries.flatMap(({ url }): Door[] => {
      const { host, port } = targetOfUrl(url);
      return isLocal(host) ? [{ kind: "registry", port, origin: new URL(url.origin) }] : [];
    }),
    { kind: "proxy", port: Number(new URL(PROXY_URL).port) },
    ...(gateway ? [gatewayDoor(gateway)] : []),
  ];
  return new Map(doors.map((door) => [door.port, door]));
}

/** The relay leads each connection with the port that it came to. */
function readPort(socket: Socket, then: (port: number) => void): void {
  socket.once("readable", () => {
    const head = socket.read(2) as Buffer | null;
    if (head?.length === 2) then(head.readUInt16BE());
    else socket.destroy();
  });
}

async function listen(
  stateFolder: string,
  doors: Map<number, Door>,
  exit: Exit,
): Promise<[path: string, close: () => void]> {
  const folder = keptIn(stateFolder, "sockets");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const name = randomUUID();
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    readPort(exit.track(socket), (port) => {
      const door = doors.get(port);
      if (door) exit.accept(door, socket);
      else socket.destroy();
    });
  });
  // A socket's path may have 107 bytes, and the state folder's may have more.
  const handle = openSync(folder, "r");
  try {
    await once(server.listen(`/proc/self/fd/${handle}/${name}`), "listening");
  } finally {
    closeSync(handle);
  }
  return [join(folder, name), () => server.close()];
}

async function imageServicesOf(command: SandboxedCommand, host: SandboxHost) {
  if (!command.services?.some(({ image }) => image !== undefined)) return undefined;
  return (await import("../container/services.js")).startImageServices(command, host);
}

export function wiringsOf(host: SandboxHost): (command: SandboxedCommand) => Promise<Wiring> {
  const policyOf = policiesOf(host);
  if (host.eager) policyOf({ hosts: [], registries: true }).catch(() => {});
  return async (command) => {
    const { policy, kit } = await policyOf(command.network);
    const doors = doorsOf(policy, command.network);
    const exit = new Exit(policy);
    const [socket, stopListening] = await listen(host.stateFolder, doors, exit);
    const unlink = () => rmSync(socket, { force: true });
    const hangUp = () => {
      stopListening();
      unlink();
      exit.close();
    };
    const images = await imageServicesOf(command, host).catch((error: unknown) => {
      hangUp();
      throw error;
    });
    for (const door of images?.doors ?? []) doors.set(door.port, door);
    const settings = kit?.seenAt(`${KIT}/registries`);
    return {
      env: {
        ...proxyVariables(new URL(PROXY_URL), settings?.javaOptions),
        ...settings?.env,
        JIDOKA_RELAY_PORTS: [...doors.keys()].join(" "),
      },
      mounts: { [`${KIT}/socket`]: socket, ...(kit && { [`${KIT}/registries`]: kit.folder }) },
      unlink,
      async close() {
        hangUp();
        await images?.stop();
      },
    };
  };
}
