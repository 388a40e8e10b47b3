import { existsSync, lstatSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { holds, realOf } from "./links.js";
import type { Place } from "./sandbox.js";
import { entriesOf, type View } from "./view.js";

const PLACES: Record<Place, string> = { workspace: "/workspace", home: "/home/agent", artifacts: "/artifacts" };
const SYSTEM_CREDENTIALS = [
  "/etc/npmrc",
  "/etc/pip.conf",
  "/etc/environment",
  "/etc/apt/auth.conf",
  "/etc/gitconfig",
  "/etc/maven/settings.xml",
];
const READABLE_BY_ALL = 0o004;
const UNMAPPED_UID = 65534;

/** Where the sandbox's own scripts, socket and settings appear. */
export const KIT = "/run/jidoka";

/** The fixed paths. They move under /jidoka on a host that keeps its own files at one of them. */
export function placesBeside(hostPaths: string[]): Record<Place, string> {
  const taken = Object.values(PLACES).some((place) => hostPaths.some((path) => holds(place, path)));
  return taken ? { workspace: "/jidoka/workspace", home: "/jidoka/home", artifacts: "/jidoka/artifacts" } : PLACES;
}

/** What only its owner may read. A sandbox that root starts is that owner, whatever its uid looks like inside. */
function ownerOnlyIn(folder: string): string[] {
  return entriesOf(folder).flatMap((entry) => {
    if (entry.isSymbolicLink()) return [];
    const path = `${folder}/${entry.name}`;
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats || (stats.isFile() && stats.size === 0)) return [];
    if (!(stats.mode & READABLE_BY_ALL)) return [path];
    return stats.isDirectory() ? ownerOnlyIn(path) : [];
  });
}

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

/** The secrets within the system's folders and the toolchains. */
export function secretsIn(view: View): string[] {
  const settings = [...SYSTEM_CREDENTIALS, ...view.credentialFiles()].filter(holdsSecret).map(realOf);
  return [...new Set([...settings, ...(isSystemsRoot() ? ownerOnlyIn("/etc") : [])])];
}

/** Bubblewrap's arguments for a view, outer folders first. Secret files read as empty, and hidden folders too. */
export function mountsOf(view: View, secrets: string[], fileWith: (content: string) => string): string[] {
  const covered = [...new Set([...view.hidden, ...secrets])].filter(
    (path) => path !== "/" && view.sees(dirname(path)) && !view.shown.has(path) && existsSync(path),
  );
  const folders = covered.filter((path) => lstatSync(path).isDirectory());
  const shown = [...view.shown].filter(
    (path) => view.hidden.includes(path) || !view.sees(dirname(path)) || covered.some((cover) => holds(cover, path)),
  );
  const steps: [path: string, ...words: string[]][] = [
    ...shown.map((path): [string, ...string[]] => [path, "--ro-bind-try", path]),
    ...covered.map((path): [string, ...string[]] =>
      folders.includes(path)
        ? [path, "--tmpfs"]
        : [path, "--ro-bind", fileWith(path.endsWith("settings.xml") ? "<settings/>" : "")],
    ),
    ...[...view.links].flatMap(([path, target]): [string, ...string[]][] =>
      view.sees(path) ? [] : [[path, "--symlink", target]],
    ),
  ];
  return [
    ...steps.sort(([one], [other]) => one.length - other.length).flatMap(([path, ...words]) => [...words, path]),
    ...folders.flatMap((path) => ["--remount-ro", path]),
  ];
}
