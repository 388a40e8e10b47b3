import { randomUUID } from "node:crypto";
import { availableParallelism } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { JidokaError } from "../../core/errors.js";
import type { SandboxSettings } from "../../core/settings.js";
import { environmentOf, writeEnvironment } from "../environment.js";
import { modulesFolderOf } from "../installations.js";
import { insideUser, keptIn, passwdFile } from "../kit.js";
import { assetsFolder, launchWatched, started } from "../launch.js";
import { realOf, resolveLinks } from "../links.js";
import { KIT, placesBeside } from "../mounts.js";
import { GATEWAY_URL } from "../network/ports.js";
import type { Sandbox, SandboxedCommand, SandboxHost } from "../sandbox.js";
import { SYSTEM_PROGRAMS } from "../view.js";
import { wired } from "../wired.js";
import { Engine } from "./engine.js";
import { DEFAULT_IMAGE } from "./image.js";

const MEGABYTE = 2 ** 20;
const PLAIN_LIMITS = { memory: 512 * MEGABYTE, cpus: 1, pids: 256 };
/** Agent CLIs and compilers need more. */
const USUAL_LIMITS = { memory: 4096 * MEGABYTE, cpus: 2, pids: 1024 };
/** The environment comes from a file, since a client's arguments are public and its own variables steer it. */
const ENTRY = `. ${KIT}/env && exec /bin/sh ${KIT}/bin/init.sh "$@"`;

/** Makes an ordinary user inside the owner of the caller's files. */
async function userOptions(engine: Engine): Promise<string[]> {
  const { uid, gid } = insideUser();
  const user = `--user=${uid}:${gid}`;
  const isRoot = process.getuid?.() === 0;
  if (engine.isPodman && !isRoot) return [user, "--userns=keep-id"];
  // The layout of keep-id, which podman 4 offers only when rootless.
  const map = (option: string, id: number) =>
    [`0:1:${id}`, `${id}:0:1`, `${id + 1}:${id + 1}:${65535 - id}`].map((range) => `--${option}=${range}`);
  if (engine.isPodman) return [user, ...map("uidmap", uid), ...map("gidmap", gid)];
  const { output } = await engine.ask(["info", "--format", "{{.SecurityOptions}}"]);
  if (!isRoot && !output.includes("rootless")) return [user];
  throw new JidokaError("sandbox_unavailable", {
    message: `With Docker ${isRoot ? "run by root" : "in rootless mode"}, only root inside a container could write the workspace.`,
    next: "Install podman, which jidoka prefers, or set sandbox.type to bubblewrap.",
  });
}

function limitOptions(settings: SandboxSettings, { plain }: SandboxedCommand): string[] {
  const defaults = plain ? PLAIN_LIMITS : USUAL_LIMITS;
  const { memory = defaults.memory, cpus = defaults.cpus, pids = defaults.pids } = settings;
  const processors = Math.min(cpus, availableParallelism());
  return [`--memory=${memory}`, `--memory-swap=${memory}`, `--cpus=${processors}`, `--pids-limit=${pids}`];
}

function bind(source: string, target: string, writable = false): string {
  const fields = ["type=bind", `source=${source}`, `target=${target}`, ...(writable ? [] : ["readonly"])];
  return `--mount=${fields.map((field) => (/[",\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field)).join(",")}`;
}

/** The image has the system's programs and every interpreter. Any other program comes with its package. */
function programMounts(programs: string[]): string[] {
  return programs
    .map(realOf)
    .flatMap((real) => (SYSTEM_PROGRAMS.test(dirname(real)) ? [] : (modulesFolderOf(real) ?? real)));
}

function commandLine({ argv: [program = "", ...args], programs = [] }: SandboxedCommand): string[] {
  if (!isAbsolute(program) || !programs.includes(program)) return [program, ...args];
  const real = realOf(program);
  return [SYSTEM_PROGRAMS.test(dirname(real)) ? program.replace(/.*\//, "") : real, ...args];
}

export async function openContainer(settings: SandboxSettings, host: SandboxHost): Promise<Sandbox> {
  const engine = new Engine(host.env, "The container sandbox");
  const image = settings.image ?? DEFAULT_IMAGE;
  await engine.requireImage(image, settings.image === undefined ? "Run: jidoka sandbox build" : undefined);
  const places = placesBeside([host.stateFolder, ...host.hide, ...settings.read]);
  const isolation = [
    ...["--interactive", "--read-only", "--cap-drop=ALL", "--log-driver=none", "--hostname=localhost"],
    ...["--tmpfs=/tmp:rw,exec,mode=1777", ...(engine.isPodman ? ["--read-only-tmpfs=false"] : [])],
    // The alternative is to relabel the user's own files for SELinux.
    "--security-opt=label=disable",
    ...(await userOptions(engine)),
  ];

  return {
    type: "container",
    gatewayUrl: GATEWAY_URL,
    pathOf: (place) => places[place],
    start: wired(host, (command, wiring) => {
      const name = `jidoka-${randomUUID()}`;
      const folder = keptIn(host.stateFolder, "containers", name);
      writeEnvironment(join(folder, "env"), environmentOf(command, places.home, wiring?.env));
      const { workspace, home, artifacts } = command.places;
      const read = new Set([...settings.read, ...(command.read ?? []), ...programMounts(command.programs ?? [])]);
      const argv = [
        ...[...engine.run(name), ...isolation, ...limitOptions(settings, command)],
        ...[...read].filter((path) => resolveLinks(path)).map((path) => bind(path, path)),
        ...Object.entries(wiring?.mounts ?? {}).map(([inside, path]) => bind(path, inside)),
        bind(assetsFolder(), `${KIT}/bin`),
        bind(join(folder, "env"), `${KIT}/env`),
        bind(passwdFile(host.stateFolder, places.home), "/etc/passwd"),
        bind(workspace, places.workspace, command.workspaceWritable),
        bind(home, places.home, true),
        ...(artifacts === undefined ? [] : [bind(artifacts, places.artifacts, true)]),
        // An engine would make a working folder that is missing, as its own root.
        ...[
          "--entrypoint=/bin/sh",
          "--",
          image,
          "-c",
          `cd "$0" && ${ENTRY}`,
          join(places.workspace, command.cwd ?? ""),
        ],
        ...commandLine(command),
      ];
      // When memory runs out, podman's monitor leaves a file in the working folder.
      return started(launchWatched(argv, { env: engine.env, cwd: folder }, engine.farewell(name, folder)), command);
    }),
  };
}
