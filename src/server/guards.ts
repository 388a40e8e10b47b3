import type { Context, MiddlewareHandler } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { secureHeaders } from "hono/secure-headers";
import { JidokaError } from "../core/errors.js";
import { digest } from "../core/hash.js";
import type { Factory } from "../factory/factory.js";
import { holderOf, issue, LIFETIMES, type Person, withdraw } from "../factory/people/credentials.js";
import type { Access } from "./contract/route.js";

const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];

export interface Site {
  factory: Factory;
  /** Where people reach the server. */
  url: URL;
  /** Its pages say that the agents are scripts. */
  demo?: boolean;
  /** Fires when the server is closing. */
  signal: AbortSignal;
  say(text: string): void;
}

const SELF = ["'self'"];
const NONE = ["'none'"];

export const strictHeaders = secureHeaders({
  strictTransportSecurity: false,
  // With "no-referrer" a browser may send its own page's Origin as "null".
  referrerPolicy: "same-origin",
  contentSecurityPolicy: {
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    fontSrc: SELF,
    connectSrc: SELF,
    formAction: SELF,
    defaultSrc: NONE,
    baseUri: NONE,
    frameAncestors: NONE,
  },
});

/** Refuses a name that was rebound to this address, and a call from another site's page. */
export const ownPagesOnly =
  ({ url }: Site): MiddlewareHandler =>
  ({ req }, next) => {
    const asked = new URL(req.url);
    if (![...LOOPBACK, url.hostname].includes(asked.hostname)) {
      const message = `This server does not answer to the name ${asked.hostname}.`;
      throw new JidokaError("foreign_host", { message, next: "If that is its address, start it with --url." });
    }
    const origin = req.header("origin");
    if (origin !== undefined && origin !== asked.origin && origin !== url.origin)
      throw new JidokaError("foreign_origin", { message: "Only jidoka's own pages may call it from a browser." });
    return next();
  };

/** Cookies ignore ports, so two homes on one machine need two names. */
const cookieOf = ({ factory }: Site) => `jidoka-${digest(factory.stateFolder, 8)}`;

export async function startSession(site: Site, context: Context, person: Person): Promise<Person> {
  setCookie(context, cookieOf(site), await issue(site.factory.ledger, "session", { ...person, role: "owner" }), {
    httpOnly: true,
    sameSite: "Lax",
    path: "/",
    maxAge: LIFETIMES.session / 1000,
    secure: site.url.protocol === "https:",
  });
  return person;
}

export async function endSession(site: Site, context: Context): Promise<void> {
  await withdraw(site.factory.ledger, deleteCookie(context, cookieOf(site), { path: "/" }) ?? "");
}

export function callerOf(site: Site, context: Context): Promise<Person | undefined> {
  const token = /^bearer +(\S+)$/i.exec(context.req.header("authorization") ?? "")?.[1];
  const { ledger } = site.factory;
  return token
    ? holderOf(ledger, "token", token)
    : holderOf(ledger, "session", getCookie(context, cookieOf(site)) ?? "");
}

export async function admit(site: Site, context: Context, access: Access): Promise<Person> {
  if (access === "public") return { name: "", role: "viewer" };
  const caller = await callerOf(site, context);
  if (!caller) {
    const next = "Sign in, or send an API token as: Authorization: Bearer TOKEN";
    throw new JidokaError("not_signed_in", { message: "You are not signed in.", next });
  }
  if (access === "owner" && caller.role !== "owner")
    throw new JidokaError("viewer", { message: "A viewer can look, and only an owner can do this." });
  return caller;
}
