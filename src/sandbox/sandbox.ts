import type { Readable, Writable } from "node:stream";
import type { SandboxSettings, ServiceSettings } from "../core/settings.js";

/** The folders that have one fixed path in every sandbox, because conversations and virtualenvs remember theirs. */
export type Place = "workspace" | "home" | "artifacts";

/** A local address that forwards to one upstream and adds headers, so that a key never enters the sandbox. */
export interface Gateway {
  upstream: string;
  headers: Record<string, string>;
}

/** What a command may reach beside its own loopback. */
export interface Network {
  /** `host`, `host:port`, `*.domain` or `localhost:PORT`. */
  hosts: string[];
  /** Downloads from the package registries that the user's own tools are configured for. */
  registries?: boolean;
  gateway?: Gateway;
  /** Hears `host:port` of each refused connection. */
  onRefusal?: (target: string, reason: string) => void;
}

/** Host paths. The home and artefact folders are writable. */
export interface Places {
  workspace: string;
  home: string;
  artifacts?: string;
  /** Folders whose files show through the workspace and the home, and are never changed. See `canOverlay`. */
  beneath?: { workspace?: string; home?: string };
}

/** The host folders that make up the workspace as a command sees it, topmost first. */
export const layersOf = ({ workspace, beneath }: Places): string[] =>
  beneath?.workspace ? [workspace, beneath.workspace] : [workspace];

export interface SandboxedCommand {
  argv: string[];
  places: Places;
  workspaceWritable: boolean;
  /** Relative to the workspace. */
  cwd?: string;
  /** More host files or folders, shown read-only at their own paths. */
  read?: string[];
  /** Host paths of programs. Each is shown read-only with what it needs to run: link targets, its package, its interpreter. */
  programs?: string[];
  /** Added to the constructed environment (PATH, HOME, locale, toolchain roots). Never placed in any argv. */
  env?: Record<string, string>;
  network: Network;
  /** Started fresh and ready before the command, on its loopback, and gone with it. */
  services?: ServiceSettings[];
  /** A plain adapter rather than an agent CLI or a toolchain: a container's default limits are tighter for it. */
  plain?: boolean;
  /** It may bind ports, so it takes turns where there is one loopback. By default: it has services, or no network. */
  listens?: boolean;
  /** Gives up a start that is still waiting, as for a service. Once started, use `stop`. */
  signal?: AbortSignal;
}

export interface SandboxedProcess {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /**
   * The exit code (128 + n after signal n). It settles only when nothing that the command started is alive, and it
   * rejects if the sandbox itself was killed from outside, which says nothing about the command.
   */
  exited: Promise<number>;
  /** Ends the command and everything that it started. */
  stop(): void;
}

export interface Sandbox {
  readonly type: Exclude<SandboxSettings["type"], "auto">;
  /** Where a command sees one of its places. */
  pathOf(place: Place, hostPath: string): string;
  /** Where a command reaches its `network.gateway`; null if this sandbox has no proxy. */
  readonly gatewayUrl: string | null;
  /** Whether commands may have `places.beneath`, one at a time for each place. */
  canOverlay?(): Promise<boolean>;
  /** Does what it can for a command that will follow, while the caller waits for other things. */
  getReady?(command: { overlaid: boolean }): void;
  start(command: SandboxedCommand): Promise<SandboxedProcess>;
}

export interface SandboxHost {
  /** The caller's environment, from which the toolchains, registries and upstream proxy are found. */
  env: NodeJS.ProcessEnv;
  /** Jidoka's state folder. Only the places that a command names are visible within it. */
  stateFolder: string;
  /** Further paths that stay hidden even if PATH points into them, such as the user's checkout. */
  hide: string[];
  /** Jidoka's own database, which no command may reach, whatever it is granted. */
  database?: { host: string; port: number };
  /** Gets the proxy and the registries ready at once, while the caller waits for other things. */
  eager?: boolean;
}
