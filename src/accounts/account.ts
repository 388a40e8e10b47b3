import { exec } from "node:child_process";
import { promisify } from "node:util";
import { userHome } from "../config/folders.js";
import { type Json, parseSettings } from "../core/json.js";
import { JidokaError } from "../core/errors.js";
import type { ProviderSettings } from "../core/settings.js";
import type { Gateway } from "../sandbox/sandbox.js";
import { readText } from "../system/files.js";

/** What one call needs to reach the model. */
export interface Access {
  /** An undefined value keeps that variable out of the sandbox. */
  env: Record<string, string | undefined>;
  hosts: string[];
  secrets: string[];
  gateway?: Gateway;
  /** Where the gateway's upstream lists its models, which tries a key and costs nothing. */
  modelsPath?: string;
  /** Texts by their path in the conversation's home. They are removed after the call. */
  files?: Record<string, string>;
  /** The user's endpoint settings, in the CLI's own format. */
  settings?: Json;
  /** Set for a subscription: whether its token has expired or been replaced since it was handed out. */
  outdated?: () => boolean;
}

export interface Need {
  gatewayUrl: string | null;
  model: string | undefined;
  /** How long the call may last. */
  forMs: number;
  signal: AbortSignal;
}

export interface Account {
  /** Who pays, such as "on your subscription". */
  billing: string;
  subscription?: boolean;
  /** Where `billing` says more than who pays: the one account that pays for a model. */
  payerOf?(model: string | undefined): Account;
  access(need: Need): Access | Promise<Access>;
}

export interface Owner {
  /** The provider's name in the config. */
  name: string;
  settings: ProviderSettings;
  env: NodeJS.ProcessEnv;
  /** The models that roles will ask for; undefined stands for the CLI's default. */
  models?: (string | undefined)[];
}

export const noAccount = (message: string, next: string) => new JidokaError("provider_no_login", { message, next });

export const badSettings = (path: string, why: string) =>
  new JidokaError("provider_settings", { message: `${path} ${why}.`, next: "Mend that file, then try again." });

/** One of the user's JSON files; empty if there is none. A parser's message could quote a key, so none is passed on. */
export function readJson(path: string): Json {
  const parsed = parseSettings(readText(path) ?? "");
  if (!parsed) throw badSettings(path, "is not a JSON object");
  return parsed;
}

/** Runs a command from the user's own CLI settings that prints a key. It may be slow, and must hold up no other run. */
export async function keyFrom(command: string, where: string, env: NodeJS.ProcessEnv, signal: AbortSignal) {
  try {
    const running = promisify(exec)(command, { env, cwd: userHome(env), timeout: 60_000, signal });
    running.child.stdin?.end();
    return (await running).stdout.trim();
  } catch {
    throw noAccount(`The command in ${where} that should print a key has failed.`, "Run it by hand to see why.");
  }
}

/** The subscription pays, unless the config asks for the key or there is none. */
export function choose(
  { name, settings }: Owner,
  found: { subscription: Account | undefined; key: Account | undefined },
  how: { title: string; subscription: string; key: string },
): Account {
  const wanted = settings.account;
  const account = wanted ? found[wanted] : (found.subscription ?? found.key);
  if (!account) {
    const missing = wanted ? `${wanted}, which providers.${name}.account asks for` : "login and no API key";
    throw noAccount(
      `${how.title} has no ${missing}.`,
      wanted ? `${how[wanted]}.` : `${how.subscription}. Or: ${how.key}.`,
    );
  }
  if (wanted || !found.subscription || !found.key) return account;
  return {
    ...account,
    payerOf: () => account,
    billing: `${account.billing} (not the API key; providers.${name}.account: key would use it)`,
  };
}
