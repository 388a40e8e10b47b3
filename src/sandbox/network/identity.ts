import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { createSecureContext, type SecureContext } from "node:tls";
import ipaddr from "ipaddr.js";
import { newKey, serverCertificate } from "../registries/certificates.js";

/** Gives a certificate for any host, which sandboxes trust and nothing else does. */
export function identitiesOf(authorityKeyFile: string): (host: string) => SecureContext {
  const authority = createPrivateKey(readFileSync(authorityKeyFile));
  const key = newKey();
  const known = new Map<string, SecureContext>();
  return (host) => {
    const subject = ipaddr.isValid(host) ? ipaddr.parse(host).toByteArray() : host;
    const context =
      known.get(host) ??
      createSecureContext({
        key: key.export({ type: "pkcs8", format: "pem" }),
        cert: serverCertificate(subject, key, authority),
      });
    known.set(host, context);
    return context;
  };
}
