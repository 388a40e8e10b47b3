import { join } from "node:path";
import { pick, record, string } from "../agents/json.js";
import { type Account, choose, homeOf, type Owner, readJson } from "./account.js";
import { at, hostOf, route } from "./endpoint.js";

const API = "https://api.anthropic.com";
const ENDPOINT_SETTING =
  /^(ANTHROPIC_(BASE_URL|CUSTOM_HEADERS|BETAS|\w*MODEL)|API_TIMEOUT_MS|CLAUDE_CODE_(SUBAGENT_MODEL|MAX_OUTPUT_TOKENS|DISABLE_EXPERIMENTAL_BETAS))$/;
const NO_CREDENTIALS = {
  ANTHROPIC_API_KEY: undefined,
  ANTHROPIC_AUTH_TOKEN: undefined,
  CLAUDE_CODE_OAUTH_TOKEN: undefined,
};

export function openAccount(owner: Owner): Account {
  const folder = owner.env.CLAUDE_CONFIG_DIR || join(homeOf(owner.env), ".claude");
  const settings = readJson(join(folder, "settings.json"));
  const saved = Object.fromEntries(Object.entries(record(settings.env)).map(([name, value]) => [name, String(value)]));
  const env = { ANTHROPIC_MODEL: string(settings.model) || undefined, ...owner.env, ...saved } as NodeJS.ProcessEnv;
  const endpoint = {
    ...pick(
      env,
      Object.keys(env).filter((name) => ENDPOINT_SETTING.test(name)),
    ),
    ...NO_CREDENTIALS,
  };
  const baseUrl = env.ANTHROPIC_BASE_URL || API;
  const where = at(env.ANTHROPIC_BASE_URL);
  const variable = env.ANTHROPIC_AUTH_TOKEN ? "ANTHROPIC_AUTH_TOKEN" : "ANTHROPIC_API_KEY";
  const secret = env[variable];
  const key: Account | undefined = secret
    ? {
        billing: `on the API key in ${variable}${where}`,
        access({ gatewayUrl }) {
          const via = route(
            baseUrl,
            secret,
            variable === "ANTHROPIC_API_KEY" ? "x-api-key" : "authorization",
            gatewayUrl,
          );
          return { ...via.reach, env: { ...endpoint, ANTHROPIC_BASE_URL: via.baseUrl, [variable]: via.key } };
        },
      }
    : undefined;
  const token =
    env.CLAUDE_CODE_OAUTH_TOKEN ||
    string(record(readJson(join(folder, ".credentials.json")).claudeAiOauth).accessToken);
  const subscription: Account | undefined = token
    ? {
        billing: `on your subscription${where}`,
        access: () => ({
          env: { ...endpoint, CLAUDE_CODE_OAUTH_TOKEN: token },
          hosts: [hostOf(baseUrl)],
          secrets: [token],
          outdated: () => false,
        }),
      }
    : undefined;
  return choose(
    owner,
    { subscription, key },
    { title: "Claude Code", subscription: "Run `claude auth login`", key: "Set ANTHROPIC_API_KEY" },
  );
}
