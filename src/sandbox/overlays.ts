import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { findProgram, remove } from "../system/files.js";
import { keptIn } from "./kit.js";
import { assetsFolder, exitOfBubblewrap } from "./launch.js";
import type { Place, SandboxedCommand, SandboxHost } from "./sandbox.js";

/** A place that shows another folder's files beneath its own. Every change goes to `upper`. */
interface Layer {
  lower: string;
  upper: string;
  /** Where the command sees it. */
  inside: string;
  writable: boolean;
}

/** Words before bubblewrap, and its options after those that bind the places. */
interface Words {
  outside: string[];
  options: string[];
}

type Way = (layers: Layer[]) => Words;
type Overlay = (command: SandboxedCommand, inside: Record<Place, string>) => Words & { release(): void };

const workOf = ({ upper }: Layer) => `${upper}.work`;

/** Only this way can ask for `volatile`. Without that, the kernel syncs the whole disk as each command ends. */
const byUnshare =
  (unshare: string, mount: string): Way =>
  (layers) => ({
    outside: [
      ...[unshare, "--map-root-user", "--mount", "/bin/sh", `${assetsFolder()}/overlay.sh`, mount],
      ...layers.flatMap((layer) => [layer.lower, layer.upper, workOf(layer)]),
      "--",
    ],
    options: [],
  });

/** From version 0.11, for systems that let no other program make a user namespace. */
const byBubblewrap: Way = (layers) => ({
  outside: [],
  options: layers.flatMap((layer) => [
    ...["--overlay-src", layer.lower, "--overlay", layer.upper, workOf(layer), layer.inside],
    ...(layer.writable ? [] : ["--remount-ro", layer.inside]),
  ]),
});

function prepared(layer: Layer): Layer {
  // The kernel refuses a work folder that a volatile mount has used.
  remove(workOf(layer));
  mkdirSync(workOf(layer));
  return layer;
}

const overlayBy =
  (way: Way): Overlay =>
  ({ places, workspaceWritable }, inside) => {
    const layers = (["workspace", "home"] as const).flatMap((place) => {
      const [lower, writable] = [places.beneath?.[place], workspaceWritable || place === "home"];
      return lower ? prepared({ lower, upper: places[place], inside: inside[place], writable }) : [];
    });
    // The kernel leaves a folder in it that has no permissions, and would stop a person's `rm -r`.
    return { ...way(layers), release: () => layers.map(workOf).forEach(remove) };
  };

/** Changes, removes and replaces what lies beneath: some file systems mount an overlay and then refuse these. */
async function works(way: Way, bwrap: string, stateFolder: string): Promise<boolean> {
  mkdirSync(keptIn(stateFolder), { recursive: true });
  const folder = mkdtempSync(keptIn(stateFolder, "overlay-"));
  using _trial = { [Symbol.dispose]: () => remove(folder) };
  const [lower, upper] = [join(folder, "lower"), join(folder, "upper")];
  for (const path of [join(lower, "outer/inner"), upper]) mkdirSync(path, { recursive: true });
  const { outside, options } = way([prepared({ lower, upper, inside: upper, writable: true })]);
  const trial = ": > outer/inner/file && rm -r outer && mkdir outer && [ ! -e outer/inner ]";
  const [program = bwrap, ...args] = [
    ...[...outside, bwrap, "--unshare-user", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--bind", upper, upper],
    ...[...options, "--chdir", upper, "/bin/sh", "-c", trial],
  ];
  // Out of Ctrl-C's reach: killed as it starts, bubblewrap leaves a child that waits for it for ever.
  return (await exitOfBubblewrap(spawn(program, args, { env: {}, cwd: "/", detached: true, stdio: "ignore" }))) === 0;
}

/** The best way to mount overlays in this state folder, if the system has one. */
export async function findOverlay(bwrap: string, { env, stateFolder }: SandboxHost): Promise<Overlay | undefined> {
  const [unshare, mount] = ["unshare", "mount"].map((name) => findProgram(name, env));
  for (const way of [...(unshare && mount ? [byUnshare(unshare, mount)] : []), byBubblewrap]) {
    if (await works(way, bwrap, stateFolder)) return overlayBy(way);
  }
  return undefined;
}
