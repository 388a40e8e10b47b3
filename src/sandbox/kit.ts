import { existsSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../core/hash.js";
import { writeAtomically } from "../system/files.js";

/** The folder of all that sandboxes keep between runs. Any of it can be deleted while nothing runs. */
export const keptIn = (stateFolder: string, ...path: string[]): string => join(stateFolder, "sandbox", ...path);

/** A file with this content, to mount. It is named for its content, so processes share it and never rewrite it. */
export function fileWith(stateFolder: string, content: string): string {
  const path = keptIn(stateFolder, "files", digest(content));
  if (!existsSync(path)) writeAtomically(path, content, { mode: 0o644 });
  return path;
}

/** The user inside a sandbox: the caller, or an ordinary user in place of root. */
export const insideUser = (): { uid: number; gid: number } => ({
  uid: process.getuid?.() || 1000,
  gid: process.getgid?.() || 1000,
});

/** Java, ssh and Postgres ask this file, and not HOME, who they are. */
export function passwdFile(stateFolder: string, home: string): string {
  const { uid, gid } = insideUser();
  const users = [
    "root:x:0:0::/root:/bin/sh",
    `agent:x:${uid}:${gid}::${home}:/bin/sh`,
    "nobody:x:65534:65534::/:/bin/false",
  ];
  return fileWith(stateFolder, `${users.join("\n")}\n`);
}
