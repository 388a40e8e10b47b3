import {
  Agent,
  type ClientRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  request,
  type ServerResponse,
} from "node:http";
import { type Duplex, pipeline } from "node:stream";
import type { Standing } from "./addresses.js";
import { type Dialler, proxyHeaders } from "./dial.js";
import { targetOfUrl } from "./hosts.js";

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|expect)$/;
/** Shorter than servers keep an idle connection, so that a request never meets one that is closing. */
const IDLE_MS = 4000;

export const endToEnd = (headers: IncomingHttpHeaders): IncomingHttpHeaders =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));

/** Sends HTTP requests over vetted connections, and keeps those open between requests. */
export class Forwarder {
  readonly #dialler: Dialler;
  /** One for each origin and standing, so that no request rides on a connection that was vetted for another. */
  readonly #agents = new Map<string, Agent>();

  constructor(dialler: Dialler) {
    this.#dialler = dialler;
  }

  request(url: URL, standing: Standing, method: string | undefined, headers: IncomingHttpHeaders): ClientRequest {
    const proxy = url.protocol === "http:" ? this.#dialler.proxyFor(targetOfUrl(url), false) : undefined;
    return request({
      agent: this.#agentFor(url, standing),
      method,
      path: (proxy ? url.origin : "") + url.pathname + url.search,
      headers: { ...headers, host: url.host, ...(proxy && proxyHeaders(proxy)) },
    });
  }

  #agentFor(url: URL, standing: Standing): Agent {
    const key = `${standing} ${url.origin}`;
    const known = this.#agents.get(key);
    if (known) return known;
    const target = targetOfUrl(url);
    const secure = url.protocol === "https:";
    const createConnection = (_options: unknown, done: (error: unknown, socket?: Duplex) => void) => {
      this.#dialler
        .open(target, standing, secure)
        .then((socket) => (secure ? this.#dialler.encrypt(socket, target) : socket))
        .then((socket) => done(null, socket), done);
    };
    const agent = Object.assign(new Agent({ keepAlive: true, timeout: IDLE_MS }), { createConnection });
    this.#agents.set(key, agent);
    return agent;
  }
}

/** Waits for the head of the answer. If the client goes away, so does the request. */
export function answerTo(sent: ClientRequest, client: ServerResponse): Promise<IncomingMessage> {
  client.once("close", () => client.writableFinished || sent.destroy());
  return new Promise((resolve, reject) => sent.once("response", resolve).on("error", reject));
}

/** Hands an answer on piece by piece. One that breaks off reaches the client broken, never as if whole. */
export function handOn(answer: IncomingMessage, client: ServerResponse): void {
  const headers = endToEnd(answer.headers);
  delete headers["transfer-encoding"];
  client.writeHead(answer.statusCode ?? 502, headers).flushHeaders();
  pipeline(answer, client, () => undefined);
}

/** Joins two connections. Either may stop sending and go on listening. */
export function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    from.pipe(to);
    if (from.destroyed) to.destroy();
    from.once("close", () => to.end(() => to.destroy()));
  }
}
