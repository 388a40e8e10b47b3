import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { networkInterfaces } from "node:os";
import { connect as connectTls, createSecureContext, type SecureContext } from "node:tls";
import { addressFault, isMetadataName, shareMachine, type Standing } from "./addresses.js";
import { authorizationIn, nameOf, type Target, targetOfUrl, upstreamProxyFor } from "./hosts.js";

/** A connection that the rules forbid, as against one that failed. */
export class Refusal extends Error {
  readonly target: Target;

  constructor(target: Target, reason: string) {
    super(reason);
    this.target = target;
  }
}

const ownAddresses = () =>
  Object.values(networkInterfaces()).flatMap((each = []) => each.map(({ address }) => address));

function vet(target: Target, standing: Standing, addresses: LookupAddress[]): void {
  const own = standing === "wildcard" ? ownAddresses() : [];
  const fault = addresses.map(({ address }) => addressFault(address, standing, own)).find(Boolean);
  if (fault) throw new Refusal(target, fault);
}

async function keepFrom(database: Target, target: Target, addresses: LookupAddress[]): Promise<void> {
  if (target.port !== database.port) return;
  const texts = (found: LookupAddress[]) => found.map(({ address }) => address);
  const isSame = async () =>
    shareMachine(texts(addresses), texts(await lookup(database.host, { all: true })), ownAddresses());
  if (target.host === database.host || (await isSame()))
    throw new Refusal(target, "it is jidoka's database, which nothing may reach");
}

export const proxyHeaders = (proxy: URL): Record<string, string> => {
  const authorization = authorizationIn(proxy);
  return authorization ? { "proxy-authorization": authorization } : {};
};

/** Makes the outgoing connections of one command. */
export class Dialler {
  readonly #env: NodeJS.ProcessEnv;
  readonly #trusted: () => string;
  readonly #track: (socket: Socket) => Socket;
  readonly #database: Target | undefined;
  #context: SecureContext | undefined;

  /** `track` hears of every socket, to end it with the command. */
  constructor(env: NodeJS.ProcessEnv, trusted: () => string, track: (socket: Socket) => Socket, database?: Target) {
    this.#env = env;
    this.#database = database;
    this.#trusted = trusted;
    this.#track = track;
  }

  proxyFor(target: Target, secure: boolean): URL | undefined {
    return upstreamProxyFor(target, secure, this.#env);
  }

  /** Bytes to the target. With `secure` false and an upstream proxy, bytes to that proxy, for plain HTTP. */
  async open(target: Target, standing: Standing, secure = true): Promise<Socket> {
    if (isMetadataName(target.host)) throw new Refusal(target, "it is a metadata service, which nothing may reach");
    const proxy = this.proxyFor(target, secure);
    // Behind a proxy, outside names often do not resolve here. Those that do are vetted all the same.
    const found = lookup(target.host, { all: true });
    const addresses = await (proxy ? found.catch(() => []) : found);
    vet(target, standing, addresses);
    if (this.#database) await keepFrom(this.#database, target, addresses);
    if (!proxy) return this.#connect(target, addresses);
    const hop = targetOfUrl(proxy);
    const plain = await this.#connect(hop, await lookup(hop.host, { all: true }));
    const socket = proxy.protocol === "https:" ? await this.encrypt(plain, hop) : plain;
    return secure ? this.#tunnel(socket, target, proxy) : socket;
  }

  async encrypt(socket: Socket, { host }: Target): Promise<Socket> {
    this.#context ??= createSecureContext({ ca: this.#trusted() });
    const servername = isIP(host) ? undefined : host;
    const encrypted = this.#track(connectTls({ socket, host, servername, secureContext: this.#context }));
    await once(encrypted, "secureConnect");
    return encrypted;
  }

  /** Connects to the very addresses that were vetted: a second look-up could answer differently. */
  async #connect(target: Target, addresses: LookupAddress[]): Promise<Socket> {
    const socket = connect({
      ...target,
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: 30_000,
      autoSelectFamily: true,
      autoSelectFamilyAttemptTimeout: 2000,
      lookup: (_host, _options, answer) => process.nextTick(answer, null, addresses),
    });
    await once(this.#track(socket), "connect");
    return socket;
  }

  async #tunnel(socket: Socket, target: Target, proxy: URL): Promise<Socket> {
    const path = nameOf(target);
    const headers = { host: path, ...proxyHeaders(proxy) };
    const asked = request({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
    const [{ statusCode }, , head] = (await once(asked, "connect")) as [IncomingMessage, Socket, Buffer];
    if (statusCode !== 200) {
      socket.destroy();
      throw new Error(`the upstream proxy answered ${statusCode}`);
    }
    if (head.length > 0) socket.unshift(head);
    return socket;
  }
}
