import { lstatSync, readFileSync } from "node:fs";
import { findProgram } from "../system/files.js";
import { runProgram } from "../system/run-program.js";
import { killedFault, startFault } from "./launch.js";
import { realOf } from "./links.js";
import type { View } from "./view.js";

const SYSTEM_CREDENTIALS = [
  "/etc/npmrc",
  "/etc/pip.conf",
  "/etc/environment",
  "/etc/apt/auth.conf",
  "/etc/gitconfig",
  "/etc/maven/settings.xml",
];
const UNMAPPED_UID = 65534;

/** Root in an ordinary user's namespace owns none of the system's files, and sees their owner as unmapped. */
const isSystemsRoot = () => process.getuid?.() === 0 && lstatSync("/etc").uid !== UNMAPPED_UID;

/** Settings with no secret in them stay, since the tool may need them. */
function holdsSecret(file: string): boolean {
  try {
    const text = readFileSync(file, "utf8").replace(/<!--[^]*?-->/g, "");
    return (
      /token|passw|passphrase|_auth|secret|key\b|:\/\/[^/\s]*@/i.test(text) || /\/(\.env|credentials[^/]*)$/.test(file)
    );
  } catch {
    return false;
  }
}

/** What only its owner may read in /etc. A sandbox that root starts is that owner, whatever its uid looks like inside. */
export async function closedToUsers({ PATH = "" }: NodeJS.ProcessEnv): Promise<string[]> {
  if (!isSystemsRoot()) return [];
  const find = findProgram("find", { PATH: `/usr/bin:/bin:${PATH}` });
  if (!find) throw startFault("as root it needs `find`, which is not installed");
  const closed = "! -type l ! ( -type f -size 0 ) ! -perm -004 -prune -print0";
  const argv = [find, ...`-H /etc -path /etc -print0 -o ${closed}`.split(" ")];
  const { status, stdout, stderr } = await runProgram({ argv, cwd: "/" });
  if (status === null) throw killedFault();
  // It exits 1 for a file that has just gone too, so the folder's own name shows that it has understood.
  const [first, ...paths] = stdout.toString().split("\0").slice(0, -1);
  if (first !== "/etc" || status > 1) throw startFault(`find failed in /etc: ${stderr.trim()}`);
  return paths;
}

/** The settings with secrets in them, within the system's folders and the toolchains. */
export const secretSettingsIn = (view: View): string[] =>
  [...SYSTEM_CREDENTIALS, ...view.credentialFiles()].filter(holdsSecret).map(realOf);
