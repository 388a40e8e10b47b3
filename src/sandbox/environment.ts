import { JidokaError } from "../core/errors.js";
import { shellWord } from "../core/text.js";
import { writeAtomically } from "../system/files.js";
import type { SandboxedCommand } from "./sandbox.js";
import { serviceVariables } from "./services.js";

/** Variables that name a file of trusted certificates. */
export const CA_FILE_VARIABLES = [
  "SSL_CERT_FILE",
  "CURL_CA_BUNDLE",
  "REQUESTS_CA_BUNDLE",
  "PIP_CERT",
  "GIT_SSL_CAINFO",
  "CARGO_HTTP_CAINFO",
  "AWS_CA_BUNDLE",
  "NIX_SSL_CERT_FILE",
  "NODE_EXTRA_CA_CERTS",
];

export const LOCALE_VARIABLES = ["LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ"];

/** Those of the named variables that are set and not empty. */
export function variablesSet(env: NodeJS.ProcessEnv, names: string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (env[name] ? [[name, env[name]]] : [])));
}

/** The whole environment of a command. Nothing of the caller's is in it but what `layers` holds. */
export function environmentOf(
  command: SandboxedCommand,
  home: string,
  ...layers: (Record<string, string> | undefined)[]
): Record<string, string> {
  const env: Record<string, string> = { LANG: "C.UTF-8", TERM: "dumb", USER: "agent", LOGNAME: "agent", HOME: home };
  Object.assign(env, ...layers, serviceVariables(command.services), command.env);
  // A command's own options for Java are added to those that lead it to the proxy.
  const java = [...layers, command.env].flatMap((layer) => layer?.JAVA_TOOL_OPTIONS ?? []);
  if (java.length > 1) env.JAVA_TOOL_OPTIONS = java.join(" ");
  const bad = Object.entries(env).find(([name, value]) => !/^[^=\0]+$/.test(name) || value.includes("\0"));
  if (!bad) return env;
  throw new JidokaError("bad_variable", {
    message: `${JSON.stringify(bad[0])} cannot be an environment variable: it holds a NUL byte, or its name is empty or has "=".`,
    next: "Mend it under `env` in the config.",
  });
}

/** Saves an environment for a shell inside the sandbox to load, so that it cannot steer what runs outside. */
export function writeEnvironment(path: string, env: Record<string, string>): void {
  const settable = Object.entries(env).filter(([name]) => /^[a-z_]\w*$/i.test(name));
  writeAtomically(path, settable.map(([name, value]) => `export ${name}=${shellWord(value)}\n`).join(""), {
    mode: 0o600,
  });
}
