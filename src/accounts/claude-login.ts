import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { type Json, number, record, string } from "../core/json.js";
import { messageOf } from "../core/errors.js";
import { machineTime } from "../system/machine-time.js";
import { readJson } from "./account.js";
import { type Login, unreachable } from "./login.js";

const TOKEN_URL = "https://platform.claude.com/v1/oauth/token";
const CLIENT_ID = "9d1c250a-e61b-44d9-88ed-5944d1962f5e";
const TITLE = "Claude Code";

/** Runs an action under the two locks that Claude Code takes to renew its login. */
async function underClaudesLocks(folder: string, action: () => Promise<void>): Promise<void> {
  const { lock } = (await import("proper-lockfile")).default;
  const patience = { stale: 60_000, update: 2000, retries: { retries: 300, factor: 1, minTimeout: 250 } };
  const releases: (() => Promise<void>)[] = [];
  mkdirSync(folder, { recursive: true });
  try {
    for (const path of [join(folder, ".oauth_refresh.lock"), `${realpathSync(folder)}.lock`]) {
      const options = { ...patience, lockfilePath: path, realpath: false, onCompromised() {} };
      releases.push(await lock(path, options).catch((error) => Promise.reject(unreachable(TITLE, messageOf(error)))));
    }
    await action();
  } finally {
    await Promise.allSettled(releases.map((release) => release()));
  }
}

export async function claudeLogin(folder: string, env: NodeJS.ProcessEnv): Promise<Login> {
  const path = join(folder, ".credentials.json");
  const found = process.platform === "darwin" ? (await import("./keychain.js")).claudeKeychain(env) : undefined;
  const keychain = found?.read() ? found : undefined;
  const stored = (): Json => (keychain ? (keychain.read() ?? {}) : readJson(path));
  const login: Login = {
    title: TITLE,
    next: "Run `claude auth login`",
    path,
    read() {
      const { accessToken, expiresAt } = record(stored().claudeAiOauth);
      return string(accessToken) ? { access: string(accessToken), expiresAt: number(expiresAt) } : undefined;
    },
    renew: (stale) =>
      underClaudesLocks(folder, async () => {
        const old = record(stored().claudeAiOauth);
        if (old.accessToken !== stale) return;
        const { exchange, saveLogin } = await import("./oauth.js");
        // A locked Keychain must refuse now, while the old refresh token is still good.
        keychain?.write(stored());
        const grant = { client_id: string(old.clientId) || CLIENT_ID, refresh_token: string(old.refreshToken) };
        const reply = await exchange(login, env.JIDOKA_CLAUDE_TOKEN_URL || TOKEN_URL, grant, env);
        const claudeAiOauth = {
          ...old,
          accessToken: reply.access_token,
          refreshToken: reply.refresh_token ?? old.refreshToken,
          expiresAt: machineTime() + (number(reply.expires_in) ?? 3600) * 1000,
        };
        if (keychain) keychain.write({ ...stored(), claudeAiOauth });
        else saveLogin(path, { ...stored(), claudeAiOauth });
      }),
  };
  return login;
}
