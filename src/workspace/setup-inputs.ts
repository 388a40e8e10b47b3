import { lstatSync, lutimesSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { digest } from "../core/hash.js";
import { isWithin, type RawPath, under } from "./raw-path.js";
import type { Listing } from "./trees.js";

/** Installs whose ways of taking in the project's own code `isBoundToTree` knows. */
const KNOWN_INSTALL = new RegExp(
  `^(?:${[
    "cd \\S+$",
    "(?:npm|pnpm|yarn|bun) (?:ci|install|i)\\b",
    "(?:\\S*/)?(?:pip3? install|python[\\d.]* -m (?:venv|pip install))\\b",
    "uv (?:sync|venv|pip install)\\b",
    "go mod download\\b",
    "cargo fetch\\b",
    // These compile the project in order to fetch their plugins, and then clean up.
    "(?:\\./)?(?:mvnw?|gradlew?) ",
  ].join("|")})`,
);

export const isKnownInstall = (setup: string): boolean =>
  setup.split(/[;&|()`\n]+/).every((command) => command.trim() === "" || KNOWN_INSTALL.test(command.trim()));

/**
 * Starts to watch which of a tree's files are read, by their access times, and gives the function that names them.
 * Where the disk keeps no such times, that is all of them.
 */
export function watchReads(root: string, { files }: Listing): () => RawPath[] {
  const statsOf = (path: RawPath) => lstatSync(under(root, path), { throwIfNoEntry: false });
  const forget = (path: RawPath) => lutimesSync(under(root, path), 0, statsOf(path)?.mtime ?? 0);
  const wasRead = (path: RawPath) => statsOf(path)?.atimeMs !== 0;
  const paths = [...files.keys()].filter((path) => statsOf(path)?.isFile());
  const probe = paths.find((path) => statsOf(path)?.size);
  if (probe === undefined) return () => paths;
  forget(probe);
  readFileSync(under(root, probe));
  if (!wasRead(probe)) return () => paths;
  paths.forEach(forget);
  return () => paths.filter(wasRead);
}

/** The project's files that went into an install. */
export interface Inputs {
  /** Their folders, since a file that joins them would have been read too. "." is the files at the top alone. */
  places: RawPath[];
  digest: string;
}

function digestOf(places: RawPath[], { files }: Listing): string {
  const within = new Set(places);
  return digest([...files].filter(([path]) => (path.includes("/") ? isWithin(within, path) : within.has("."))));
}

export function inputsOf(read: RawPath[], listing: Listing): Inputs | undefined {
  const places = [...new Set(read.map((path) => posix.dirname(path)))];
  return places.length > 0 ? { places, digest: digestOf(places, listing) } : undefined;
}

export const hasInputs = (listing: Listing, inputs: Inputs | undefined): boolean =>
  !inputs || digestOf(inputs.places, listing) === inputs.digest;
