import { existsSync, readFileSync } from "node:fs";
import { requireDependency } from "../../system/package.js";
import { CA_FILE_VARIABLES, variablesSet } from "../environment.js";

const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

export const certificatesIn = (pem: string): string[] =>
  pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];

/** The system's bundle, and the files of certificates that the environment or the registry settings name. */
export function trustFiles(env: NodeJS.ProcessEnv, more: string[] = []): string[] {
  const named = [...Object.values(variablesSet(env, CA_FILE_VARIABLES)), ...more];
  return [...new Set([SYSTEM_BUNDLES.find(existsSync) ?? [], named].flat())].filter(existsSync);
}

/** All that the user's tools trust, as PEM. Keys that share a file with a certificate are left behind. */
export function trustedBy(env: NodeJS.ProcessEnv, more: string[] = []): string {
  const own = trustFiles(env, more).flatMap((file) => certificatesIn(readFileSync(file, "utf8")));
  const nodes = SYSTEM_BUNDLES.some(existsSync)
    ? []
    : (requireDependency("node:tls") as typeof import("node:tls")).rootCertificates;
  return `${[...new Set([...own, ...nodes])].join("\n")}\n`;
}
