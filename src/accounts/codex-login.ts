import { join } from "node:path";
import { number, parseRecord, pick, record, string } from "../core/json.js";
import { readJson } from "./account.js";
import type { Login } from "./login.js";

const TOKEN_URL = "https://auth.openai.com/oauth/token";
const CLIENT_ID = "app_EMoamEEZ73f0CkXaXp7hrann";

function expiryOf(token: string): number | null {
  const seconds = number(parseRecord(Buffer.from(token.split(".")[1] ?? "", "base64url").toString())?.exp);
  return seconds === null ? null : seconds * 1000;
}

/** Codex takes no lock to renew its login: it reads the file again before it does. */
export function codexLogin(folder: string, env: NodeJS.ProcessEnv): Login {
  const path = join(folder, "auth.json");
  const login: Login = {
    title: "Codex",
    next: 'Run `codex login` (with cli_auth_credentials_store = "file", its default)',
    path,
    read() {
      const access = string(record(readJson(path).tokens).access_token);
      return access ? { access, expiresAt: expiryOf(access) } : undefined;
    },
    async renew() {
      const { exchange, saveLogin } = await import("./oauth.js");
      const old = record(readJson(path).tokens);
      const grant = { client_id: CLIENT_ID, refresh_token: string(old.refresh_token) };
      const reply = await exchange(login, env.CODEX_REFRESH_TOKEN_URL_OVERRIDE || TOKEN_URL, grant, env);
      const tokens = {
        ...old,
        ...pick(
          reply,
          ["id_token", "access_token", "refresh_token"].filter((name) => reply[name]),
        ),
      };
      saveLogin(path, { ...readJson(path), tokens, last_refresh: new Date().toISOString() });
    },
  };
  return login;
}
