import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config/config.js";
import { userHome } from "../config/folders.js";
import { JidokaError } from "../core/errors.js";
import type { DatabaseAddress } from "../ledger/postgres-address.js";
import { holds, realOf } from "../sandbox/links.js";
import type { Target } from "../sandbox/network/hosts.js";

const USUAL_SOCKETS = ["/run/postgresql", "/tmp"];
const THIS_MACHINE = /^(localhost|127\.[\d.]+|::1)$/;

/** The ways to the database from this machine, which no sandbox may offer. */
export interface DatabaseWays {
  server: Target;
  /** Its sockets, on which it may ask for no password, and the files that hold a password or key. */
  files: string[];
}

export function waysTo({ url }: DatabaseAddress, env: NodeJS.ProcessEnv): DatabaseWays {
  const { hostname, port: typed, searchParams } = new URL(url);
  const named = searchParams.get("host") || decodeURIComponent(hostname).replace(/^\[|\]$/g, "") || env.PGHOST;
  const port = Number(searchParams.get("port") || typed || env.PGPORT || 5432);
  const host = !named || named.startsWith("/") ? "localhost" : named.toLowerCase();
  const folders = [...(named?.startsWith("/") ? [named] : []), ...(THIS_MACHINE.test(host) ? USUAL_SOCKETS : [])];
  const secrets = [env.PGPASSFILE ?? join(userHome(env), ".pgpass"), searchParams.get("sslkey") ?? []].flat();
  const files = [...folders.map((folder) => join(folder, `.s.PGSQL.${port}`)), ...secrets];
  return { server: { host, port }, files };
}

/** A socket is made anew when its server restarts, so covering it would not last. */
export function refuseWaysIn({ sandbox, roles }: Config, { files }: DatabaseWays): void {
  for (const path of [...sandbox.read, ...Object.values(roles).flatMap(({ extensions }) => extensions)]) {
    const way = files.find((file) => existsSync(file) && holds(realOf(path), realOf(file)));
    if (!way) continue;
    throw new JidokaError("bad_config", {
      message: `The config shows agents ${path}, and ${way} leads to jidoka's database.`,
      next: "Name narrower paths under sandbox.read or extensions.",
    });
  }
}
