import { dirname, join } from "node:path";
import { configFolder } from "../../config/folders.js";
import { type Json, record } from "../../core/json.js";
import { findProgram } from "../../system/files.js";
import { realOf } from "../links.js";
import { basic } from "../network/hosts.js";
import { type Ecosystem, type Registry, registryAt, withoutCredentials, withPublic } from "./registry.js";
import { expanded, readSettings, textOf, type User } from "./settings-files.js";

const PUBLIC = ["https://registry.npmjs.org/", "https://registry.yarnpkg.com/", "https://repo.yarnpkg.com/"];
const RELEVANT = /registry|^\s*\/\/|cafile/im;
const REGISTRY_KEY = /^(@[^:]+:)?registry$/;
const CREDENTIAL_KEY = /^(\/\/.*):(_authToken|_auth|_password)$/;

/** Yarn 2's settings, under the names that npm gives them. */
function fromYarn(yarn: Json): Json {
  const settings: Json = {};
  const add = (key: string | undefined, server: unknown, { npmAuthToken }: Json) => {
    if (key && server) settings[key] = server;
    const address = textOf(server) ?? textOf(yarn.npmRegistryServer) ?? "//registry.yarnpkg.com/";
    if (npmAuthToken) settings[`${address.replace(/^https?:/, "")}:_authToken`] = npmAuthToken;
  };
  add("registry", yarn.npmRegistryServer, yarn);
  for (const [scope, own] of Object.entries(record(yarn.npmScopes)))
    add(`@${scope}:registry`, record(own).npmRegistryServer, record(own));
  for (const [server, own] of Object.entries(record(yarn.npmRegistries))) add(undefined, server, record(own));
  return settings;
}

async function settingsOf(user: User): Promise<Record<string, string>> {
  const { env, home } = user;
  const variables: Json = {};
  for (const [name, value] of Object.entries(env)) {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    if (key) variables[key.startsWith("//") ? key : key.toLowerCase()] = value;
  }
  const node = findProgram("node", env);
  const npmrc = (path?: string) => readSettings(path, "ini", RELEVANT);
  const layers = await Promise.all([
    npmrc(textOf(variables.globalconfig) ?? (node && join(dirname(realOf(node)), "../etc/npmrc"))),
    readSettings(join(home, ".yarnrc"), "ini", RELEVANT, (text) => text.replace(/^(\S+) +/gm, "$1=")),
    readSettings(join(home, ".yarnrc.yml"), "yaml", /npm/).then(fromYarn),
    npmrc(join(configFolder(user.env), "pnpm/rc")),
    npmrc(textOf(variables.userconfig) ?? join(home, ".npmrc")),
  ]);
  const entries = [...layers, variables].flatMap((layer) => Object.entries(layer));
  return Object.fromEntries(
    entries.flatMap(([key, value]) => (textOf(value) ? [[expanded(key, env), expanded(String(value), env)]] : [])),
  );
}

function credentialed(settings: Record<string, string>, addresses: string[]): Registry[] {
  return Object.entries(settings).flatMap(([key, secret]) => {
    const [, place, kind] = CREDENTIAL_KEY.exec(key) ?? [];
    if (!place || !secret) return [];
    const plain = addresses.some((address) => URL.parse(address)?.origin === URL.parse(`http:${place}`)?.origin);
    const authorization =
      kind === "_password"
        ? basic(settings[`${place}:username`] ?? "", Buffer.from(secret, "base64").toString())
        : `${kind === "_auth" ? "Basic" : "Bearer"} ${secret}`;
    return registryAt(`${plain ? "http" : "https"}:${place}`, authorization);
  });
}

/** npm, pnpm and Yarn. */
export async function npm(user: User): Promise<Ecosystem> {
  const settings = await settingsOf(user);
  const named = Object.entries(settings).filter(([key, value]) => REGISTRY_KEY.test(key) && value);
  const addresses = named.map(([, address]) => address);
  const configured = [...credentialed(settings, addresses), ...addresses.flatMap((address) => registryAt(address))];
  const shown = named.filter(([key, address]) => key !== "registry" || URL.parse(address)?.href !== PUBLIC[0]);
  const main = shown.find(([key]) => key === "registry")?.[1];
  const scopes = shown.flatMap(([key, npmRegistryServer]) =>
    key === "registry" ? [] : [[key.slice(1, key.indexOf(":")), { npmRegistryServer }]],
  );
  const plainHosts = configured.flatMap(({ url }) => (url.protocol === "http:" ? url.hostname : []));
  const yarn = {
    npmRegistryServer: main,
    npmScopes: Object.fromEntries(scopes) as Json,
    unsafeHttpWhitelist: plainHosts,
  };
  return {
    registries: withPublic(configured, settings.registry, PUBLIC),
    authorities: settings.cafile ? [settings.cafile] : [],
    // An audit is an upload, which the proxy would refuse and report.
    env: {
      npm_config_audit: "false",
      npm_config_update_notifier: "false",
      ...(main && { COREPACK_NPM_REGISTRY: withoutCredentials(main).replace(/\/$/, "") }),
    },
    files:
      shown.length === 0
        ? {}
        : {
            ".npmrc": withoutCredentials(shown.map(([key, address]) => `${key}=${address}\n`).join("")),
            ".yarnrc.yml": withoutCredentials(JSON.stringify(yarn, null, 1)),
          },
  };
}
