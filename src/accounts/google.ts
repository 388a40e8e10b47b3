import { join } from "node:path";
import { parseEnv } from "node:util";
import { userHome } from "../config/folders.js";
import { pick, record } from "../core/json.js";
import { SUPPORT } from "../agents/support.js";
import { readText } from "../system/files.js";
import { type Account, noAccount, type Owner, readJson } from "./account.js";
import { at, route } from "./endpoint.js";

const API = "https://generativelanguage.googleapis.com";

/** Gemini CLI and Antigravity, on an API key. Their logins are in a keyring that no sandbox reaches. */
export function openAccount(owner: Owner): Account {
  const folder = join(owner.env.GEMINI_CLI_HOME || userHome(owner.env), ".gemini");
  const env = { ...parseEnv(readText(join(folder, ".env")) ?? ""), ...owner.env };
  const key = env.GEMINI_API_KEY;
  if (!key) {
    const { title } = SUPPORT[owner.settings.type === "gemini" ? "gemini" : "antigravity"];
    throw noAccount(`${title} has no API key. Jidoka cannot use its Google login.`, "Set GEMINI_API_KEY.");
  }
  const settings = { model: pick(record(readJson(join(folder, "settings.json")).model), ["name"]) };
  return {
    billing: `on the API key in GEMINI_API_KEY${at(env.GOOGLE_GEMINI_BASE_URL)}`,
    access({ gatewayUrl }) {
      const via = route(env.GOOGLE_GEMINI_BASE_URL || API, key, "x-goog-api-key", gatewayUrl);
      const variables = {
        ...pick(env, ["GEMINI_MODEL"]),
        GOOGLE_GEMINI_BASE_URL: via.baseUrl,
        GEMINI_API_KEY: via.key,
      };
      return { ...via.reach, env: variables, settings };
    },
  };
}
