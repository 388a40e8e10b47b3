import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { JidokaError } from "../core/errors.js";
import type { Address } from "./address.js";

export type Credentials = { token: string } | { appId: string; privateKey: string };

/** As with `gh`, a token for GitHub itself is never sent to another host. */
const HOSTED_TOKENS = ["GH_TOKEN", "GITHUB_TOKEN"];
const SERVER_TOKENS = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

export const FORGE_SECRETS = [...HOSTED_TOKENS, ...SERVER_TOKENS, "JIDOKA_GITHUB_APP_KEY", "JIDOKA_WEBHOOK_SECRET"];

/** A GitHub App, or else a token, or else `gh`'s login. */
export async function credentialsFor({ host, hosted }: Address, env: NodeJS.ProcessEnv): Promise<Credentials> {
  const { JIDOKA_GITHUB_APP_ID: appId, JIDOKA_GITHUB_APP_KEY: privateKey } = env;
  if (appId && privateKey) return { appId, privateKey };
  if (appId || privateKey) {
    const message = "A GitHub App needs both JIDOKA_GITHUB_APP_ID and JIDOKA_GITHUB_APP_KEY.";
    throw new JidokaError("no_forge_login", { message, next: "Set the other, or unset this one." });
  }
  const names = hosted ? HOSTED_TOKENS : SERVER_TOKENS;
  const fromGh = () =>
    promisify(execFile)("gh", ["auth", "token", "--hostname", host], { env, timeout: 30_000 }).then(
      ({ stdout }) => stdout,
      () => "",
    );
  const token = (names.map((name) => env[name]).find(Boolean) ?? (await fromGh())).trim();
  if (/^[\w.-]+$/.test(token)) return { token };
  const next = `Set ${names[0]}, or run: gh auth login --hostname ${host}`;
  throw new JidokaError("no_forge_login", { message: `There is no usable login for ${host}.`, next });
}
