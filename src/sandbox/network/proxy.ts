import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { codeOf, messageOf } from "../../core/errors.js";
import { once } from "../../core/once.js";
import { downloadHeaders, isDownload } from "../registries/registry.js";
import type { Standing } from "./addresses.js";
import { Dialler, Refusal } from "./dial.js";
import { answerTo, endToEnd, Forwarder, handOn, splice } from "./forward.js";
import { grantOf, isLocal, isSameTarget, nameOf, parseAuthority, type Target, targetOfUrl } from "./hosts.js";
import { identitiesOf } from "./identity.js";
import type { Door, Policy } from "./policy.js";

const KEY_HEADER = /^(authorization|cookie|(x-(goog-)?)?api-key)$/;
const MOST_REDIRECTS = 5;
/**
 * A registry's greeting waits as if it crossed a network. Node 24 drops a connection that has been answered by its next
 * tick, which on a busy machine failed Yarn's installs with "socket hang up".
 */
const GREETING_MS = 20;

/** What answers the requests on one connection. */
type Route = (request: IncomingMessage, response: ServerResponse) => Promise<void> | undefined;

/** The request's path under a fixed base, whatever host or `//` the request itself names. */
function urlUnder(base: URL, { url = "/" }: IncomingMessage): URL {
  const { pathname, search } = new URL(url.startsWith("/") ? `http://x${url}` : url);
  return new URL(base.origin + base.pathname.replace(/\/$/, "") + pathname + search);
}

/** All that one command reaches outside its sandbox goes through one of these. */
export class Proxy {
  readonly #policy: Policy;
  readonly #dialler: Dialler;
  readonly #forwarder: Forwarder;
  readonly #track: (socket: Socket) => Socket;
  readonly #identities = once(() => identitiesOf(this.#policy.authorityKeyFile ?? ""));
  readonly #routes = new WeakMap<Socket, Route>();
  readonly #server = createServer({ keepAliveTimeout: 0, requestTimeout: 0, requireHostHeader: false });

