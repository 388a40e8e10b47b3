import { join } from "node:path";
import { once } from "../core/once.js";
import type { SandboxSettings } from "../core/settings.js";
import { findProgram } from "../system/files.js";
import { Bubblewraps } from "./bubblewrap-process.js";
import { missingProgram } from "./diagnosis.js";
import { environmentOf } from "./environment.js";
import { fileWith, passwdFile } from "./kit.js";
import { assetsFolder, started, startFault } from "./launch.js";
import { limitsOf } from "./limits.js";
import { KIT, mountsOf, placesBeside } from "./mounts.js";
import { forgetProbe, namespaces, probe } from "./namespaces.js";
import { GATEWAY_URL } from "./network/ports.js";
import type { Sandbox, SandboxedCommand, SandboxHost } from "./sandbox.js";
import { closedToUsers, secretSettingsIn } from "./secret-files.js";
import { View } from "./view.js";
import { wired } from "./wired.js";

function isolation(): string[] {
  return [
    ...namespaces(),
    ...["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/tmp", "--symlink", "../tmp", "/var/tmp"],
    // The kernel lets root write its settings with no capability.
    ...(process.getuid?.() === 0 ? ["--ro-bind", "/proc/sys", "/proc/sys"] : []),
  ];
}

export async function openBubblewrap(settings: SandboxSettings, host: SandboxHost): Promise<Sandbox> {
  const bwrap = findProgram("bwrap", host.env);
  if (!bwrap) throw missingProgram("bubblewrap", "The sandbox", host.env);
  // These run while the view is worked out.
  const looked = Promise.all([closedToUsers(host.env), probe(bwrap, host.stateFolder)]);
  looked.catch(() => {});
  const view = View.ofToolchains(host).with(settings.read);
  const places = placesBeside([...view.hidden, ...view.shown]);
  const secrets = secretSettingsIn(view);
  const bubblewraps = new Bubblewraps(bwrap, await limitsOf(settings, host.env));
  const common = isolation();
  // The system's own starts faster than a version manager's shim.
  const perl = findProgram("perl", { PATH: `/usr/bin:${view.env.PATH}` });

  const mounts = ({ read, programs }: SandboxedCommand) => [
    ...common,
    ...["--ro-bind", assetsFolder(), `${KIT}/bin`],
    ...mountsOf(view.with(read, programs), secrets, (content) => fileWith(host.stateFolder, content)),
    // asdf and mise look for this in each folder above the working one.
    ...["--ro-bind-try", join(view.home, ".tool-versions"), "/.tool-versions"],
    ...["--ro-bind", passwdFile(host.stateFolder, places.home), "/etc/passwd"],
  ];
  const overlays = once(async () => (await import("./overlays.js")).findOverlay(bwrap, host));
  secrets.push(...(await looked)[0]);

  return {
    type: "bubblewrap",
    gatewayUrl: GATEWAY_URL,
    pathOf: (place) => places[place],
    canOverlay: async () => (await overlays()) !== undefined,
    getReady({ overlaid }) {
      // An overlay's program goes before bubblewrap, and may start only once the files are in place.
      if (!overlaid) bubblewraps.addSpare();
    },
    start: wired(host, async (command, wiring) => {
      if (wiring && !perl) throw missingProgram("perl", "A sandbox that may reach the network", host.env);
      const { workspace, home, artifacts } = command.places;
      const env = environmentOf(
        command,
        places.home,
        view.env,
        wiring && { ...wiring.env, JIDOKA_RELAY_PERL: perl ?? "" },
      );
      const overlay = command.places.beneath && (await overlays())?.(command, places);
      const options = [
        ...mounts(command),
        ...Object.entries(wiring?.mounts ?? {}).flatMap(([inside, path]) => ["--ro-bind", path, inside]),
        ...[command.workspaceWritable ? "--bind" : "--ro-bind", workspace, places.workspace],
        ...["--bind", home, places.home],
        ...(overlay?.options ?? []),
        ...(artifacts === undefined ? [] : ["--bind", artifacts, places.artifacts]),
        ...["--chdir", join(places.workspace, command.cwd ?? "")],
        ...Object.entries(env).flatMap((variable) => ["--setenv", ...variable]),
      ];
      const launched = bubblewraps.launch(options, command.argv, overlay?.outside);
      return started({ ...launched, exited: launched.exited.finally(overlay?.release) }, command, (output) => {
        forgetProbe(host.stateFolder);
        return startFault(output);
      });
    }),
  };
}
