import type { Dispatcher } from "undici";
import { currentFence, type Fence, fencedOut, pass } from "./fence.js";

const LOOPBACK = "localhost,127.0.0.1,[::1]";

let shared: Dispatcher | undefined;

/** Looks again when the connection stands, in the same turn as the request's first byte. */
const lastLook =
  (fence: Fence): Dispatcher.DispatcherComposeInterceptor =>
  (dispatch) =>
  (options, handler) => {
    const start = handler.onRequestStart?.bind(handler);
    handler.onRequestStart = (controller, context: unknown) => {
      start?.(controller, context);
      if (fence.left() <= 0) controller.abort(fencedOut());
    };
    return dispatch(options, handler);
  };

/**
 * `fetch` that follows `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, which Node's own ignores. Loopback is direct.
 * A write must pass the fence.
 */
export async function fetchOutside(url: string, init: RequestInit, given = currentFence()): Promise<Response> {
  const { env } = process;
  const fence = (init.method ?? "GET") === "GET" ? undefined : given;
  if (!(fence || env.https_proxy || env.HTTPS_PROXY || env.http_proxy || env.HTTP_PROXY)) return fetch(url, init);
  const undici = await import("undici");
  const direct = env.no_proxy ?? env.NO_PROXY ?? "";
  shared ??= new undici.EnvHttpProxyAgent({ noProxy: direct === "*" ? direct : `${LOOPBACK},${direct}` });
  pass(fence);
  const dispatcher = fence ? shared.compose(lastLook(fence)) : shared;
  const signal = fence ? AbortSignal.any([init.signal ?? [], fence.signal].flat()) : init.signal;
  // Node 20 collects a timeout that only `any` refers to, unless something listens to it.
  if (fence) init.signal?.addEventListener("abort", () => {});
  // Node's types are those of the undici that it bundles.
  return (undici.fetch as unknown as typeof fetch)(url, { ...init, signal, dispatcher } as unknown as RequestInit);
}
