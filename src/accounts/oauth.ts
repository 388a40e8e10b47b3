import { realpathSync } from "node:fs";
import { type Json, parseRecord, string } from "../agents/json.js";
import { messageOf } from "../core/errors.js";
import { remove, writeAtomically } from "../system/files.js";
import { type Login, refused, unreachable } from "./login.js";

const PATIENCE_MS = 30_000;

/** Trades a refresh token for new tokens. It first proves that they could be saved, since the old one is then void. */
export async function exchange(
  login: Login,
  url: string,
  grant: { client_id: string; refresh_token: string },
): Promise<Json> {
  if (!grant.refresh_token) throw refused(login);
  const probe = `${login.path}.jidoka-probe`;
  writeAtomically(probe, Buffer.alloc(64 << 10), { flush: true });
  remove(probe);
  let status: number, reply: Json | undefined;
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ grant_type: "refresh_token", ...grant }),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    [status, reply] = [response.status, parseRecord(await response.text())];
  } catch (error) {
    throw unreachable(login.title, `${url}: ${messageOf(error instanceof Error ? (error.cause ?? error) : error)}`);
  }
  if (status === 200 && reply && string(reply.access_token)) return reply;
  throw [400, 401, 403].includes(status) ? refused(login) : unreachable(login.title, `${url} answered ${status}.`);
}

/** Replaces a store's file in one step, and keeps a link to it a link. */
export const saveLogin = (path: string, content: Json): void =>
  writeAtomically(realpathSync(path), JSON.stringify(content, null, 2), { mode: 0o600, flush: true });
