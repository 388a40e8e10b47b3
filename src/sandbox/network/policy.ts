import type { Duplex } from "node:stream";
import type { Registry } from "../registries/registry.js";
import type { Network } from "../sandbox.js";
import type { Grant, Target } from "./hosts.js";

/** A port on a command's loopback that leads out of its sandbox. */
export type Door = { port: number } & (
  | { kind: "proxy" }
  | { kind: "gateway"; upstream: URL; headers: Record<string, string> }
  | { kind: "registry"; origin: URL }
  | { kind: "local" }
  | { kind: "service"; connect(): Duplex }
);

/** What one command may reach, and what the proxy needs to take it there. */
export interface Policy {
  grants: Grant[];
  registries: Registry[];
  onRefusal: Network["onRefusal"];
  /** The caller's environment, for an upstream proxy. */
  env: NodeJS.ProcessEnv;
  database?: Target;
  /** The certificates that outgoing connections trust, as PEM. */
  trusted: () => string;
  /** Signs what the proxy presents when it stands in for a registry. */
  authorityKeyFile?: string;
  /** What a client must present, where other commands can reach this proxy's port. */
  authorization?: string;
}

/** The variables by which curl, git, npm, Yarn, Node, pip, Cargo, Go, Maven and Gradle find a proxy. */
export function proxyVariables(proxy: URL, javaOptions: string[] = []): Record<string, string> {
  const url = proxy.href.replace(/\/$/, "");
  const direct = "localhost,127.0.0.1,::1";
  const java = Object.entries({
    Host: proxy.hostname,
    Port: proxy.port,
    User: proxy.username,
    Password: proxy.password,
  })
    .filter(([, value]) => value)
    .flatMap(([name, value]) => [`-Dhttp.proxy${name}=${value}`, `-Dhttps.proxy${name}=${value}`]);
  const names = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"];
  return {
    ...Object.fromEntries(names.map((name) => [name, url])),
    NO_PROXY: direct,
    no_proxy: direct,
    NODE_USE_ENV_PROXY: "1",
    JAVA_TOOL_OPTIONS: [...java, "-Daether.connector.http.useSystemProperties=true", ...javaOptions].join(" "),
  };
}
