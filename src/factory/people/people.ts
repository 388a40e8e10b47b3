import { userInfo } from "node:os";
import { JidokaError } from "../../core/errors.js";
import { CODE } from "../../ledger/runs.js";
import type { Ledger } from "../../ledger/tables.js";
import { Git } from "../../workspace/git.js";
import type { Factory } from "../factory.js";
import { issue, type Person, withdrawAll } from "./credentials.js";

const everybody = (ledger: Ledger) => ledger.selectFrom("people").selectAll().orderBy("created_at").execute();

const sameName = (a: string, b: string) => a.normalize().toLowerCase() === b.normalize().toLowerCase();

/** Names match in any case, since a phone's keyboard chooses its own. */
export const findPerson = async (ledger: Ledger, name: string) =>
  (await everybody(ledger)).find((each) => sameName(each.name, name));

export const listPeople = async (ledger: Ledger) =>
  (await everybody(ledger)).map(({ name, role, password }) => ({ name, role, hasPassword: password !== null }));

async function putPerson(ledger: Ledger, person: Person): Promise<void> {
  await ledger
    .insertInto("people")
    .values({ ...person, password: null, created_at: Date.now() })
    .onConflict((conflict) => conflict.column("name").doUpdateSet({ role: person.role }))
    .execute();
}

async function keepAnOwner(ledger: Ledger): Promise<void> {
  if ((await everybody(ledger)).some(({ role }) => role === "owner")) return;
  throw new JidokaError("last_owner", { message: "That would leave no owner.", next: "Invite another owner first." });
}

/** A one-time secret for whoever can read the server's terminal. It signs in the first owner, who is made if need be. */
export async function ownersLink({ ledger, env, stateFolder }: Factory): Promise<string> {
  const named = (await new Git(stateFolder, env).maybe(["config", "--global", "user.name"])) || userInfo().username;
  return ledger.transaction().execute(async (transaction) => {
    const first = (await everybody(transaction)).find(({ role }) => role === "owner");
    const owner: Person = { name: first?.name ?? named, role: "owner" };
    await putPerson(transaction, owner);
    await withdrawAll(transaction, owner.name, ["link"]);
    return issue(transaction, "link", owner);
  });
}

export function invite(ledger: Ledger, { name, role }: Person): Promise<string> {
  if (sameName(name, CODE)) {
    const message = `"${CODE}" is the ledger's name for what no person did.`;
    throw new JidokaError("reserved_name", { message, next: "Choose another." });
  }
  return ledger.transaction().execute(async (transaction) => {
    const person = { name: (await findPerson(transaction, name))?.name ?? name, role };
    await putPerson(transaction, person);
    await keepAnOwner(transaction);
    await withdrawAll(transaction, person.name, ["invitation"]);
    return issue(transaction, "invitation", person);
  });
}

export const removePerson = (ledger: Ledger, name: string): Promise<void> =>
  ledger.transaction().execute(async (transaction) => {
    const person = await findPerson(transaction, name);
    if (!person) throw new JidokaError("unknown_person", { message: `Nobody here is called "${name}".` });
    await transaction.deleteFrom("people").where("name", "=", person.name).execute();
    await transaction.deleteFrom("credentials").where("person", "=", person.name).execute();
    await keepAnOwner(transaction);
  });
