import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { isAbsolute, join, normalize } from "node:path";
import type { Config } from "../config/config.js";
import { JidokaError } from "../core/errors.js";
import { openProvider } from "../dispatch/provider.js";
import type { Provider } from "../dispatch/types.js";
import { openSandbox } from "../sandbox/open.js";
import type { Sandbox, SandboxHost } from "../sandbox/sandbox.js";
import { Memo } from "../workspace/memo.js";
import type { Repository } from "../workspace/repository.js";
import type { Factory } from "./factory.js";
import { secretsHandedOver } from "./known-secrets.js";

/** What a run works with on this machine. */
export interface Equipment {
  repository: Repository;
  sandbox: Sandbox;
  provider(name: string): Promise<Provider>;
  /** Set if the config was read in another copy of the repository. It leads the config's paths into this one. */
  moved?(config: Config): Config;
}

const sandboxes = new WeakMap<Factory, Memo<Sandbox>>();

export function sandboxHost({ env, stateFolder, fleet }: Factory, repository: Repository | undefined): SandboxHost {
  const own = repository ? [repository.root, repository.commonDir, repository.copies] : [];
  return { env, stateFolder, hide: [...new Set([...own, ...(fleet?.ways.files ?? [])])], database: fleet?.ways.server };
}

/** Runs of one process share a sandbox, since working out its mounts is most of its cost. */
function sandboxFor(factory: Factory, repository: Repository, { sandbox }: Config): Promise<Sandbox> {
  const known = sandboxes.get(factory) ?? new Memo<Sandbox>(64);
  sandboxes.set(factory, known);
  const host = sandboxHost(factory, repository);
  return known.get(JSON.stringify([sandbox, host.hide]), () => openSandbox(sandbox, { ...host, eager: true }));
}

function requireCopies({ copies: root, standIn }: Repository, { copy }: Config): void {
  for (const path of copy) {
    const inside = !isAbsolute(path) && !/^(\.\.?|\.git)(\/|$)/.test(normalize(path));
    if (!inside || !existsSync(join(root, path))) {
      const message = `The config lists ${path} under copy, and ${root} has no such file.`;
      const supply = `Such files never go through the database. Put it there on ${hostname()}, and resume the run.`;
      throw new JidokaError("bad_config", {
        message,
        next: standIn ? supply : "Make the file, or take it off the list.",
      });
    }
  }
}

/** `checkout` is where the config was read. */
export async function equip(
  factory: Factory,
  repository: Repository,
  stored: Config,
  checkout = repository.checkout,
): Promise<Equipment> {
  const elsewhere = factory.fleet && checkout !== repository.root && (await import("../fleet/stand-in.js"));
  const files = elsewhere ? await elsewhere.programsFolder(repository, stored, checkout) : repository.root;
  const moved = elsewhere ? (given: Config) => elsewhere.movedConfig(given, checkout, files) : undefined;
  const config = moved?.(stored) ?? stored;
  if (factory.fleet) (await import("../fleet/out-of-reach.js")).refuseWaysIn(config, factory.fleet.ways);
  requireCopies(repository, config);
  const { env, stateFolder, redactor } = factory;
  redactor.add(await secretsHandedOver(repository, config, env));
  const host = { env, stateFolder, redactor, repository: files };
  const providers = new Memo<Provider>(Infinity);
  const provider = (name: string) =>
    providers.get(name, async () => {
      const settings = config.providers[name];
      if (settings) return openProvider(name, settings, { ...host, models: modelsOn(name, config) });
      throw new JidokaError("bad_config", { message: `There is no provider "${name}".` });
    });
  return { repository, provider, moved, sandbox: await sandboxFor(factory, repository, config) };
}

/** The providers that the roster would call, first choices before fallbacks. */
export function providersInUse({ roles }: Config): string[] {
  const all = Object.values(roles);
  return [...new Set([...all.map(({ provider }) => provider), ...all.flatMap(({ fallback }) => fallback ?? [])])];
}

/** For pi and opencode, the model decides which key is needed and who pays. */
export const modelsOn = (provider: string, { roles }: Config) =>
  Object.values(roles)
    .filter((role) => role.provider === provider)
    .map(({ model }) => model);
