import { sha256 } from "../core/hash.js";
import type { Ledger } from "./tables.js";

/** Stores a text under its hash. */
export async function putDocument(ledger: Ledger, content: string): Promise<string> {
  const hash = sha256(content);
  // As JSON, because SQL text cannot hold a NUL.
  const row = { hash, content: JSON.stringify(content) };
  await ledger
    .insertInto("documents")
    .values(row)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return hash;
}

export async function getDocument(ledger: Ledger, hash: string): Promise<string> {
  const row = await ledger.selectFrom("documents").select("content").where("hash", "=", hash).executeTakeFirstOrThrow();
  return JSON.parse(row.content) as string;
}

export async function getFact<T>(ledger: Ledger, key: string): Promise<T | undefined> {
  const row = await ledger.selectFrom("facts").select("value").where("key", "=", key).executeTakeFirst();
  return row && (JSON.parse(row.value) as T);
}

export async function setFact(ledger: Ledger, key: string, value: unknown): Promise<void> {
  const fields = { value: JSON.stringify(value), updated_at: Date.now() };
  await ledger
    .insertInto("facts")
    .values({ key, ...fields })
    .onConflict((conflict) => conflict.column("key").doUpdateSet(fields))
    .execute();
}

/** For a fact that is said again and again, and seldom changes: saying the same costs a read, and no write. */
export async function restateFact(ledger: Ledger, key: string, value: unknown): Promise<void> {
  if (JSON.stringify(await getFact(ledger, key)) !== JSON.stringify(value)) await setFact(ledger, key, value);
}
