import { JidokaError } from "../../core/errors.js";

export interface Target {
  /** A lower-case name, or an address in its usual form, without brackets. */
  host: string;
  port: number;
}

/** One entry of `network`. */
export interface Grant {
  host: string;
  /** The grant is for the names under `host`. */
  wildcard: boolean;
  ports: number[];
}

const LOCAL_NAMES = ["localhost", "127.0.0.1", "::1"];
const WEB_PORTS = [80, 443];

/** The spellings of this machine's loopback, which a sandbox has its own of. */
export const isLocal = (host: string): boolean => LOCAL_NAMES.includes(host);

export const targetOfUrl = ({ hostname, port, protocol }: URL): Target => ({
  host: hostname.replace(/^\[|\]$|\.$/g, ""),
  port: Number(port || (protocol === "https:" ? 443 : 80)),
});

export const nameOf = ({ host, port }: Target): string => `${host.includes(":") ? `[${host}]` : host}:${port}`;

export const isSameTarget = (one: Target, other: Target): boolean =>
  one.port === other.port && (one.host === other.host || (isLocal(one.host) && isLocal(other.host)));

/** Reads `host` or `host:port`. Every spelling of an address (0x7f.1, 2130706433) comes out as the usual one. */
export function parseAuthority(text: string): { host: string; port?: number } | undefined {
  const [, name, digits] = /^(\[[\da-f:.]+\]|[\p{L}\p{N}_.-]+)(?::(\d{1,5}))?$/iu.exec(text) ?? [];
  const url = name === undefined ? null : URL.parse(`http://${name}`);
  const host = url && targetOfUrl(url).host;
  const port = digits === undefined ? undefined : Number(digits);
  return !host || port === 0 || (port ?? 0) > 65535 ? undefined : { host, port };
}

export function parseGrant(entry: string): Grant {
  const wildcard = entry.trim().startsWith("*.");
  const authority = parseAuthority(entry.trim().slice(wildcard ? 2 : 0));
  if (authority && (authority.port !== undefined || !isLocal(authority.host))) {
    return { host: authority.host, wildcard, ports: authority.port === undefined ? WEB_PORTS : [authority.port] };
  }
  throw new JidokaError("bad_network", {
    message: `${JSON.stringify(entry)} is not a host that \`network\` can name.`,
    next: "Write host, host:port, *.domain or localhost:PORT, with no scheme or path.",
  });
}

/** How a target was granted: by its own name, by a wildcard, or not at all. */
export function grantOf(grants: Grant[], target: Target): "named" | "wildcard" | undefined {
  const onPort = grants.filter(({ ports }) => ports.includes(target.port));
  if (onPort.some(({ host, wildcard }) => !wildcard && isSameTarget({ ...target, host }, target))) return "named";
  return onPort.some(({ host, wildcard }) => wildcard && target.host.endsWith(`.${host}`)) ? "wildcard" : undefined;
}

/** The upstream proxy that the usual variables choose for a target. */
export function upstreamProxyFor(target: Target, secure: boolean, env: NodeJS.ProcessEnv): URL | undefined {
  const variable = (name: string) => env[name] || env[name.toUpperCase()];
  const proxy = variable(secure ? "https_proxy" : "http_proxy") || variable("all_proxy");
  if (!proxy || isLocal(target.host)) return undefined;
  const exempt = (variable("no_proxy") ?? "").split(/[\s,]+/).some((entry) => {
    const { host, port = target.port } = parseAuthority(entry.replace(/^\*?\./, "")) ?? {};
    return entry === "*" || (host && port === target.port && `.${target.host}`.endsWith(`.${host}`));
  });
  if (exempt) return undefined;
  const url = URL.parse(proxy.includes("://") ? proxy : `http://${proxy}`);
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new Error("the upstream proxy in the environment is not an http or https address");
}

/** A part of a URL with a character for each byte. A stray `%` stays, and the bytes need not be UTF-8. */
export const percentDecoded = (text: string): string =>
  text.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));

/** The Basic authorization that a URL's user and password stand for. */
export function authorizationIn({ username, password }: URL): string | undefined {
  return username || password ? `Basic ${btoa(percentDecoded(`${username}:${password}`))}` : undefined;
}

export const basic = (user: string, password: string): string =>
  `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
