import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { text } from "node:stream/consumers";
import { type Json, parseRecord, string } from "../core/json.js";
import { codeOf, messageOf } from "../core/errors.js";
import { realOf } from "../sandbox/links.js";
import { Dialler } from "../sandbox/network/dial.js";
import { Forwarder } from "../sandbox/network/forward.js";
import { trustedBy } from "../sandbox/network/trust.js";
import { remove, writeAtomically } from "../system/files.js";
import { type Login, refused, unreachable } from "./login.js";

const PATIENCE_MS = 30_000;

/** Goes the way that the sandbox's proxy goes, so that the user's own proxy and certificates apply. */
async function post(url: string, body: Json, env: NodeJS.ProcessEnv): Promise<{ status: number; reply?: Json }> {
  const sockets: Socket[] = [];
  const track = (socket: Socket) => (sockets.push(socket.on("error", () => socket.destroy())), socket);
  const forwarder = new Forwarder(new Dialler(env, () => trustedBy(env), track));
  const headers = { "content-type": "application/json", accept: "application/json", "user-agent": "jidoka" };
  const sent = forwarder.request(new URL(url), "configured", "POST", headers);
  const signal = AbortSignal.timeout(PATIENCE_MS);
  try {
    sent
      .on("error", () => {})
      .setTimeout(PATIENCE_MS, () => sent.destroy())
      .end(JSON.stringify(body));
    const [response] = (await once(sent, "response", { signal })) as [IncomingMessage];
    return { status: response.statusCode ?? 0, reply: parseRecord(await text(response)) };
  } finally {
    sent.destroy();
    for (const socket of sockets) socket.destroy();
  }
}

/** Trades a refresh token for new tokens. It first proves that they could be saved, since the old one is then void. */
export async function exchange(
  login: Login,
  url: string,
  grant: { client_id: string; refresh_token: string },
  env: NodeJS.ProcessEnv,
): Promise<Json> {
  if (!grant.refresh_token) throw refused(login);
  const probe = `${realOf(login.path)}.jidoka-probe`;
  writeAtomically(probe, Buffer.alloc(64 << 10), { flush: true });
  remove(probe);
  const { status, reply } = await post(url, { grant_type: "refresh_token", ...grant }, env).catch((error) => {
    throw unreachable(login.title, `${url}: ${messageOf(error) || codeOf(error)}`);
  });
  if (status === 200 && reply && string(reply.access_token)) return reply;
  throw [400, 401, 403].includes(status) ? refused(login) : unreachable(login.title, `${url} answered ${status}.`);
}

/** Replaces a store's file in one step, and keeps a link to it a link. */
export const saveLogin = (path: string, content: Json): void =>
  writeAtomically(realOf(path), JSON.stringify(content, null, 2), { mode: 0o600, flush: true });
