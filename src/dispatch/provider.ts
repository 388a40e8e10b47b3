import type { Account, Owner } from "../accounts/account.js";
import { cliLauncher, commandLauncher, findCli } from "../accounts/programs.js";
import { userHome } from "../config/folders.js";
import { pick } from "../core/json.js";
import { type CliType, SUPPORT } from "../agents/support.js";
import type { Translator } from "../agents/translator.js";
import { digest } from "../core/hash.js";
import { Redactor } from "../core/redact.js";
import { secretsIn, secretsPassedOn } from "../core/secret-values.js";
import type { ProviderSettings, ProviderType } from "../core/settings.js";
import { findProgram } from "../system/files.js";
import { type Agent, callAgent } from "./call.js";
import type { Trial } from "./trial.js";
import type { Provider, ProviderHost } from "./types.js";

type Modules = [{ translator: Translator }, { openAccount(owner: Owner, program: string): Account | Promise<Account> }];

const MODULES: Record<CliType, () => Promise<Modules>> = {
  claude: () => Promise.all([import("../agents/claude.js"), import("../accounts/claude.js")]),
  codex: () => Promise.all([import("../agents/codex.js"), import("../accounts/codex.js")]),
  pi: () => Promise.all([import("../agents/pi.js"), import("../accounts/pi.js")]),
  opencode: () => Promise.all([import("../agents/opencode.js"), import("../accounts/opencode.js")]),
  gemini: () => Promise.all([import("../agents/gemini.js"), import("../accounts/google.js")]),
  antigravity: () => Promise.all([import("../agents/antigravity.js"), import("../accounts/google.js")]),
};

/** Each of these can lead a CLI to another login. */
const LOGIN_FOLDERS = ["HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR"];

async function openCli(type: CliType, owner: Owner, host: ProviderHost) {
  const path = findCli(type, owner, host.repository);
  const [{ translator }, { openAccount }] = await MODULES[type]();
  const launcher = cliLauncher(path, [userHome(host.env), host.stateFolder, host.repository]);
  return { translator, launcher, account: await openAccount(owner, path), support: SUPPORT[type] };
}

async function openCommand(owner: Owner, host: ProviderHost) {
  const launcher = commandLauncher(owner, host.repository);
  const { translator } = await import("../agents/command.js");
  const account = { billing: "on whatever account it uses", access: () => ({ env: {}, hosts: [], secrets: [] }) };
  return { translator, launcher, account, support: undefined };
}

async function openAgent(name: string, settings: ProviderSettings, host: ProviderHost): Promise<Agent> {
  const owner = { name, settings, env: host.env, models: host.models };
  const parts = await (settings.type === "command" ? openCommand(owner, host) : openCli(settings.type, owner, host));
  const { redactor = new Redactor(secretsIn(host.env)) } = host;
  const env = pick(host.env, settings.env);
  redactor.add(secretsPassedOn(env));
  return { ...parts, env, redactor };
}

const billingOf = (name: string, { support, account }: Agent) =>
  `${support?.title ?? `The command "${name}"`}, ${account.billing}`;

/** Finds a provider's program and account, or throws what is missing. It starts no agent. */
export async function openProvider(name: string, settings: ProviderSettings, host: ProviderHost): Promise<Provider> {
  const agent = await openAgent(name, settings, host);
  return {
    name,
    billing: billingOf(name, agent),
    accountFor(model) {
      const { billing, subscription } = agent.account.payerOf?.(model) ?? agent.account;
      const logins = pick(host.env, LOGIN_FOLDERS);
      const id = digest([settings.type, settings.argv, billing, agent.env, logins]);
      return { id, billed: !subscription, metered: settings.type !== "command" };
    },
    call: (call) => callAgent(agent, call),
  };
}

/** The CLI to use when the config names none. One that the tests have never run is not chosen unasked. */
export const firstInstalledProvider = (env: NodeJS.ProcessEnv): ProviderType | undefined =>
  (Object.keys(SUPPORT) as CliType[]).find((type) => SUPPORT[type].run && findProgram(SUPPORT[type].program, env));

export interface ProviderReport {
  billing: string;
  /** Null for a `command` provider, and for a CLI that does not say. */
  version: string | null;
  warnings: string[];
}

/** For `doctor`: opens the provider, and tries its CLI and login in the sandbox if there is one. Throws what is missing. */
export async function inspectProvider(
  name: string,
  settings: ProviderSettings,
  host: ProviderHost,
  site?: Pick<Trial, "sandbox" | "signal">,
): Promise<ProviderReport> {
  const agent = await openAgent(name, settings, host);
  const billing = billingOf(name, agent);
  if (!agent.support || !site) return { billing, version: null, warnings: [] };
  const { tryInSandbox } = await import("./trial.js");
  const trial = { ...site, stateFolder: host.stateFolder, models: host.models?.length ? host.models : [undefined] };
  return { billing, ...(await tryInSandbox(agent, agent.support, trial)) };
}
