import { JidokaError } from "../core/errors.js";

export interface Address {
  /** With its port, if it has one. */
  host: string;
  owner: string;
  repo: string;
  api: string;
  gitUrl: string;
  /** GitHub's own service, and not an Enterprise Server. */
  hosted: boolean;
}

const SCP_LIKE = /^(?:[\w.-]+@)?([\w][\w.-]*):(?!\/\/)(.+)$/;
const LOOPBACK = /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;

/** A remote as a URL, also where it is written as `host:path`. */
export const remoteUrl = (remote: string): URL | null => URL.parse(remote.replace(SCP_LIKE, "ssh://$1/$2"));

const plainHost = (host: string): string => host.toLowerCase().replace(/^(ssh|www)\.(?=github\.com$)/, "");
const isHosted = (host: string): boolean => host === "github.com" || host.endsWith(".ghe.com");

function refuse(message: string): never {
  const next = "Point it at the repository on GitHub: git remote set-url origin https://github.com/OWNER/NAME";
  throw new JidokaError("no_forge", { message, next });
}

/** Where a remote's repository is. An SSH alias hides the host, so there `sshHost` stands in for it. */
export function addressOf(remote: string | undefined, sshHost?: string): Address {
  if (remote === undefined) refuse('This repository has no remote named "origin".');
  const url = remoteUrl(remote);
  const [, owner, repo] = /^\/+([\w.-]+)\/([\w.-]+?)(?:\.git)?\/?$/.exec(url?.pathname ?? "") ?? [];
  if (!url || !/^(https?|ssh):$/.test(url.protocol) || !owner || !repo) refuse("The origin is not on GitHub.");
  if (url.protocol === "http:" && !LOOPBACK.test(url.hostname))
    refuse("The origin is reached over plain HTTP, which would expose a token.");
  const ssh = url.protocol === "ssh:";
  const named = plainHost(ssh ? url.hostname : url.host);
  // GH_HOST may be set for other repositories, and GitHub's own names are no aliases.
  const host = ssh && sshHost && !isHosted(named) ? plainHost(sshHost) : named;
  const site = `${ssh ? "https:" : url.protocol}//${host}`;
  const hosted = isHosted(host);
  const api = hosted ? `https://api.${host}` : `${site}/api/v3`;
  return { host, owner, repo, api, hosted, gitUrl: ssh ? remote : `${site}/${owner}/${repo}.git` };
}
