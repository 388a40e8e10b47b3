import { createPublicKey, type KeyObject } from "node:crypto";
import { hostname } from "node:os";
import { memberOf } from "../../ledger/shared.js";
import type { Ledger } from "../../ledger/tables.js";
import { readText } from "../../system/files.js";
import { keyLine, parsePublicKey, publicKeyFile, signingKey } from "./signing.js";

interface Home {
  stateFolder: string;
  /** Absent where no ledger is open. */
  ledger?: Ledger;
}

/** Every home that has signed for a shared ledger, however long ago. An embedded ledger has none. */
export async function signersOf(ledger: Ledger | undefined) {
  if (!ledger || !memberOf(ledger)) return [];
  return ledger.selectFrom("signers").selectAll().orderBy("added_at").orderBy("key").execute();
}

export async function recordSigner(ledger: Ledger, key: KeyObject): Promise<void> {
  const row = { key: keyLine(key), machine: hostname(), added_at: Date.now() };
  await ledger
    .insertInto("signers")
    .values(row)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** This home's private key. A shared ledger has the public one before anything is signed. */
export async function keyToSign({ stateFolder, ledger }: Required<Home>): Promise<KeyObject> {
  const key = await signingKey(stateFolder);
  if (memberOf(ledger)) await recordSigner(ledger, createPublicKey(key));
  return key;
}

/** The keys under `trust`, and those of a shared ledger's signers. */
export async function trustedKeys(ledger: Ledger | undefined, trust: string[]): Promise<KeyObject[]> {
  const lines = [...trust, ...(await signersOf(ledger)).map(({ key }) => key)];
  return lines.map((key) => parsePublicKey(key, `The entry "${key.slice(0, 24)}" under trust`));
}

/** The keys whose receipts hold here: the trusted ones, and this home's. */
export async function receiptKeys({ stateFolder, ledger }: Home, trust: string[] = []): Promise<KeyObject[]> {
  const file = publicKeyFile(stateFolder);
  const own = readText(file);
  return [...(own ? [parsePublicKey(own, file)] : []), ...(await trustedKeys(ledger, trust))];
}
