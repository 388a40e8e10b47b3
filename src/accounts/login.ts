import { JidokaError } from "../core/errors.js";
import { machineTime } from "../system/machine-time.js";
import { type Access, type Need, noAccount } from "./account.js";

const MINUTE = 60_000;

export interface Token {
  access: string;
  /** Epoch ms, by the machine's clock, as the CLI reads and writes it; null if it is not known to expire. */
  expiresAt: number | null;
}

/** A subscription in the user's own store. Its refresh token works once, so it never leaves that store. */
export interface Login {
  title: string;
  /** How to log in again. */
  next: string;
  /** The store's file, beside which the lock is kept. */
  path: string;
  read(): Token | undefined;
  /** Spends the refresh token and saves its successor, unless `stale` is no longer the stored access token. */
  renew(stale: string): Promise<void>;
}

export const unreachable = (title: string, why: string) =>
  new JidokaError("provider_unreachable", { message: `The login of ${title} could not be renewed: ${why}` });

export const refused = ({ title, next }: Pick<Login, "title" | "next">) =>
  noAccount(`The login of ${title} has expired, and its service refused to renew it.`, `${next}.`);

const lasts = ({ expiresAt }: Token, ms: number) => expiresAt === null || expiresAt - machineTime() > ms;

function current(login: Login): Token {
  const token = login.read();
  if (!token) throw noAccount(`${login.title} is no longer logged in.`, `${login.next}.`);
  return token;
}

async function renewOnce(login: Login, stale: Token, signal: AbortSignal): Promise<void> {
  const { lock } = await import("../system/lock.js");
  const held = await lock(`${login.path}.jidoka-lock`, signal);
  try {
    // The signal is not heard from here on: a renewal that is dropped halfway would log the user out.
    if (current(login).access === stale.access) await login.renew(stale.access);
  } catch (error) {
    if (!lasts(stale, 5 * MINUTE)) throw error;
  } finally {
    held[Symbol.dispose]();
  }
}

/** An access token with time left for a call, renewed once however many runs and processes ask. */
export async function accessToken(login: Login, need: Need): Promise<Token & Required<Pick<Access, "outdated">>> {
  let token = current(login);
  if (!lasts(token, Math.max(10 * MINUTE, Math.min(need.forMs, 30 * MINUTE)))) {
    await renewOnce(login, token, need.signal);
    token = current(login);
    if (!lasts(token, 0)) throw refused(login);
  }
  return { ...token, outdated: () => !lasts(token, 5 * MINUTE) || (login.read() ?? token).access !== token.access };
}
