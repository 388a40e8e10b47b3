import { codeOf } from "../../core/errors.js";
import type { Duty } from "../../factory/duty.js";
import { serve, type Service } from "../../factory/serve.js";
import type { Factory } from "../../factory/factory.js";
import { type Address, listen, type Listening } from "../../server/listen.js";
import { badUsage, wholeNumber } from "../flags.js";
import type { Session } from "../session.js";

const USUAL_PORT = 7417;

export interface SiteFlags {
  port?: string;
  host?: string;
  url?: string;
}

export function addressIn({ port, host = "127.0.0.1", url }: SiteFlags) {
  const parsed = url !== undefined && URL.canParse(url) ? new URL(url) : undefined;
  if (url !== undefined && !(parsed && /^https?:$/.test(parsed.protocol) && parsed.pathname === "/"))
    throw badUsage(`--url takes an address with no path, such as https://factory.example.com, and not "${url}".`);
  if (!host.trim()) throw badUsage("--host is empty.");
  return { host, url: parsed, port: port === undefined ? undefined : wholeNumber("--port", port, 0, 65_535) };
}

/** Serves the queue with the browser app and the API beside it. They stay up while it drains. */
export async function serveWithSite(
  session: Session,
  factory: Factory,
  address: Omit<Address, "port"> & { port?: number },
  service: Service,
): Promise<void> {
  const failure = new AbortController();
  let site: Listening | undefined;
  const open = () =>
    listen(factory, { ...address, port: address.port ?? USUAL_PORT }, service.say).catch((error: Error) => {
      if (address.port !== undefined || address.url || codeOf(error.cause) !== "EADDRINUSE") throw error;
      return listen(factory, { ...address, port: 0 }, service.say);
    });
  // A duty starts only once this is the home's one server.
  const web: Duty = () =>
    open().then(
      (opened) => {
        const { url, signInUrl } = (site = opened);
        service.say(`The factory is at ${url}. This link signs you in, once:`);
        session.print({ url, signInUrl }, () => [signInUrl]);
      },
      (error: unknown) => failure.abort(error),
    );
  try {
    const signal = AbortSignal.any([service.signal, failure.signal]);
    await serve(factory, { ...service, signal, duties: { ...service.duties, web } });
  } finally {
    site?.[Symbol.dispose]();
  }
  failure.signal.throwIfAborted();
}
