import { join, resolve } from "node:path";
import { CONFIG_FILES } from "../agents/opencode.js";
import { configFolder, userHome } from "../config/folders.js";
import { type Json, pick, record, string } from "../core/json.js";
import { readText } from "../system/files.js";
import { type Account, noAccount, type Owner, readJson } from "./account.js";
import { at, headerSecrets, hostOf, route } from "./endpoint.js";
import { byModel, headerFor, VENDORS } from "./vendors.js";

/** opencode's clients for these put `/v1` in the base URL. */
const BASE_URLS: Record<string, string> = { anthropic: "https://api.anthropic.com/v1" };

/** The user's global config, with `{env:NAME}` and `{file:PATH}` filled in where they concern a provider. */
function readConfig(env: NodeJS.ProcessEnv): Json {
  const folder = join(configFolder(env), "opencode");
  const paths = [
    ...CONFIG_FILES.map((name) => join(folder, name)),
    ...(env.OPENCODE_CONFIG ? [env.OPENCODE_CONFIG] : []),
  ];
  const config: Json = Object.assign({}, ...paths.map(readJson));
  const fill = (_: string, kind: string, name: string) =>
    (kind === "env" ? env[name] : readText(resolve(folder, name.replace(/^~/, userHome(env))))?.trim()) ?? "";
  return JSON.parse(JSON.stringify(pick(config, ["model", "provider"])), (_, value) =>
    typeof value === "string" ? value.replace(/\{(env|file):([^}]+)\}/g, fill) : value,
  );
}

function accountOf(id: string, config: Json, stored: Json, env: NodeJS.ProcessEnv): Account | undefined {
  const [own, vendor] = [record(record(config.provider)[id]), VENDORS[id]];
  const options = record(own.options);
  const key = string(options.apiKey) || string(stored.key) || env[vendor?.variable ?? ""];
  if (!key && (!options.baseURL || options.apiKey === "")) return undefined;
  const baseUrl = string(options.baseURL) || BASE_URLS[id] || vendor?.baseUrl;
  const header = own.npm ? headerFor(string(own.npm)) : vendor ? vendor.header : "authorization";
  const settingsWith = (more: Json) => ({
    ...pick(config, ["model"]),
    enabled_providers: [id],
    provider: { [id]: { ...own, options: { ...options, ...more } } },
  });
  return {
    billing: `on your ${key ? `API key for ${id}` : "own endpoint"}${at(string(options.baseURL))}`,
    access({ gatewayUrl }) {
      const hidden = vendor ? { [vendor.variable]: undefined } : {};
      if (key && baseUrl && header) {
        const via = route(baseUrl, key, header, gatewayUrl, record(options.headers));
        return {
          ...via.reach,
          env: hidden,
          settings: settingsWith({ baseURL: via.baseUrl, apiKey: via.key, headers: via.headers }),
        };
      }
      const hosts = [...(baseUrl ? [hostOf(baseUrl)] : []), ...(vendor?.moreHosts ?? [])];
      const secrets = [key ?? "", ...headerSecrets(record(options.headers))];
      return { env: hidden, hosts, secrets, settings: settingsWith({ apiKey: key }) };
    },
  };
}

export function openAccount(owner: Owner): Account {
  const { env } = owner;
  const config = readConfig(env);
  const auth = readJson(join(env.XDG_DATA_HOME || join(userHome(env), ".local/share"), "opencode/auth.json"));
  return byModel(owner, (model = string(config.model)) => {
    const named = model.split("/")[0];
    const ids = named ? [named] : Object.keys({ ...record(config.provider), ...auth, ...VENDORS });
    const account = ids.map((id) => accountOf(id, config, record(auth[id]), env)).find(Boolean);
    if (account) return account;
    throw noAccount(
      `opencode has no API key${named ? ` for "${named}"` : ""}. Jidoka cannot use its subscription logins.`,
      "Run `opencode auth login` and enter a key, and name the role's model as PROVIDER/MODEL.",
    );
  });
}