  constructor(policy: Policy, track: (socket: Socket) => Socket) {
    this.#policy = policy;
    this.#track = track;
    this.#dialler = new Dialler(policy.env, policy.trusted, track, policy.database);
    this.#forwarder = new Forwarder(this.#dialler);
    this.#server.on("request", (request: IncomingMessage, response: ServerResponse) => {
      const answer = async () => this.#routes.get(request.socket)?.(request, response);
      answer().catch((error: unknown) => {
        const [status, text] = this.#report(error);
        if (response.headersSent) response.destroy();
        else response.writeHead(status, { "content-type": "text/plain" }).end(text);
      });
    });
    this.#server.on("connect", (request: IncomingMessage, socket: Socket, head: Buffer) => {
      if (head.length > 0) socket.unshift(head);
      this.#tunnel(request, socket).catch((error: unknown) => {
        const [status, text] = this.#report(error);
        socket.resume().end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n\r\n${text}`);
      });
    });
  }

  /** Takes a connection that a command made to one of its doors. */
  async accept(door: Door, socket: Socket): Promise<void> {
    switch (door.kind) {
      case "proxy":
        return this.#serve(socket, (request, response) => this.#plain(request, response));
      case "gateway":
        return this.#serve(socket, (request, response) => {
          const url = urlUnder(door.upstream, request);
          if (request.method === "TRACE") throw new Refusal(targetOfUrl(url), "TRACE would echo the key");
          // The gateway carries no WebSocket, and this status asks a client to use plain HTTP.
          if (request.headers.upgrade === "websocket") return void response.writeHead(426).end();
          // With a key of its own choosing, a command could store data in a stranger's account at the same vendor.
          request.headers = Object.fromEntries(
            Object.entries(request.headers).filter(([name]) => !KEY_HEADER.test(name)),
          );
          if (url.searchParams.has("key")) url.searchParams.delete("key");
          return this.#pass(url, "configured", request, response, door.headers);
        });
      case "registry":
        return this.#serveRegistry(door.origin, socket);
      case "local":
        return splice(socket, await this.#dialler.open({ host: "localhost", port: door.port }, "local"));
      case "service":
        return splice(socket, door.connect());
    }
  }

  #serve(socket: Socket, route: Route): void {
    this.#routes.set(socket, route);
    this.#server.emit("connection", socket);
    socket.resume();
  }

  #report(error: unknown): [status: number, text: string] {
    if (!(error instanceof Refusal)) return [502, `jidoka's proxy failed: ${messageOf(error) || codeOf(error)}\n`];
    this.#policy.onRefusal?.(nameOf(error.target), error.message);
    return [403, `jidoka refused ${nameOf(error.target)}: ${error.message}\n`];
  }

  #standingOf(target: Target): Standing | undefined {
    const grant = grantOf(this.#policy.grants, target);
    return grant && (isLocal(target.host) ? "local" : grant);
  }

  #admit(target: Target): Standing {
    const standing = this.#standingOf(target);
    if (standing) return standing;
    throw new Refusal(target, "it is not among the allowed hosts");
  }

  #authenticate({ headers }: IncomingMessage): void {
    const { authorization } = this.#policy;
    if (authorization && headers["proxy-authorization"] !== authorization) throw new Error("it is another command's");
  }

  #registryAt(target: Target): URL | undefined {
    const found = this.#policy.registries.find(({ url }) => isSameTarget(targetOfUrl(url), target));
    return found && new URL(found.url.origin);
  }

  async #tunnel(request: IncomingMessage, socket: Socket): Promise<void> {
    this.#authenticate(request);
    const { host, port } = parseAuthority(request.url ?? "") ?? {};
    if (!host || !port) throw new Error("CONNECT needs host:port");
    const target = { host, port };
    const registry = this.#registryAt(target);
    const far = registry ?? (await this.#dialler.open(target, this.#admit(target)));
    socket.write("HTTP/1.1 200 Connection established\r\n\r\n");
    if (!(far instanceof URL)) return splice(socket, far);
    await new Promise((resolve) => socket.once("readable", () => setTimeout(resolve, GREETING_MS)));
    if (!socket.destroyed) this.#serveRegistry(far, socket);
  }

  async #plain(request: IncomingMessage, response: ServerResponse): Promise<void> {
    this.#authenticate(request);
    const url = URL.parse(request.url ?? "");
    if (!url || !/^https?:$/.test(url.protocol)) throw new Error("it needs a whole http or https URL");
    const target = targetOfUrl(url);
    const registry = this.#registryAt(target);
    if (registry) return this.#download(urlUnder(registry, request), request, response);
    return this.#pass(url, this.#admit(target), request, response);
  }

  async #pass(
    url: URL,
    standing: Standing,
    request: IncomingMessage,
    response: ServerResponse,
    added = {},
  ): Promise<void> {
    const sent = this.#forwarder.request(url, standing, request.method, { ...endToEnd(request.headers), ...added });
    handOn(await answerTo(request.pipe(sent), response), response);
  }

  /** Stands in for a registry under its own name, so that lockfiles keep it and each request can be judged. */
  #serveRegistry(origin: URL, socket: Socket): void {
    const secureContext = origin.protocol === "https:" && this.#identities()(targetOfUrl(origin).host);
    const inner = secureContext ? this.#track(new TLSSocket(socket, { isServer: true, secureContext })) : socket;
    this.#serve(inner, (request, response) => this.#download(urlUnder(origin, request), request, response));
  }

  async #download(first: URL, request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!isDownload(request)) {
      const standing = this.#standingOf(targetOfUrl(first));
      if (standing) return this.#pass(first, standing, request, response);
      throw new Refusal(targetOfUrl(first), `a registry is open for downloads only, and this was a ${request.method}`);
    }
    // Registries send large files on to storage of their own, whose name nobody can know beforehand.
    for (let url = first, redirects = 0; ; redirects++) {
      const target = targetOfUrl(url);
      const standing = this.#registryAt(target) ? "configured" : (this.#standingOf(target) ?? "wildcard");
      const headers = downloadHeaders(this.#policy.registries, url, request.headers, url === first);
      const answer = await answerTo(this.#forwarder.request(url, standing, request.method, headers).end(), response);
      const {
        statusCode = 0,
        headers: { location },
      } = answer;
      const next = location && statusCode >= 300 && statusCode < 400 ? URL.parse(location, url.href) : null;
      delete answer.headers["set-cookie"];
      const follow = next && /^https?:$/.test(next.protocol) && (url !== first || next.origin !== first.origin);
      if (!follow || redirects === MOST_REDIRECTS) return handOn(answer, response);
      answer.resume();
      url = next;
    }
  }
}
