import { once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { JidokaError, messageOf } from "../core/errors.js";
import type { Factory } from "../factory/factory.js";
import { ownersLink } from "../factory/people/people.js";
import { createApp } from "./app.js";

export interface Address {
  host: string;
  port: number;
  /** Where people reach it, if that is not where it listens. */
  url?: URL;
  demo?: boolean;
}

export interface Listening extends Disposable {
  url: string;
  /** Works once. */
  signInUrl: string;
}

export async function listen(
  factory: Factory,
  { host, port, url: given, demo }: Address,
  say: (text: string) => void,
): Promise<Listening> {
  const server = createServer().listen(port, host);
  await once(server, "listening").catch((cause: unknown) => {
    const message = `Cannot listen on ${host}, port ${port}: ${messageOf(cause)}`;
    throw new JidokaError("cannot_listen", { message, next: "Choose another with --port. 0 picks a free one.", cause });
  });
  const bound = server.address() as AddressInfo;
  const name = ["0.0.0.0", "::"].includes(host) ? "127.0.0.1" : isIPv6(host) ? `[${host}]` : host;
  const url = given ?? new URL(`http://${name}:${bound.port}`);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const close = () => {
    closing.abort();
    server.close().closeAllConnections();
  };
  const app = createApp({ factory, url, say, demo, signal: closing.signal });
  // The rest of the process uses fetch too, so Request stays Node's own. Middleware can copy only one of those.
  const respond = getRequestListener(
    ({ url, method, headers, body }, bindings) =>
      app.fetch(new Request(url, { method, headers, body, duplex: "half" }), bindings),
    { overrideGlobalObjects: false },
  );
  server.on("request", (request, response) => void respond(request, response));
  try {
    const signInUrl = `${url.origin}/auth/link?token=${await ownersLink(factory)}`;
    return { url: url.origin, signInUrl, [Symbol.dispose]: close };
  } catch (error) {
    close();
    throw error;
  }
}
