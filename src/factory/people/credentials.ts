import { randomBytes } from "node:crypto";
import { JidokaError } from "../../core/errors.js";
import { sha256 } from "../../core/hash.js";
import { newId } from "../../ledger/runs.js";
import type { Ledger, Tables } from "../../ledger/tables.js";

export type Person = Pick<Tables["people"], "name" | "role">;
type Kind = Tables["credentials"]["kind"];

const DAY = 86_400_000;
export const LIFETIMES = { session: 30 * DAY, link: DAY, invitation: 7 * DAY, token: null };

/** Makes a secret that stands for a person. The ledger keeps only its hash. */
export async function issue(ledger: Ledger, kind: Kind, { name, role }: Person, label = ""): Promise<string> {
  const secret = `${kind === "token" ? "jdk_" : ""}${randomBytes(32).toString("base64url")}`;
  const [now, lifetime] = [Date.now(), LIFETIMES[kind]];
  await ledger.deleteFrom("credentials").where("expires_at", "<", now).execute();
  const row = { id: newId(), hash: sha256(secret), kind, person: name, role, label, created_at: now };
  await ledger
    .insertInto("credentials")
    .values({ ...row, expires_at: lifetime && now + lifetime })
    .execute();
  return secret;
}

/** Whom a secret stands for. It never has more rights than its person has now. */
export async function holderOf(ledger: Ledger, kind: Kind, secret: string): Promise<Person | undefined> {
  const found = await ledger
    .selectFrom("credentials")
    .innerJoin("people", "people.name", "credentials.person")
    .select(["name", "people.role", "credentials.role as granted", "expires_at"])
    .where("hash", "=", sha256(secret))
    .where("kind", "=", kind)
    .executeTakeFirst();
  if (!found || (found.expires_at ?? Infinity) < Date.now()) return undefined;
  return { name: found.name, role: found.granted === "owner" ? found.role : "viewer" };
}

/** True if this call removed it. */
export async function withdraw(ledger: Ledger, secret: string): Promise<boolean> {
  const gone = await ledger.deleteFrom("credentials").where("hash", "=", sha256(secret)).executeTakeFirstOrThrow();
  return gone.numDeletedRows > 0n;
}

export async function withdrawAll(ledger: Ledger, person: string, kinds: Kind[]): Promise<void> {
  await ledger.deleteFrom("credentials").where("person", "=", person).where("kind", "in", kinds).execute();
}

/** Spends a one-time secret. */
export async function redeem(ledger: Ledger, kind: Kind, secret: string): Promise<Person | undefined> {
  const person = await holderOf(ledger, kind, secret);
  return person && (await withdraw(ledger, secret)) ? person : undefined;
}

export const listTokens = (ledger: Ledger) =>
  ledger
    .selectFrom("credentials")
    .select(["id", "person as name", "role", "label", "created_at as createdAt"])
    .where("kind", "=", "token")
    .orderBy("created_at")
    .execute();

export async function revokeToken(ledger: Ledger, id: string): Promise<void> {
  const token = ledger.deleteFrom("credentials").where("kind", "=", "token").where("id", "=", id);
  if ((await token.executeTakeFirstOrThrow()).numDeletedRows === 0n)
    throw new JidokaError("unknown_token", { message: `There is no token "${id}".` });
}
