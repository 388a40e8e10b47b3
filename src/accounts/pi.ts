import { join } from "node:path";
import { userHome } from "../config/folders.js";
import { type Json, pick, record, records, string } from "../core/json.js";
import { type Access, type Account, choose, keyFrom, type Owner, readJson } from "./account.js";
import { at, headerSecrets, hostOf, route } from "./endpoint.js";
import { accessToken, type Login } from "./login.js";
import { piLogin } from "./pi-login.js";
import { byModel, headerFor, VENDORS } from "./vendors.js";

const MODEL_SETTINGS = ["defaultModel", "defaultThinkingLevel"];

const expand = (value: string, env: NodeJS.ProcessEnv): string =>
  value.replace(/\$(?:([$!])|\{(\w+)\}|(\w+))/g, (_, sign, braced, bare) => sign ?? env[braced ?? bare] ?? "");

/** A value in pi's files may be `$NAME`, `${NAME}` or `!command`. The sandbox could resolve none of them. */
const resolve = async (value: string, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<string> =>
  value.startsWith("!") ? keyFrom(value.slice(1), "pi's models.json or auth.json", env, signal) : expand(value, env);

const literal = (value: unknown) => string(value).replaceAll("$", "$$$$").replace(/^!/, "$$!");

const mapValues = (from: Json, change: (value: string) => string) =>
  Object.fromEntries(Object.entries(from).map(([name, value]) => [name, change(string(value))]));

/** One of pi's model providers, with what the user's models.json says of it. */
interface Source {
  id: string;
  own: Json;
  settings: Json;
  env: NodeJS.ProcessEnv;
}

function reachOf({ id, own, settings }: Source, provider: Json, auth: Json): Access {
  const urls = [own.baseUrl ?? VENDORS[id]?.baseUrl, ...records(own.models).map((model) => model.baseUrl)];
  const entry = { ...own, apiKey: undefined, ...provider, headers: mapValues(record(provider.headers), literal) };
  const needed = Object.keys(own).length > 0 || provider.baseUrl;
  return {
    env: Object.fromEntries(Object.values(VENDORS).map(({ variable }) => [variable, undefined])),
    hosts: [...urls.map(string).filter(Boolean).map(hostOf), ...(VENDORS[id]?.moreHosts ?? [])],
    secrets: headerSecrets(record(provider.headers)),
    settings: { ...(settings.defaultProvider === id && pick(settings, MODEL_SETTINGS)), defaultProvider: id },
    files: {
      ".pi/agent/models.json": JSON.stringify({ providers: needed ? { [id]: entry } : {} }),
      ".pi/agent/auth.json": JSON.stringify({ [id]: auth }),
    },
  };
}

async function headersOf({ own, env }: Source, signal: AbortSignal): Promise<Json> {
  const headers: Json = {};
  for (const [name, value] of Object.entries(record(own.headers)))
    headers[name] = await resolve(string(value), env, signal);
  return headers;
}

function onKey(source: Source, stored: Json): Account | undefined {
  const { id, own, env } = source;
  const vendor = VENDORS[id];
  const written = string(stored.key) || string(own.apiKey);
  const fromEnv = env[vendor?.variable ?? ""] ?? "";
  if (!expand(written, env) && !fromEnv) return undefined;
  const baseUrl = string(own.baseUrl) || vendor?.baseUrl;
  const oneEndpoint = !records(own.models).some((model) => model.baseUrl ?? model.api);
  const header = own.authHeader ? "authorization" : own.api ? headerFor(string(own.api)) : vendor?.header;
  return {
    billing: `on your API key for ${id}${at(string(own.baseUrl))}`,
    async access({ gatewayUrl, signal }) {
      const [key, headers] = [(await resolve(written, env, signal)) || fromEnv, await headersOf(source, signal)];
      const via = baseUrl && header && oneEndpoint && route(baseUrl, key, header, gatewayUrl, headers);
      const auth = { ...stored, type: "api_key", key: literal(via ? via.key : key) };
      if (via) return { ...reachOf(source, { baseUrl: via.baseUrl, headers: via.headers }, auth), ...via.reach };
      const reach = reachOf(source, { headers }, auth);
      return { ...reach, secrets: [...reach.secrets, key] };
    },
  };
}

function onSubscription(source: Source, login: Login): Account {
  return {
    billing: `on your ${source.id} subscription${at(string(source.own.baseUrl))}`,
    subscription: true,
    async access(need) {
      const { access, outdated } = await accessToken(login, need);
      // With a distant expiry, pi in the sandbox never tries to renew it.
      const auth = { ...record(readJson(login.path)[source.id]), access, refresh: "", expires: Date.UTC(2200, 0) };
      const reach = reachOf(source, { headers: await headersOf(source, need.signal) }, auth);
      return { ...reach, secrets: [...reach.secrets, access], outdated };
    },
  };
}

export function openAccount(owner: Owner, program: string): Account {
  const { env } = owner;
  const folder = env.PI_CODING_AGENT_DIR || join(userHome(env), ".pi/agent");
  const authPath = join(folder, "auth.json");
  const [settings, auth] = [readJson(join(folder, "settings.json")), readJson(authPath)];
  const custom = record(readJson(join(folder, "models.json")).providers);
  const ids = [
    ...new Set([string(settings.defaultProvider), ...Object.keys({ ...auth, ...custom, ...VENDORS })]),
  ].filter(Boolean);

  function accountsOf(id: string) {
    const source = { id, own: record(custom[id]), settings, env };
    const login = piLogin(authPath, id, program, env);
    const subscribed = record(auth[id]).type === "oauth";
    return {
      subscription: subscribed ? onSubscription(source, login) : undefined,
      key: onKey(source, subscribed ? {} : record(auth[id])),
    };
  }

  return byModel(owner, (model) => {
    const usable = (id: string) =>
      Object.entries(accountsOf(id)).some(([kind, it]) => it && kind === (owner.settings.account ?? kind));
    const id =
      ids.find((each) => model?.startsWith(`${each}/`)) ??
      ids.find((each) => records(record(custom[each]).models).some((it) => it.id === model)) ??
      ids.find(usable);
    const key = VENDORS[id ?? "anthropic"]?.variable || `the apiKey of "${id}" in ${join(folder, "models.json")}`;
    const how = { title: id ? `pi (${id})` : "pi", subscription: "Run `pi auth login`", key: `Set ${key}` };
    return choose(owner, id ? accountsOf(id) : { subscription: undefined, key: undefined }, how);
  });
}
