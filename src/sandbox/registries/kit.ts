import { existsSync, mkdirSync, mkdtempSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { userHome } from "../../config/folders.js";
import { digest } from "../../core/hash.js";
import { readText, remove } from "../../system/files.js";
import { CA_FILE_VARIABLES } from "../environment.js";
import { keptIn } from "../kit.js";
import type { Policy } from "../network/policy.js";
import { certificatesIn, trustedBy, trustFiles } from "../network/trust.js";
import { once } from "../../core/once.js";
import type { SandboxHost } from "../sandbox.js";
import { cargo } from "./cargo.js";
import { authorityCertificate, javaTrustStore, newKey } from "./certificates.js";
import { go } from "./go.js";
import { maven } from "./maven.js";
import { npm } from "./npm.js";
import { python } from "./python.js";

/** What lets a sandbox's tools use the user's registries through the proxy. */
export interface RegistryKit {
  policy: Pick<Policy, "registries" | "trusted" | "authorityKeyFile">;
  /** Certificates and settings, with no secret among them. */
  folder: string;
  /** How to tell the tools, when they see that folder at `path`. */
  seenAt(path: string): { env: Record<string, string>; javaOptions: string[] };
}

/** Makes a new authority, which only sandboxes will trust. Of processes that race to do so, one wins. */
async function build(folder: string, trusted: string, extra: string, homeFiles: [string, string][]): Promise<void> {
  // A check may be starting meanwhile, and its sandbox waits for an answer. So each step is followed by a turn.
  const key = await nextTurn(newKey());
  const authority = await nextTurn(authorityCertificate(key));
  const forJava = await nextTurn(javaTrustStore(certificatesIn(authority + trusted)));
  const files: [string, string | Buffer][] = [
    ["key.pem", key.export({ type: "pkcs8", format: "pem" })],
    ["public/bundle.pem", authority + trusted],
    ["public/extra.pem", `${authority}${certificatesIn(extra).join("\n")}\n`],
    ["public/bundle.jks", forJava],
    ...homeFiles.map(([path, text]): [string, string] => [`public/home/${path}`, text]),
  ];
  mkdirSync(dirname(folder), { recursive: true });
  const draft = mkdtempSync(`${folder}-`);
  try {
    for (const [path, content] of files) {
      mkdirSync(dirname(join(draft, path)), { recursive: true });
      writeFileSync(join(draft, path), content);
    }
    renameSync(draft, folder);
  } catch (error) {
    remove(draft);
    if (!existsSync(folder)) throw error;
  }
}

export async function openRegistryKit({ env, stateFolder }: SandboxHost): Promise<RegistryKit> {
  const user = { env, home: userHome(env) };
  const ecosystems = await Promise.all([npm, python, cargo, go, maven].map((read) => read(user)));
  const authorities = ecosystems.flatMap((each) => each.authorities ?? []);
  const homeFiles = ecosystems.flatMap(({ files = {} }) => Object.entries(files));
  const trusted = once(() => trustedBy(env, authorities));
  const versions = trustFiles(env, authorities).map((file) => [file, statSync(file).mtimeMs]);
  const folder = keptIn(stateFolder, "registries", digest([homeFiles, versions, env.NODE_EXTRA_CA_CERTS]));
  if (!existsSync(folder)) await build(folder, trusted(), readText(env.NODE_EXTRA_CA_CERTS ?? "") ?? "", homeFiles);
  return {
    policy: {
      registries: ecosystems.flatMap(({ registries }) => registries),
      trusted,
      authorityKeyFile: join(folder, "key.pem"),
    },
    folder: join(folder, "public"),
    seenAt: (path) => ({
      env: {
        ...Object.fromEntries(ecosystems.flatMap((each) => Object.entries(each.env ?? {}))),
        ...Object.fromEntries([...CA_FILE_VARIABLES, "npm_config_cafile"].map((name) => [name, `${path}/bundle.pem`])),
        // Node reads this one at every start, so it holds only what Node lacks.
        NODE_EXTRA_CA_CERTS: `${path}/extra.pem`,
        ...(homeFiles.length > 0 && { JIDOKA_HOME_FILES: `${path}/home` }),
      },
      javaOptions: [`"-Djavax.net.ssl.trustStore=${path}/bundle.jks"`],
    }),
  };
}
