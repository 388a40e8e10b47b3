import { type CliType, SUPPORT } from "../../agents/support.js";
import type { Config } from "../../config/config.js";
import { loadUserFile } from "../../config/load.js";
import { explain, JidokaError } from "../../core/errors.js";
import type { SandboxSettings } from "../../core/settings.js";
import { openProvider } from "../../dispatch/provider.js";
import { openSandbox } from "../../sandbox/open.js";
import { findProgram } from "../../system/files.js";
import type { Factory } from "../factory.js";

// A run needs, and a runner offers, words: `sandbox:TYPE`, `label:NAME`, `cli:TYPE` for an installed agent CLI, and
// `login:TYPE` where that CLI's own login works.

/** CLIs whose account does not depend on the model. */
const WITH_LOGIN: string[] = ["claude", "codex", "gemini", "antigravity"];

export function needsOf(config: Config, providers: string[]): string[] {
  const ofProviders = providers.flatMap((name) => {
    const { type = "command", bin, env = [] } = config.providers[name] ?? {};
    if (type === "command" || bin) return [];
    return `${WITH_LOGIN.includes(type) && env.length === 0 ? "login" : "cli"}:${type}`;
  });
  const labels = (config.labels ?? []).map((label) => `label:${label.toLowerCase()}`);
  return [...new Set([`sandbox:${config.sandbox.type}`, ...ofProviders, ...labels])].sort();
}

async function providersHere({ env, stateFolder }: Factory, say: (text: string) => void): Promise<string[]> {
  const installed = (Object.keys(SUPPORT) as CliType[]).filter((type) => findProgram(SUPPORT[type].program, env));
  const logins = installed
    .filter((type) => WITH_LOGIN.includes(type))
    .map((type) =>
      openProvider(type, { type, env: [] }, { env, stateFolder, repository: stateFolder }).then(
        () => [`login:${type}`],
        (error: unknown) => (say(explain(error)), []),
      ),
    );
  return [...installed.map((type) => `cli:${type}`), ...(await Promise.all(logins)).flat()];
}

async function sandboxesHere({ env, stateFolder }: Factory): Promise<string[]> {
  const own = loadUserFile(env).value.sandbox;
  let fault: unknown;
  const tried = async (type: SandboxSettings["type"]) => {
    const opening = openSandbox({ ...own, type, read: [] }, { env, stateFolder, hide: [] });
    return opening.then(
      (sandbox) => [type, sandbox.type],
      (error: unknown) => ((fault ??= error), []),
    );
  };
  // With no sandbox an agent could read the database's URL from this process, so only this machine's owner can allow it.
  const types = [
    ...(await tried("auto")),
    ...(own?.type === "container" || own?.type === "none" ? await tried(own.type) : []),
  ];
  if (types.length === 0) throw fault;
  return types.map((type) => `sandbox:${type}`);
}

export async function offersOf(factory: Factory, labels: string[], say: (text: string) => void): Promise<string[]> {
  const bad = labels.find((label) => !/^[\w.-]+$/.test(label));
  if (bad !== undefined) {
    throw new JidokaError("bad_usage", { message: `"${bad}" is no label.`, next: "Use letters, digits, _ . and -." });
  }
  const found = [...(await sandboxesHere(factory)), ...(await providersHere(factory, say))];
  return [...new Set([...found, ...labels.map((label) => `label:${label.toLowerCase()}`)])].sort();
}
