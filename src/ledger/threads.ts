import type { Selectable, Updateable } from "kysely";
import type { Ledger, Tables } from "./tables.js";

export type ThreadRow = Selectable<Tables["threads"]>;

type Key = Pick<ThreadRow, "repository" | "number">;

export const getThread = (ledger: Ledger, { repository, number }: Key): Promise<ThreadRow | undefined> =>
  ledger
    .selectFrom("threads")
    .selectAll()
    .where("repository", "=", repository)
    .where("number", "=", number)
    .executeTakeFirst();

export async function putThread(ledger: Ledger, key: Key, changes: Updateable<Tables["threads"]>): Promise<void> {
  await ledger
    .insertInto("threads")
    .values({ ...changes, repository: key.repository, number: key.number })
    .onConflict((conflict) => conflict.columns(["repository", "number"]).doUpdateSet(changes))
    .execute();
}

export const threadsOfRun = (ledger: Ledger, run: string): Promise<ThreadRow[]> =>
  ledger.selectFrom("threads").selectAll().where("run", "=", run).execute();

/** The fact that says that a comment, a review or a label has been dealt with, by a run or by the intake. */
export const heardKey = (repository: string, what: string): string => `heard ${repository} ${what}`;
