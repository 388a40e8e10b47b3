import { mkdirSync, realpathSync, renameSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { digest } from "../core/hash.js";
import type { Places } from "../sandbox/sandbox.js";
import { findProgram, readText, remove, writeAtomically } from "../system/files.js";
import { lock } from "../system/lock.js";
import { staysInside } from "./checkout.js";
import { forgetHolders, renewHolders } from "./holders.js";
import { mirror, type Stamps } from "./mirror.js";
import { fromRaw, isWithin, type RawPath, toRaw } from "./raw-path.js";
import { hasInputs, type Inputs, inputsOf } from "./setup-inputs.js";
import { homeOutputs, isBoundToTree, isWorthKeeping, MANIFEST } from "./setup-outputs.js";
import type { Slot } from "./slots.js";
import { straysIn } from "./strays.js";
import type { Listing } from "./trees.js";

/** Raised when an older cache cannot be trusted. */
const CACHE_FORMAT = 2;

/** Native modules and virtualenvs are tied to the interpreter that installed them. */
const INTERPRETERS = ["node", "python3", "ruby"];

/** What one run of `setup` left, in the cache. */
export interface Installed {
  folder: string;
  /** Paths below `tree/` and `home/`, in the cache and in a slot alike. */
  roots: string[];
  /** Set if it holds the project's own code, and so serves this tree alone. */
  tree?: string;
  /** Set if setup read more than manifests. It then serves the trees that have the same. */
  inputs?: Inputs;
}

export interface Install {
  setup: string;
  tree: string;
  /** No agent has had a hand in the tree, so what setup makes of it may serve other trees. */
  trusted: boolean;
  listing: Listing;
  slot: Slot;
  env: NodeJS.ProcessEnv;
  /** Whatever else the result depends on. */
  context: unknown;
  /** Files that were copied in, and are no output. */
  copied: ReadonlySet<RawPath>;
  signal: AbortSignal;
  /** Runs setup in the slot, from a clean copy of the tree. Gives the files that a script read. Throws if it fails. */
  run(): Promise<RawPath[]>;
}

export const rootsIn = (place: "tree" | "home", installed: Installed | undefined): string[] =>
  installed?.roots.filter((root) => root.startsWith(`${place}/`)).map((root) => root.slice(place.length + 1)) ?? [];

function findManifests({ listing, setup }: Install) {
  const named = new Set(setup.split(/[\s;&|"']+/).map((word) => toRaw(word.replace(/^\.\//, ""))));
  if (/\bmake\b/.test(setup)) named.add("Makefile");
  const sources = setup.matchAll(/\b(?:cp|rsync)(?: -\S+)* (?:\.\/)?([^\s*]*[^\s*/.])/g);
  const copied = new Set([...sources].map(([, path = ""]) => toRaw(path)));
  return [...listing.files].filter(([path]) => MANIFEST.test(path) || named.has(path) || isWithin(copied, path));
}

const found = new WeakMap<Listing, { setup: string; manifests: ReturnType<typeof findManifests> }>();

/** Each workspace of a tree asks, and a search reads every path. */
function manifestsOf(install: Install) {
  const { listing, setup } = install;
  const known = found.get(listing);
  const manifests = known?.setup === setup ? known.manifests : findManifests(install);
  found.set(listing, { setup, manifests });
  return manifests;
}

/** Clean-up reclaims what has gone unused for longest. */
const noteUse = (folder: string) => utimesSync(folder, new Date(), new Date());

function cached(folder: string): Installed | undefined {
  const record = readText(join(folder, "installed.json"));
  if (!record) return undefined;
  noteUse(folder);
  return { ...(JSON.parse(record) as Installed), folder };
}

async function installOnce(folder: string, install: Install): Promise<Installed> {
  const { slot, listing, setup, copied } = install;
  using _installing = await lock(`${folder}.lock`, install.signal);
  const meanwhile = cached(folder);
  if (meanwhile) return meanwhile;
  const read = await install.run();
  const keyed = new Set(manifestsOf(install).map(([path]) => path));
  const inputs = inputsOf(
    read.filter((path) => !keyed.has(path)),
    listing,
  );
  const outputs = straysIn(slot.checkout.path, listing, copied).map(fromRaw).filter(isWorthKeeping);
  const roots = [...outputs.map((path) => `tree/${path}`), ...homeOutputs(slot.home).map((path) => `home/${path}`)];
  const manifests = [...keyed].map((path) => `tree/${fromRaw(path)}`);
  const tree = isBoundToTree(setup, slot.folder, roots, manifests) ? install.tree : undefined;
  remove(folder);
  for (const root of roots) {
    mkdirSync(dirname(join(folder, root)), { recursive: true });
    renameSync(join(slot.folder, root), join(folder, root));
  }
  writeAtomically(join(folder, "installed.json"), JSON.stringify({ roots, tree, inputs }));
  noteUse(folder);
  return { folder, roots, tree, inputs };
}

/** What was installed for another tree must not stand in for this one's own files. */
function serves(installed: Installed, { tree, listing }: Install): boolean {
  const isTracked = (path: RawPath) => listing.files.has(path) || listing.folders.has(path);
  const isCurrent = (installed.tree ?? tree) === tree && hasInputs(listing, installed.inputs);
  return isCurrent && !rootsIn("tree", installed).map(toRaw).some(isTracked);
}

/** The dependencies of a tree, installed now unless the cache has them for the same manifests and lockfiles. */
export async function dependenciesFor(cache: string, install: Install): Promise<Installed> {
  const interpreters = INTERPRETERS.map((name) => findProgram(name, install.env)).map((at) => at && realpathSync(at));
  const key = digest([CACHE_FORMAT, install.setup, manifestsOf(install), interpreters, install.context]);
  const provide = async (name: string) => cached(join(cache, name)) ?? installOnce(join(cache, name), install);
  const shared = install.trusted ? await provide(key) : cached(join(cache, key));
  return shared && serves(shared, install) ? shared : provide(`${key}-${install.tree}`);
}

/** Gives a slot its own copy of the dependencies, undoing whatever was done to the last one. */
async function copyInto(slot: Slot, { folder, roots }: Installed): Promise<void> {
  const file = join(slot.folder, "stamps.json");
  const last = JSON.parse(readText(file) || "{}") as { folder?: string; stamps?: [string, string][] };
  const stamps: Stamps = new Map(last.folder === folder ? last.stamps : []);
  const reachable = roots.filter((root) => staysInside(slot.folder, toRaw(root)));
  if (await mirror(folder, slot.folder, reachable, stamps)) {
    writeAtomically(file, JSON.stringify({ folder, stamps: [...stamps] }));
  }
}

const sourceRecord = (slotFolder: string) => join(slotFolder, "source");

/** The cache that a slot was last given. Clean-up spares it while the slot is held. */
export const cacheOfSlot = (slotFolder: string): string | undefined => readText(sourceRecord(slotFolder));

/**
 * Gives dependencies to a slot that has just been reset to `tree`. Where they are overlaid, nothing is copied: it names
 * the cache's folders, and whatever a command does to them lands in the slot, as strays that the next reset removes.
 */
export async function provide(
  slot: Slot,
  tree: string,
  installed: Installed | undefined,
  { overlaid, isNew }: { overlaid: boolean; isNew: boolean },
) {
  if (installed && cacheOfSlot(slot.folder) !== installed.folder)
    writeAtomically(sourceRecord(slot.folder), installed.folder);
  if (!installed || !overlaid) {
    forgetHolders(slot);
    if (installed) await copyInto(slot, installed);
    return undefined;
  }
  if (renewHolders(slot, rootsIn("tree", installed).map(toRaw), isNew)) await slot.checkout.reset(tree, new Set());
  const folderOf = (place: "tree" | "home") => rootsIn(place, installed)[0] && join(installed.folder, place);
  const beneath: Places["beneath"] = { workspace: folderOf("tree"), home: folderOf("home") };
  return installed.roots.length > 0 ? beneath : undefined;
}
