import type { Dispatcher } from "undici";

const LOOPBACK = "localhost,127.0.0.1,[::1]";

let dispatcher: Dispatcher | undefined;

/** `fetch` that follows `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, which Node's own ignores. Loopback is direct. */
export async function fetchOutside(url: string, init: RequestInit): Promise<Response> {
  const { env } = process;
  if (!(env.https_proxy || env.HTTPS_PROXY || env.http_proxy || env.HTTP_PROXY)) return fetch(url, init);
  const undici = await import("undici");
  const direct = env.no_proxy ?? env.NO_PROXY ?? "";
  dispatcher ??= new undici.EnvHttpProxyAgent({ noProxy: direct === "*" ? direct : `${LOOPBACK},${direct}` });
  // Node's types are those of the undici that it bundles.
  return (undici.fetch as unknown as typeof fetch)(url, { ...init, dispatcher } as unknown as RequestInit);
}
