import { existsSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { npmToolBin } from "./tools.js";

export const REAL_CLIS = ["claude", "codex", "pi", "opencode", "gemini"];
/** The made-up key that the scripted model should receive. */
export const API_KEY = "made-up-api-key-0123456789";

const FAR_OFF = Date.UTC(2100, 0);
const json = (value) => JSON.stringify(value, null, 2);
const part = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

/** An unsigned token of the shape that Codex reads. */
export const chatGptToken = (name, expires = FAR_OFF) =>
  [
    part({ alg: "none" }),
    part({
      sub: name,
      exp: Math.floor(expires / 1000),
      "https://api.openai.com/auth": { chatgpt_plan_type: "plus", chatgpt_account_id: "account" },
    }),
    "unsigned",
  ].join(".");

const WITH_KEY = {
  claude: (url) => ({ env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: API_KEY }, model: "sonnet" }),
  codex: (url) => ({
    env: { SCRIPTED_API_KEY: API_KEY },
    files: {
      ".codex/config.toml": `model_provider = "scripted"\n[model_providers.scripted]\nname = "scripted"\nbase_url = "${url}/v1"\nwire_api = "responses"\nenv_key = "SCRIPTED_API_KEY"\n`,
    },
    model: "gpt-6.2-sol",
  }),
  pi: (url) => ({
    env: { SCRIPTED_API_KEY: API_KEY },
    files: {
      ".pi/agent/models.json": json({
        providers: {
          scripted: {
            baseUrl: `${url}/v1`,
            api: "openai-completions",
            apiKey: "$SCRIPTED_API_KEY",
            models: [{ id: "model", contextWindow: 1_000_000 }],
          },
        },
      }),
    },
    model: "scripted/model",
  }),
  opencode: (url) => ({
    env: { SCRIPTED_API_KEY: API_KEY },
    files: {
      ".config/opencode/opencode.json": json({
        provider: {
          scripted: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${url}/v1`, apiKey: "{env:SCRIPTED_API_KEY}" },
            models: { model: {} },
          },
        },
      }),
    },
    model: "scripted/model",
  }),
  gemini: (url) => ({ env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: API_KEY }, model: "gemini-2.5-pro" }),
};

const WITH_SUBSCRIPTION = {
  claude: (url, { access = "sk-ant-oat-made-up-access", refresh, expires }) => ({
    files: {
      ".claude/settings.json": json({ env: { ANTHROPIC_BASE_URL: url } }),
      ".claude/.credentials.json": json({
        claudeAiOauth: {
          accessToken: access,
          refreshToken: refresh,
          expiresAt: expires,
          scopes: ["user:inference"],
          subscriptionType: "max",
        },
      }),
    },
    model: "sonnet",
  }),
  codex: (url, { expires, access = chatGptToken("access", expires), refresh }) => ({
    files: {
      ".codex/config.toml": `openai_base_url = "${url}/v1"\nchatgpt_base_url = "${url}/backend-api/"\nfeatures.enable_request_compression = false\n`,
      ".codex/auth.json": json({
        auth_mode: "chatgpt",
        tokens: { id_token: chatGptToken("id"), access_token: access, refresh_token: refresh, account_id: "account" },
      }),
    },
    model: "gpt-6.2-sol",
  }),
  pi: (url, { access = "sk-ant-oat-made-up-access", refresh, expires }) => ({
    files: {
      ".pi/agent/models.json": json({ providers: { anthropic: { baseUrl: url } } }),
      ".pi/agent/auth.json": json({ anthropic: { type: "oauth", access, refresh, expires } }),
    },
    model: "anthropic/claude-sonnet-4-5",
  }),
};

/**
 * A pinned CLI, pointed at a scripted model as a user's own endpoint settings would point it. Write `files` into a
 * scratch HOME, give jidoka `env` and that HOME, and put `provider` and `role` in the config.
 * With `subscription` (true, or `{ access, refresh, expires }`), claude, codex and pi have a login in place of a key.
 */
export function realCli(type, model, { subscription } = {}) {
  if (
    Object.values(networkInterfaces())
      .flat()
      .some((address) => !address.internal)
  ) {
    throw new Error("An agent CLI is run only where there is no network but loopback. Use scripts/offline.sh.");
  }
  const bin = join(npmToolBin(type), type);
  if (!existsSync(bin)) throw new Error(`${bin} is missing. Run: sh scripts/setup.sh test`);
  const login = { refresh: "made-up-refresh-token", expires: FAR_OFF, ...subscription };
  const setup = subscription ? WITH_SUBSCRIPTION[type](model.url, login) : WITH_KEY[type](model.url);
  return {
    files: setup.files ?? {},
    env: { PATH: `${npmToolBin("node24")}:/usr/bin:/bin`, ...setup.env },
    provider: { type, bin },
    role: { model: setup.model },
  };
}
