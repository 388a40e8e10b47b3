import { type Json, string } from "../core/json.js";
import { JidokaError } from "../core/errors.js";
import type { Gateway } from "../sandbox/sandbox.js";

const DUMMY_KEY = "jidoka-dummy-key";
const LOOPBACK = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])$/;

function parse(baseUrl: string): URL {
  const url = URL.parse(baseUrl);
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new JidokaError("provider_settings", {
    message: `"${baseUrl}" is not an http or https address.`,
    next: "Mend the base URL in the agent CLI's settings or in your environment.",
  });
}

/** A URL as an entry of a sandbox's allow-list. */
export function hostOf(baseUrl: string): string {
  const { hostname, port, protocol } = parse(baseUrl);
  return `${LOOPBACK.test(hostname) ? "localhost" : hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}

/** " at HOST" for an endpoint of the user's own. */
export const at = (baseUrl: string | undefined): string => (baseUrl ? ` at ${parse(baseUrl).host}` : "");

export type KeyHeader = "authorization" | "x-api-key" | "x-goog-api-key";

export interface Route {
  /** What to tell the CLI. */
  baseUrl: string;
  key: string;
  headers: Json;
  reach: { hosts: string[]; secrets: string[]; gateway?: Gateway; modelsPath?: string };
}

/** The values of the headers that look like credentials. */
export const headerSecrets = (headers: Json): string[] =>
  Object.entries(headers).flatMap(([name, value]) => (/auth|key|token|secret/i.test(name) ? [string(value)] : []));

/**
 * How a CLI with an API key reaches its model. Where the sandbox has a gateway, that adds the key and the user's own
 * `headers`, and the CLI holds a dummy.
 */
export function route(
  baseUrl: string,
  key: string,
  header: KeyHeader,
  gatewayUrl: string | null,
  headers: Json = {},
): Route {
  const secrets = [key, ...headerSecrets(headers)];
  if (gatewayUrl === null) return { baseUrl, key, headers, reach: { hosts: [hostOf(baseUrl)], secrets } };
  const { origin, pathname } = parse(baseUrl);
  const added = Object.entries({ [header]: header === "authorization" ? `Bearer ${key}` : key, ...headers });
  const gateway = {
    upstream: origin,
    headers: Object.fromEntries(added.map(([name, it]) => [name.toLowerCase(), string(it)])),
  };
  const path = pathname.replace(/\/$/, "");
  const version = /\/v\d/.test(path) ? "" : header === "x-goog-api-key" ? "/v1beta" : "/v1";
  return {
    baseUrl: gatewayUrl.replace(/\/$/, "") + path,
    key: DUMMY_KEY,
    headers: {},
    reach: { hosts: [], secrets, gateway, modelsPath: `${path}${version}/models` },
  };
}
