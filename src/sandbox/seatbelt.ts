import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { JidokaError } from "../core/errors.js";
import type { SandboxSettings } from "../core/settings.js";
import { shellWord } from "../core/text.js";
import { remove } from "../system/files.js";
import { lock } from "../system/lock.js";
import { OR_NO_SANDBOX } from "./diagnosis.js";
import { environmentOf, writeEnvironment } from "./environment.js";
import { keptIn } from "./kit.js";
import { assetsFolder, launchWatched, started } from "./launch.js";
import { realOf } from "./links.js";
import { Exit, policiesOf } from "./network/exit.js";
import { authorizationIn } from "./network/hosts.js";
import { type Policy, proxyVariables } from "./network/policy.js";
import type { Sandbox, SandboxedCommand, SandboxedProcess, SandboxHost } from "./sandbox.js";
import { closedToUsers, secretSettingsIn } from "./secret-files.js";
import { refuseImageServices } from "./services.js";
import { View } from "./view.js";
import { reachesOut } from "./wired.js";

/** Seatbelt reads everything that is not denied. These hold people's files. */
const PERSONAL_FOLDERS = ["/Users", "/Volumes", "/private/tmp", "/private/var/root"];
const WRITABLE_DEVICES = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd", "/dev/dtracehelper"];

async function loadRuntime() {
  try {
    // The package's front door keeps one proxy and one list of hosts for the whole process.
    return await import("@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js");
  } catch (cause) {
    throw new JidokaError("sandbox_unavailable", {
      message: "The macOS sandbox needs the optional package @anthropic-ai/sandbox-runtime, which is not installed.",
      next: `Install jidoka again with --include=optional.\n${OR_NO_SANDBOX}`,
      cause,
    });
  }
}

/** Every command shares the host's loopback, so each proxy has its own port and password. */
async function openProxy(policy: Policy): Promise<{ url: URL; close(): void }> {
  const url = new URL(`http://jidoka:${randomUUID()}@127.0.0.1`);
  const exit = new Exit({ ...policy, authorization: authorizationIn(url) });
  const server = createServer({ allowHalfOpen: true }, (socket) =>
    exit.accept({ kind: "proxy", port: Number(url.port) }, exit.track(socket)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  url.port = String((server.address() as AddressInfo).port);
  return {
    url,
    close() {
      server.close();
      exit.close();
    },
  };
}

/** Checks and services bind well-known ports. Agents and setups run too long to queue behind each other. */
const bindsPorts = (command: SandboxedCommand) =>
  command.listens ?? (!reachesOut(command) || Boolean(command.services?.length));

/** macOS, which has no namespaces: places keep their own paths, and the loopback is the host's. */
export async function openSeatbelt(settings: SandboxSettings, host: SandboxHost): Promise<Sandbox> {
  const { wrapCommandWithSandboxMacOS } = await loadRuntime();
  const view = View.ofToolchains(host).with(settings.read);
  const denied = [
    ...PERSONAL_FOLDERS,
    realOf(tmpdir()),
    ...view.hidden,
    ...secretSettingsIn(view),
    ...(await closedToUsers(host.env)),
  ];
  const policyOf = policiesOf(host);

  async function start(command: SandboxedCommand, releases: (() => void)[]): Promise<SandboxedProcess> {
    refuseImageServices(command.services);
    const { policy, kit } = await policyOf(command.network);
    if (bindsPorts(command)) {
      const turn = await lock(keptIn(host.stateFolder, "ports"), command.signal);
      releases.push(() => turn[Symbol.dispose]());
    }
    const proxy = reachesOut(command) ? await openProxy(policy) : undefined;
    const scratch = realOf(mkdtempSync(join(tmpdir(), "jidoka-")));
    releases.push(
      () => proxy?.close(),
      () => remove(scratch),
    );

    const { workspace, home, artifacts = home } = command.places;
    const writable = [home, artifacts, scratch, ...(command.workspaceWritable ? [workspace] : [])].map(realOf);
    const seen = view.with(
      [assetsFolder(), workspace, ...(kit ? [kit.folder] : []), ...(command.read ?? [])],
      command.programs,
    );
    const tools = kit?.seenAt(kit.folder);
    const network = proxy && { ...proxyVariables(proxy.url, tools?.javaOptions), ...tools?.env };
    const env = join(scratch, ".env");
    writeEnvironment(env, environmentOf(command, home, view.env, { TMPDIR: scratch }, network));
    const wrapped = wrapCommandWithSandboxMacOS({
      command: `. ${shellWord(env)} && rm ${shellWord(env)} && exec ${["/bin/sh", `${assetsFolder()}/init.sh`, ...command.argv].map(shellWord).join(" ")}`,
      commandId: "jidoka",
      binShell: "sh",
      needsNetworkRestriction: true,
      allowLocalBinding: true,
      allowUnixSockets: writable,
      allowPty: true,
      allowGitConfig: true,
      // Go asks trustd about certificates.
      enableWeakerNetworkIsolation: proxy !== undefined,
      readConfig: { denyOnly: denied, allowWithinDeny: [...seen.shown, ...seen.links.keys(), ...writable] },
      writeConfig: { allowOnly: [...writable, ...WRITABLE_DEVICES], denyWithinAllow: [] },
    });
    const cwd = join(workspace, command.cwd ?? "");
    return started(
      launchWatched(["/bin/sh", "-c", `exec ${wrapped}`], { env: { PATH: "/usr/bin:/bin" }, cwd }),
      command,
    );
  }

  return {
    type: "seatbelt",
    gatewayUrl: null,
    pathOf: (_place, hostPath) => hostPath,
    async start(command) {
      const releases: (() => void)[] = [];
      const release = () => releases.reverse().forEach((each) => each());
      try {
        const process = await start(command, releases);
        return { ...process, exited: process.exited.finally(release) };
      } catch (error) {
        release();
        throw error;
      }
    },
  };
}
