import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign, verify } from "node:crypto";
import { join } from "node:path";
import { JidokaError } from "../../core/errors.js";
import { digest } from "../../core/hash.js";
import { readText, writeAtomically } from "../../system/files.js";
import { lock } from "../../system/lock.js";

/** A Dead Simple Signing Envelope. */
interface Dsse {
  payloadType: string;
  payload: string;
  signatures: { keyid: string; sig: string }[];
}

export const publicKeyFile = (stateFolder: string): string => join(stateFolder, "keys/signing.pub");

/** A public key on one line, as `trust` lists it. */
export const keyLine = (key: KeyObject): string => key.export({ type: "spki", format: "der" }).toString("base64");

/** Reads a public key, as PEM or as its one line. */
export function parsePublicKey(text: string, origin: string): KeyObject {
  try {
    const key = Buffer.from(text.replace(/-----[A-Z ]+-----|\s/g, ""), "base64");
    return createPublicKey({ key, type: "spki", format: "der" });
  } catch (cause) {
    throw new JidokaError("bad_key", { message: `${origin} is not a public key.`, next: "See: jidoka key", cause });
  }
}

/** Reads a file of public keys: blocks of PEM, or one key a line. */
export function parsePublicKeys(text: string, origin: string): KeyObject[] {
  const keys = text.match(/-----BEGIN[\s\S]*?-----END[A-Z ]*-----|\S+/g) ?? [""];
  return keys.map((key) => parsePublicKey(key, origin));
}

/** This home's key, made on first use. No sandbox shows the state folder, so no agent can read it. */
export async function signingKey(stateFolder: string): Promise<KeyObject> {
  const file = join(stateFolder, "keys/signing.key");
  const stored = readText(file);
  if (stored) return createPrivateKey(stored);
  using _once = await lock(join(stateFolder, "locks/signing-key"));
  const meanwhile = readText(file);
  if (meanwhile) return createPrivateKey(meanwhile);
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  writeAtomically(publicKeyFile(stateFolder), publicKey.export({ type: "spki", format: "pem" }), { flush: true });
  writeAtomically(file, privateKey.export({ type: "pkcs8", format: "pem" }), { mode: 0o600, flush: true });
  return privateKey;
}

const signedBytes = (type: string, payload: Buffer) =>
  Buffer.concat([Buffer.from(`DSSEv1 ${Buffer.byteLength(type)} ${type} ${payload.length} `), payload]);

function envelopeText(payloadType: string, payload: Buffer, signature: Buffer, key: KeyObject): string {
  const signatures = [{ keyid: digest(keyLine(key)), sig: signature.toString("base64") }];
  return `${JSON.stringify({ payloadType, payload: payload.toString("base64"), signatures } satisfies Dsse)}\n`;
}

export function seal(payloadType: string, value: unknown, key: KeyObject): string {
  const payload = Buffer.from(JSON.stringify(value));
  return envelopeText(payloadType, payload, sign(null, signedBytes(payloadType, payload), key), createPublicKey(key));
}

/** The value in an envelope, if one of the keys signed it and not one byte of the envelope has changed. */
export function unseal<T>(payloadType: string, text: string, keys: KeyObject[]): T | undefined {
  try {
    const envelope = JSON.parse(text) as Dsse;
    const payload = Buffer.from(envelope.payload, "base64");
    const signature = Buffer.from(envelope.signatures[0]?.sig ?? "", "base64");
    // Base64 and JSON each have several spellings of one value, so the text is compared with the only one we write.
    const signedBy = (key: KeyObject) =>
      envelopeText(payloadType, payload, signature, key) === text &&
      verify(null, signedBytes(payloadType, payload), key, signature);
    return keys.some(signedBy) ? (JSON.parse(payload.toString()) as T) : undefined;
  } catch {
    return undefined;
  }
}
