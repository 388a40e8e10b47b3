import { join } from "node:path";
import { environmentOf, variablesSet } from "./environment.js";
import { assetsFolder, launchWatched, started } from "./launch.js";
import type { Sandbox, SandboxHost } from "./sandbox.js";
import { refuseImageServices } from "./services.js";
import { View } from "./view.js";

const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]);

/** No walls. A command still has a constructed environment and its own home, and its children end with it. */
export function openUnconfined(host: SandboxHost): Sandbox {
  const view = View.ofToolchains(host);
  return {
    type: "none",
    gatewayUrl: null,
    pathOf: (_place, hostPath) => hostPath,
    async start(command) {
      refuseImageServices(command.services);
      const env = environmentOf(
        command,
        command.places.home,
        view.env,
        variablesSet(host.env, ["TMPDIR", ...PROXY_VARIABLES]),
      );
      const cwd = join(command.places.workspace, command.cwd ?? "");
      const launch = launchWatched(["/bin/sh", `${assetsFolder()}/init.sh`, ...command.argv], { env, cwd });
      return started({ ...launch, initPid: () => launch.child.pid }, command);
    },
  };
}
