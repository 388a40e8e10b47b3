import { join } from "node:path";
import { userHome } from "../config/folders.js";
import { pick, record, string } from "../core/json.js";
import { secretsIn } from "../core/secret-values.js";
import { type Access, type Account, choose, keyFrom, type Owner, readJson } from "./account.js";
import { claudeLogin } from "./claude-login.js";
import { at, headerSecrets, hostOf, route } from "./endpoint.js";
import { accessToken, type Login } from "./login.js";

const API = "https://api.anthropic.com";
const ENDPOINT_SETTING =
  /^(ANTHROPIC_(BASE_URL|CUSTOM_HEADERS|BETAS|\w*MODEL)|API_TIMEOUT_MS|CLAUDE_CODE_(SUBAGENT_MODEL|MAX_OUTPUT_TOKENS|DISABLE_EXPERIMENTAL_BETAS))$/;
const BEDROCK_SETTING =
  /^(CLAUDE_CODE_(USE_BEDROCK|SKIP_BEDROCK_AUTH)|ANTHROPIC_BEDROCK_BASE_URL|AWS_(REGION|BEARER_TOKEN_BEDROCK))$/;

const matching = (env: NodeJS.ProcessEnv, pattern: RegExp) =>
  pick(
    env,
    Object.keys(env).filter((name) => pattern.test(name)),
  );

/** The user's endpoint settings, and no credential but the one that the account adds. */
const endpointOf = (env: NodeJS.ProcessEnv): Access["env"] => ({
  ...matching(env, ENDPOINT_SETTING),
  ANTHROPIC_API_KEY: undefined,
  ANTHROPIC_AUTH_TOKEN: undefined,
  CLAUDE_CODE_OAUTH_TOKEN: undefined,
});

/** Claude Code takes them as `Name: value` lines. */
const customHeaders = (env: NodeJS.ProcessEnv) =>
  Object.fromEntries(
    [...(env.ANTHROPIC_CUSTOM_HEADERS ?? "").matchAll(/^\s*([\w-]+):(.*)/gm)].map(([, name, value]) => [
      name,
      value?.trim(),
    ]),
  );

function onKey(env: NodeJS.ProcessEnv, helper: string, consoleKey: () => string): Account | undefined {
  const variable = env.ANTHROPIC_AUTH_TOKEN ? "ANTHROPIC_AUTH_TOKEN" : "ANTHROPIC_API_KEY";
  const fixed = env[variable] || (helper ? "" : consoleKey());
  if (!fixed && !helper) return undefined;
  const header = env.ANTHROPIC_AUTH_TOKEN ? "authorization" : "x-api-key";
  const source = env[variable] ? `in ${variable}` : `of your ${helper ? "apiKeyHelper" : "Console login"}`;
  return {
    billing: `on the API key ${source}${at(env.ANTHROPIC_BASE_URL)}`,
    async access({ gatewayUrl, signal }) {
      const key = fixed || (await keyFrom(helper, "Claude Code's apiKeyHelper", env, signal));
      const via = route(env.ANTHROPIC_BASE_URL || API, key, header, gatewayUrl, customHeaders(env));
      const routed = {
        ANTHROPIC_BASE_URL: via.baseUrl,
        [variable]: via.key,
        ...(gatewayUrl && { ANTHROPIC_CUSTOM_HEADERS: undefined }),
      };
      return { ...via.reach, env: { ...endpointOf(env), ...routed } };
    },
  };
}

function onSubscription(env: NodeJS.ProcessEnv, login: Login): Account | undefined {
  const given = env.CLAUDE_CODE_OAUTH_TOKEN;
  if (!given && !login.read()) return undefined;
  return {
    billing: `on your subscription${at(env.ANTHROPIC_BASE_URL)}`,
    subscription: true,
    async access(need) {
      const { access, outdated } = given ? { access: given, outdated: () => false } : await accessToken(login, need);
      const hosts = [hostOf(env.ANTHROPIC_BASE_URL || API)];
      return {
        env: { ...endpointOf(env), CLAUDE_CODE_OAUTH_TOKEN: access },
        hosts,
        secrets: [access, ...headerSecrets(customHeaders(env))],
        outdated,
      };
    },
  };
}

function onBedrock(env: NodeJS.ProcessEnv): Account {
  const region = env.AWS_REGION || "us-east-1";
  const urls = env.ANTHROPIC_BEDROCK_BASE_URL
    ? [env.ANTHROPIC_BEDROCK_BASE_URL]
    : ["bedrock", "bedrock-runtime"].map((service) => `https://${service}.${region}.amazonaws.com`);
  const settings = { ...endpointOf(env), ...matching(env, BEDROCK_SETTING) };
  return {
    billing: "on Amazon Bedrock",
    access: () => ({ env: settings, hosts: urls.map(hostOf), secrets: secretsIn(settings) }),
  };
}

export async function openAccount(owner: Owner): Promise<Account> {
  const root = owner.env.CLAUDE_CONFIG_DIR;
  const folder = root || join(userHome(owner.env), ".claude");
  const settings = readJson(join(folder, "settings.json"));
  const saved = Object.fromEntries(Object.entries(record(settings.env)).map(([name, value]) => [name, String(value)]));
  const env: NodeJS.ProcessEnv = { ANTHROPIC_MODEL: string(settings.model) || undefined, ...owner.env, ...saved };
  if (/^(1|true)$/i.test(env.CLAUDE_CODE_USE_BEDROCK ?? "")) return onBedrock(env);

  const login = await claudeLogin(folder, owner.env);
  const subscription = onSubscription(env, login);
  const wantsKey = !subscription || owner.settings.account === "key";
  const helper = string(settings.apiKeyHelper);
  const key = onKey(env, helper, () =>
    wantsKey ? string(readJson(join(root || userHome(env), ".claude.json")).primaryApiKey) : "",
  );
  // An endpoint that was set up together with a key of its own is someone else's, and must not get the login.
  const foreign =
    env.ANTHROPIC_BASE_URL &&
    (env.ANTHROPIC_AUTH_TOKEN || saved.ANTHROPIC_API_KEY || helper) &&
    !owner.settings.account;
  const how = { title: login.title, subscription: login.next, key: "Set ANTHROPIC_API_KEY" };
  return choose(owner, { subscription: foreign ? undefined : subscription, key }, how);
}
