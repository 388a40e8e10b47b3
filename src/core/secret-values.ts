const SECRET_NAME =
  /(^|_)(KEY|TOKEN|SECRETS?|PASS|PASSPHRASE|PAT|CREDENTIALS?|AUTH|AUTHORIZATION|COOKIE|DSN)(_|$)|(APIKEY|PASSWORD|PASSWD|AUTHTOKEN)(_|$)|MYSQL_PWD/i;
/** A name that tells about a secret, and does not hold it. */
const DESCRIBING_NAME =
  /(^|_)(FILE|PATH|DIR|SOCK|TYPE|METHOD|MODE|MODEL|NAME|USER|USERNAME|EMAIL|HOST|DOMAIN|REGION|PROVIDER|HELPER|BACKEND|STORE|PROFILE|COMMAND|CMD|OPTS|OPTIONS|TTL|TIMEOUT|VERSION|SHA|COMMIT)$|^GIT_CONFIG_KEY_/i;
/** What people write where any value will do. Source code is full of these words. */
const ORDINARY =
  /^(postgres(ql)?|password|changeme|changeit|localhost|development|production|(dis|en)abled|required|optional|external|internal|keychain|undefined|placeholder|anonymous|username|database|rabbitmq|minioadmin|\$\{?[A-Z_]+\}?)$/i;
/** Base64 can begin with a slash too, but seldom with a folder's name. */
const PATH = /^(~|\.\.?|[A-Z]:)[/\\]|^\/([a-z._-]+|Users|Volumes|Library|Applications|System)(\/|$)/;
const URL_PASSWORD = /:\/\/[^\s/:@]*:([^\s/@]+)@/g;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[^]*?-----END [A-Z ]*-----/g;
const ASSIGNMENT = /^[ \t]*(?:export )?["']?([^\s"'=]{1,200}?)["']?[ \t]*(?:=|: )[ \t]*["']?(.*)/gm;

type Variables = Record<string, string | undefined>;

const isWebAddress = (value: string) => /^https?:\/\/[^\s?@]*$/.test(value);
const mayBeSecret = (name: string, value: string) =>
  !DESCRIBING_NAME.test(name) && !PATH.test(value) && !isWebAddress(value);

/** The unbroken runs that mix letters and digits, as generated tokens do. */
const tokensIn = (text: string) =>
  (text.match(/[\w+/=-]{16,}/g) ?? []).filter((run) => /\d/.test(run) && /[a-z]/i.test(run));

function secretsOf([name, value = ""]: [string, string | undefined]): string[] {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|\W/g, "_");
  const named = /WEBHOOK/i.test(name) ? /\/\/.*\d/.test(value) && tokensIn(value).length > 0 : false;
  return [
    ...(named || (SECRET_NAME.test(words) && mayBeSecret(words, value)) ? [value] : []),
    ...[...value.matchAll(URL_PASSWORD)].flatMap(([, password]) => password ?? []),
    ...(value.match(PRIVATE_KEY) ?? []),
  ].filter((secret) => !ORDINARY.test(secret));
}

/** The values in an environment that must never be written down. */
export const secretsIn = (env: Variables): string[] => Object.entries(env).flatMap(secretsOf);

/** The same for variables that are handed to an agent on purpose, where a token counts under any name. */
export const secretsPassedOn = (env: Variables): string[] =>
  Object.entries(env).flatMap(([name, value = ""]) => [
    ...secretsOf([name, value]),
    ...(mayBeSecret(name, value) ? tokensIn(value) : []),
  ]);

/** The same for a file of `name = value` or `name: value` lines, a private key, or one bare token. */
export function secretsInFile(text: string): string[] {
  const assigned = [...text.matchAll(ASSIGNMENT)].flatMap(([, name = "", rest = ""]) =>
    secretsOf([
      name,
      rest
        .replace(/ #.*/s, "")
        .trim()
        .replace(/["'],?$/, ""),
    ]),
  );
  const bare = tokensIn(text).filter((token) => token === text.trim() && !/=[^=]/.test(token));
  return [...assigned, ...bare, ...(text.match(PRIVATE_KEY) ?? [])];
}
