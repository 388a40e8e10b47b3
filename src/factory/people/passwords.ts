import { randomBytes, scrypt, timingSafeEqual } from "node:crypto";
import { JidokaError } from "../../core/errors.js";
import type { Ledger } from "../../ledger/tables.js";
import { type Person, redeem, withdrawAll } from "./credentials.js";
import { findPerson } from "./people.js";

const WINDOW_MS = 15 * 60_000;
const MOST_FAILURES = { name: 5, address: 30 };
const SCRYPT = { N: 2 ** 15, r: 8, p: 3, maxmem: 64 << 20 };

const stretch = (password: string, salt: string) =>
  new Promise<Buffer>((resolve, reject) =>
    scrypt(password.normalize(), salt, 32, SCRYPT, (error, key) => (error ? reject(error) : resolve(key))),
  );

/** Counted before the password is tried, so that many tries at once cannot pass the limit. */
const countAttempt = (ledger: Ledger, attempt: { name: string; address: string }) =>
  ledger.transaction().execute(async (transaction) => {
    const time = Date.now();
    await transaction
      .deleteFrom("sign_in_attempts")
      .where("time", "<", time - WINDOW_MS)
      .execute();
    for (const by of ["name", "address"] as const) {
      const earlier = await transaction
        .selectFrom("sign_in_attempts")
        .select("time")
        .where(by, "=", attempt[by])
        .execute();
      if (earlier.length >= MOST_FAILURES[by])
        throw new JidokaError("too_many_attempts", { message: "Too many tries.", next: "Try again in 15 minutes." });
    }
    await transaction
      .insertInto("sign_in_attempts")
      .values({ ...attempt, time })
      .execute();
  });

export async function checkPassword(
  ledger: Ledger,
  typed: { name: string; password: string },
  address: string,
): Promise<Person> {
  const name = typed.name.normalize().toLowerCase();
  await countAttempt(ledger, { name, address });
  const person = await findPerson(ledger, name);
  const [salt = "", known] = person?.password?.split(":") ?? [];
  // Stretched for an unknown name too, so that the time taken does not tell who has an account.
  const given = await stretch(typed.password, salt);
  if (!person || !known || !timingSafeEqual(given, Buffer.from(known, "hex")))
    throw new JidokaError("wrong_password", { message: "That name and password do not match." });
  await ledger.deleteFrom("sign_in_attempts").where("name", "=", name).execute();
  return { name: person.name, role: person.role };
}

/** Spends an invitation on a new password, which ends the person's other sessions. */
export async function acceptInvitation(ledger: Ledger, token: string, password: string): Promise<Person> {
  const person = await redeem(ledger, "invitation", token);
  if (!person) {
    const message = "This invitation has been used, or has run out.";
    throw new JidokaError("spent_link", { message, next: "Ask an owner for a new one." });
  }
  const salt = randomBytes(16).toString("hex");
  const stored = `${salt}:${(await stretch(password, salt)).toString("hex")}`;
  await ledger.updateTable("people").set({ password: stored }).where("name", "=", person.name).execute();
  await withdrawAll(ledger, person.name, ["session"]);
  return person;
}
