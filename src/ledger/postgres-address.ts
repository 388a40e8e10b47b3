import { codeOf, JidokaError, messageOf } from "../core/errors.js";
import { Redactor } from "../core/redact.js";

const REFUSALS: Record<string, [code: string, next: string]> = {
  "28P01": ["database_refused", "Mend the user and password in JIDOKA_DATABASE_URL."],
  "28000": ["database_refused", "Mend the user in JIDOKA_DATABASE_URL, or the server's pg_hba.conf."],
  "3D000": ["database_refused", "Create that database, or mend its name in JIDOKA_DATABASE_URL."],
  "42501": ["database_refused", "Make that user the owner of the database."],
};

const UNAVAILABLE = ["database_unavailable", "See that it is running, and that JIDOKA_DATABASE_URL is right."];

const WITHOUT_TLS = [
  "database_unencrypted",
  "Turn on TLS in Postgres, and name a private authority with ?sslrootcert=FILE in JIDOKA_DATABASE_URL. On a network that you trust, add ?sslmode=disable instead.",
];
const OF_TLS = /\bSSL\b|certificate/i;
/** Loopback, or a socket's folder. */
const THIS_MACHINE = /^(localhost|127\.0\.0\.1|\[?::1\]?)$|^(\/|%2F)/i;

/** Whoever can read or alter the connection can run code on every runner, so by default it is verified TLS. */
function secured(url: URL): string {
  const { searchParams, hostname, href } = url;
  // The driver reads these from the process itself.
  const { PGHOST, PGSSLMODE } = process.env;
  const chosen = PGSSLMODE || searchParams.has("sslmode") || searchParams.has("ssl");
  if (chosen || THIS_MACHINE.test(searchParams.get("host") || hostname || PGHOST || "localhost")) return href;
  return Object.assign(new URL(url), { search: `${url.search}${url.search && "&"}sslmode=verify-full` }).href;
}

const decoded = (text: string) => new URLSearchParams(`_=${text.replaceAll("+", "%2B")}`).get("_") ?? "";

/** A database's URL. Its password is in nothing that this gives out, bar `url` and `secrets`. */
export class DatabaseAddress {
  readonly url: string;
  readonly shown: string;
  readonly secrets: string[];

  constructor(url: string) {
    // A socket's URL has a user and no host, which only Postgres allows.
    const parsed = URL.parse(url.trim().replace("@/", "@localhost/"));
    // An unescaped sign in a password moves the rest of it into the parts that are shown.
    const spills = `${parsed?.pathname}${parsed?.hash}`.includes("@") || /^[^=]*@/.test(parsed?.search ?? "");
    if (!parsed || !/^postgres(ql)?:$/.test(parsed.protocol) || spills) {
      throw new JidokaError("bad_database_url", {
        message: "JIDOKA_DATABASE_URL is not a Postgres URL.",
        next: "Write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with signs such as / # ? in the password percent-encoded.",
      });
    }
    this.url = secured(parsed);
    this.shown = `${parsed.searchParams.get("host") ?? parsed.host}${parsed.pathname}`;
    this.secrets = [
      url,
      parsed.href,
      parsed.password,
      decoded(parsed.password),
      parsed.searchParams.get("password") ?? "",
    ];
  }

  /** Whether a variable gives the URL or its password away. */
  isIn(name: string, value = ""): boolean {
    const [typed = "", url = "", ...passwords] = this.secrets;
    const isPassword = (each: string) => value.includes(`:${each}@`) || (value === each && /PASS|SECRET/i.test(name));
    return value.includes(typed) || value.includes(url) || passwords.filter(Boolean).some(isPassword);
  }

  /** The cause is left out, since the driver's errors can hold the connection's settings. */
  fault(error: unknown): JidokaError {
    const said = new Redactor(this.secrets).text(messageOf(error) || (codeOf(error) ?? "no reason given"));
    const unasked = said.includes("password must be a string") ? "28P01" : undefined;
    const [code = "", next] =
      REFUSALS[unasked ?? codeOf(error) ?? ""] ?? (OF_TLS.test(said) ? WITHOUT_TLS : UNAVAILABLE);
    const message = `Cannot use the database at ${this.shown}: ${unasked ? "it asks for a password" : said}.`;
    return new JidokaError(code, { message, next });
  }
}
