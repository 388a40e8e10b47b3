import type { IncomingHttpHeaders } from "node:http";
import { authorizationIn, percentDecoded } from "../network/hosts.js";

/** An address that packages may be downloaded from. */
export interface Registry {
  /** Its whole origin is open for downloads; its path is where `authorization` applies. */
  url: URL;
  authorization?: string;
}

/** What one family of tools is configured for. Only `registries` may hold a secret. */
export interface Ecosystem {
  registries: Registry[];
  /** The same settings for the sandbox: variables, and files for its home folder. */
  env?: Record<string, string>;
  files?: Record<string, string>;
  /** Files of certificates that the settings name. */
  authorities?: string[];
}

const DOWNLOAD_HEADERS =
  /^(accept(-encoding)?|user-agent|range|if-(none-match|modified-since|range)|cache-control|git-protocol)$/;
/** npm's pages for the account itself, which list its tokens. */
const ACCOUNT_PATHS = /\/-\/(npm\/v1\/(tokens|user)|user\/)/i;

/** Nothing, for a file path or another address that is not the web's. */
export function registryAt(address: string | undefined, authorization?: string): Registry[] {
  const url = URL.parse(address ?? "");
  if (!url || !/^https?:$/.test(url.protocol)) return [];
  // An index lies beside its files, and one token is for both.
  const scope = url.pathname.replace(/\/?$/, "/").replace(/\/(\+?simple|index)\/$/, "/");
  return [{ url: new URL(url.origin + scope), authorization: authorization ?? authorizationIn(url) }];
}

/** The configured registries, and the public ones unless the main one is the user's own. */
export function withPublic(configured: Registry[], main: string | undefined, publicOnes: string[]): Registry[] {
  const defaults = publicOnes.flatMap((address) => registryAt(address));
  const [own] = registryAt(main);
  const replaced = main !== undefined && !defaults.some(({ url }) => url.origin === own?.url.origin);
  return replaced ? configured : [...configured, ...defaults];
}

/** A password may hold a slash that should have been escaped. Digits before a slash are a port, as in `host:80/@scope`. */
const CREDENTIALS = /(?<=:\/\/)(?:[^/\s]*@|[^/\s:[,|"<]*:(?!\d+\/)[^\s@,|"<]*@)/g;

export const withoutCredentials = (text: string): string => text.replace(CREDENTIALS, "");

export const isDownload = ({ method, headers }: { method?: string; headers: IncomingHttpHeaders }): boolean =>
  (method === "GET" || method === "HEAD") && !headers["transfer-encoding"] && !Number(headers["content-length"]);

function authorizationFor(registries: Registry[], url: URL): string | undefined {
  const path = percentDecoded(url.pathname);
  if (/[/\\]\.\.([/\\;]|$)/.test(path) || ACCOUNT_PATHS.test(path.replace(/\/+/g, "/"))) return undefined;
  return registries
    .filter((registry) => registry.authorization && url.href.startsWith(registry.url.href))
    .sort((one, other) => other.url.href.length - one.url.href.length)[0]?.authorization;
}

/** The headers of a download, with the user's token. The command's own goes no further than the address it `asked`. */
export function downloadHeaders(
  registries: Registry[],
  url: URL,
  own: IncomingHttpHeaders,
  asked: boolean,
): IncomingHttpHeaders {
  const authorization = authorizationFor(registries, url) ?? (asked ? own.authorization : undefined);
  const kept = Object.entries(own).filter(([name]) => DOWNLOAD_HEADERS.test(name));
  return { ...Object.fromEntries(kept), ...(authorization && { authorization }) };
}
