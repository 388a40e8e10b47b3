import { join } from "node:path";
import { parse, TomlError } from "smol-toml";
import { userHome } from "../config/folders.js";
import { type Json, pick, record, string } from "../core/json.js";
import { readText } from "../system/files.js";
import { type Access, type Account, badSettings, choose, noAccount, type Owner, readJson } from "./account.js";
import { codexLogin } from "./codex-login.js";
import { at, headerSecrets, hostOf, route } from "./endpoint.js";
import { accessToken, type Login } from "./login.js";

const API = "https://api.openai.com/v1";
const CHATGPT = "https://chatgpt.com";
const KEY_VARIABLE = "JIDOKA_MODEL_KEY";
const MODEL_SETTINGS = [
  ...["model", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity", "model_context_window"],
  ...["model_auto_compact_token_limit", "service_tier", "openai_base_url", "chatgpt_base_url"],
];
const LOCAL_PROVIDERS: Record<string, Json> = {
  ollama: { name: "Ollama", base_url: "http://localhost:11434/v1" },
  lmstudio: { name: "LM Studio", base_url: "http://localhost:1234/v1" },
};
const NO_KEYS = { CODEX_API_KEY: undefined, OPENAI_API_KEY: undefined };

function readConfig(path: string): Json {
  try {
    const config = parse(readText(path) ?? "");
    return { ...config, ...record(record(config.profiles)[string(config.profile)]) };
  } catch (error) {
    throw error instanceof TomlError ? badSettings(path, `is not valid TOML at line ${error.line}`) : error;
  }
}

/** The part of the user's config.toml that chooses the model and its endpoint. */
function settingsOf(config: Json, provider: Json | undefined): Json {
  const retries = { request_max_retries: 1, stream_max_retries: 2 };
  return {
    ...pick(config, MODEL_SETTINGS),
    features: pick(record(config.features), ["enable_request_compression"]),
    shell_environment_policy: { exclude: [KEY_VARIABLE] },
    ...(provider && { model_provider: "jidoka", model_providers: { jidoka: { ...provider, ...retries } } }),
  };
}

function onKey(config: Json, provider: Json, key: string, source: string): Account {
  const baseUrl = string(provider.base_url) || API;
  return {
    billing: `on the API key in ${source}${at(baseUrl === API ? undefined : baseUrl)}`,
    access({ gatewayUrl }) {
      const via = route(baseUrl, key, "authorization", gatewayUrl, record(provider.http_headers));
      const routed = { ...provider, base_url: via.baseUrl, env_key: KEY_VARIABLE, http_headers: via.headers };
      const settings = settingsOf(config, { ...routed, requires_openai_auth: false, supports_websockets: false });
      return {
        ...via.reach,
        settings,
        env: { ...NO_KEYS, ...(provider.env_key ? { [source]: undefined } : {}), [KEY_VARIABLE]: via.key },
      };
    },
  };
}

function direct(config: Json, provider: Json | undefined, baseUrl: string): Access {
  const secrets = headerSecrets(record(provider?.http_headers));
  return { env: NO_KEYS, hosts: [hostOf(baseUrl)], secrets, settings: settingsOf(config, provider) };
}

function onSubscription(config: Json, provider: Json | undefined, login: Login): Account {
  const baseUrl = string(provider?.base_url ?? config.openai_base_url);
  return {
    billing: `on your ChatGPT subscription${at(baseUrl)}`,
    subscription: true,
    async access(need) {
      const { access, outdated } = await accessToken(login, need);
      const { id_token, account_id } = record(readJson(login.path).tokens);
      // In this mode Codex leaves renewal to whoever gave it the token.
      const auth = {
        auth_mode: "chatgptAuthTokens",
        tokens: { id_token, account_id, access_token: access, refresh_token: "" },
        last_refresh: new Date().toISOString(),
      };
      const reach = direct(config, provider, baseUrl || CHATGPT);
      return {
        ...reach,
        hosts: [...reach.hosts, hostOf(string(config.chatgpt_base_url) || CHATGPT)],
        secrets: [...reach.secrets, access, string(id_token)],
        files: { ".codex/auth.json": JSON.stringify(auth) },
        outdated,
      };
    },
  };
}

/** The user's own model provider, with the headers that it takes from the environment filled in. */
function providerOf(config: Json, env: NodeJS.ProcessEnv, path: string): Json | undefined {
  const id = string(config.model_provider) || "openai";
  if (id === "openai") return undefined;
  const found = record(config.model_providers)[id] ?? LOCAL_PROVIDERS[id];
  if (!found) throw badSettings(path, `names the model provider "${id}" and does not define it`);
  const { env_http_headers, ...provider } = record(found);
  const fromEnv = Object.entries(record(env_http_headers)).map(([header, variable]) => [header, env[string(variable)]]);
  const headers = Object.fromEntries(fromEnv.filter(([, value]) => value));
  return { name: id, ...provider, http_headers: { ...record(provider.http_headers), ...headers } };
}

export function openAccount(owner: Owner): Account {
  const { env } = owner;
  const folder = env.CODEX_HOME || join(userHome(env), ".codex");
  const path = join(folder, "config.toml");
  const config = { ...(env.OPENAI_BASE_URL && { openai_base_url: env.OPENAI_BASE_URL }), ...readConfig(path) };
  const provider = providerOf(config, env, path);
  const { experimental_bearer_token: token, ...rest } = provider ?? {};
  const variable = string(rest.env_key);
  if (variable) {
    if (!env[variable])
      throw noAccount(`Codex's model provider needs ${variable}, which is not set.`, `Set ${variable}.`);
    return onKey(config, rest, env[variable], variable);
  }
  if (token) return onKey(config, rest, string(token), path);
  if (provider && !provider.requires_openai_auth) {
    const baseUrl = string(provider.base_url) || API;
    return { billing: `on your own endpoint${at(baseUrl)}`, access: () => direct(config, provider, baseUrl) };
  }

  const login = codexLogin(folder, env);
  const keys = { ...pick(env, Object.keys(NO_KEYS)), [login.path]: string(readJson(login.path).OPENAI_API_KEY) };
  const [source, secret] = Object.entries(keys).find(([, value]) => value) ?? [];
  const openAi = provider ?? { name: "OpenAI", base_url: config.openai_base_url };
  const found = {
    subscription: login.read() && onSubscription(config, provider, login),
    key: source && secret ? onKey(config, openAi, secret, source) : undefined,
  };
  return choose(owner, found, { title: login.title, subscription: login.next, key: "Set OPENAI_API_KEY" });
}
