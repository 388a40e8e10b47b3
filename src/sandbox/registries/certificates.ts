/**
 * The two kinds of certificate that the proxy needs. Node signs but cannot make one, and the libraries that can take
 * longer to load than a whole run takes to start.
 */
import { createHash, createPublicKey, generateKeyPairSync, type KeyObject, randomBytes, sign } from "node:crypto";

const DAY_MS = 86_400_000;
const AUTHORITY_NAME = "jidoka sandbox proxy";

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const hex = (digits: string) => Buffer.from(digits, "hex");
const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const oid = (digits: string) => der(0x06, hex(digits));
const octets = (bytes: Buffer) => der(0x04, bytes);
const TRUE = der(0x01, hex("ff"));
const ECDSA_WITH_SHA256 = sequence(oid("2a8648ce3d040302"));
const OID = {
  commonName: "550403",
  subjectKeyId: "551d0e",
  keyUsage: "551d0f",
  subjectAltName: "551d11",
  basicConstraints: "551d13",
  authorityKeyId: "551d23",
  extendedKeyUsage: "551d25",
  serverAuth: "2b06010505070301",
};

const name = (text: string) => sequence(der(0x31, sequence(oid(OID.commonName), der(0x0c, Buffer.from(text)))));
const extension = (id: string, value: Buffer, ...critical: Buffer[]) => sequence(oid(id), ...critical, octets(value));
const publicPart = (key: KeyObject) => createPublicKey(key).export({ type: "spki", format: "der" });
const keyId = (publicKey: Buffer) => createHash("sha256").update(publicKey).digest().subarray(0, 20);

function time(daysFromNow: number): Buffer {
  const digits = new Date(Date.now() + daysFromNow * DAY_MS).toISOString().replace(/[-:T]|\.\d+/g, "");
  return digits < "2050" ? der(0x17, Buffer.from(digits.slice(2))) : der(0x18, Buffer.from(digits));
}

function issue(subject: string, key: KeyObject, signer: KeyObject, days: number, extensions: Buffer[]): string {
  const own = publicPart(key);
  const signed = sequence(
    der(0xa0, der(0x02, hex("02"))),
    der(0x02, hex("01"), randomBytes(15)),
    ECDSA_WITH_SHA256,
    name(AUTHORITY_NAME),
    sequence(time(-1), time(days)),
    name(subject),
    own,
    der(
      0xa3,
      sequence(
        extension(OID.subjectKeyId, octets(keyId(own))),
        extension(OID.authorityKeyId, sequence(der(0x80, keyId(signer === key ? own : publicPart(signer))))),
        ...extensions,
      ),
    ),
  );
  const certificate = sequence(signed, ECDSA_WITH_SHA256, der(0x03, hex("00"), sign("sha256", signed, signer)));
  const lines = certificate.toString("base64").replace(/.{1,64}/g, "$&\n");
  return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
}

export const newKey = (): KeyObject => generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey;

export const authorityCertificate = (key: KeyObject): string =>
  issue(AUTHORITY_NAME, key, key, 7300, [
    extension(OID.basicConstraints, sequence(TRUE), TRUE),
    extension(OID.keyUsage, der(0x03, hex("0106")), TRUE),
  ]);

/** `host` is a name, or the bytes of an address. */
export function serverCertificate(host: string | number[], key: KeyObject, authority: KeyObject): string {
  const altName = typeof host === "string" ? der(0x82, Buffer.from(host)) : der(0x87, Buffer.from(host));
  return issue("registry", key, authority, 365, [
    extension(OID.subjectAltName, sequence(altName)),
    extension(OID.extendedKeyUsage, sequence(oid(OID.serverAuth))),
  ]);
}

/** Java reads no PEM: these certificates as a JKS store, which it opens with no password. */
export function javaTrustStore(certificates: string[]): Buffer {
  const digits = (value: number, bytes: number) => value.toString(16).padStart(bytes * 2, "0");
  const text = (value: string) => digits(value.length, 2) + Buffer.from(value).toString("hex");
  const [trustedCertificate, undated, type] = [digits(2, 4), digits(0, 8), text("X.509")];
  const entries = certificates.flatMap((pem, index) => {
    const bytes = Buffer.from(pem.split("-----")[2] ?? "", "base64");
    return [hex(trustedCertificate + text(`${index}`) + undated + type + digits(bytes.length, 4)), bytes];
  });
  const store = Buffer.concat([hex(`feedfeed00000002${digits(certificates.length, 4)}`), ...entries]);
  // The format's own seal, under the password that every JDK's store has.
  const seal = createHash("sha1").update(Buffer.from("changeit", "utf16le").swap16()).update("Mighty Aphrodite");
  return Buffer.concat([store, seal.update(store).digest()]);
}
