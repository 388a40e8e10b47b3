import { existsSync, lstatSync } from "node:fs";
import { dirname } from "node:path";
import { holds } from "./links.js";
import type { Place } from "./sandbox.js";
import type { View } from "./view.js";

const PLACES: Record<Place, string> = { workspace: "/workspace", home: "/home/agent", artifacts: "/artifacts" };

/** Where the sandbox's own scripts, socket and settings appear. */
export const KIT = "/run/jidoka";

/** The fixed paths. They move under /jidoka on a host that keeps its own files at one of them. */
export function placesBeside(hostPaths: string[]): Record<Place, string> {
  const taken = Object.values(PLACES).some((place) => hostPaths.some((path) => holds(place, path)));
  return taken ? { workspace: "/jidoka/workspace", home: "/jidoka/home", artifacts: "/jidoka/artifacts" } : PLACES;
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
