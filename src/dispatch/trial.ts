import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { type Access, noAccount } from "../accounts/account.js";
import { readVersion } from "../accounts/version.js";
import type { Support } from "../agents/support.js";
import { JidokaError } from "../core/errors.js";
import { clip } from "../core/text.js";
import { PROXY_URL } from "../sandbox/network/ports.js";
import type { Sandbox, SandboxedCommand } from "../sandbox/sandbox.js";
import { remove } from "../system/files.js";
import type { Agent } from "./call.js";

const PATIENCE_MS = 60_000;
/** Sends its second argument to the address in its first, and prints the answer's status. Any sandbox with a network has perl. */
const ASK = `alarm 20; $s = IO::Socket::INET->new(shift) or exit 1; print $s shift; print((split " ", <$s>)[1])`;

type Run = (command: Partial<SandboxedCommand> & { argv: string[] }) => Promise<{ code: number; output: string }>;

export interface Trial {
  sandbox: Sandbox;
  stateFolder: string;
  models: (string | undefined)[];
  signal: AbortSignal;
}

function runnerIn(folder: string, { sandbox, signal }: Trial): Run {
  return async (command) => {
    const site = { places: { workspace: folder, home: folder }, workspaceWritable: true, network: { hosts: [] } };
    const child = await sandbox.start({ ...site, signal, ...command });
    const over = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
    const stop = () => child.stop();
    over.addEventListener("abort", stop);
    child.stdin.end();
    const [out, err, code] = await Promise.all([text(child.stdout), text(child.stderr), child.exited]);
    over.removeEventListener("abort", stop);
    signal.throwIfAborted();
    return { code, output: (out + err).trim() };
  };
}

/** Takes the way that a call would, and asks for nothing that costs tokens. Gives warnings. */
async function tryLogin(run: Run, gatewayUrl: string, access: Access, title: string): Promise<string[]> {
  const { gateway, hosts, modelsPath } = access;
  const statusOf = async (door: string, request: string) => {
    const message = `${request} HTTP/1.1\r\nhost: localhost\r\nanthropic-version: 2023-06-01\r\nconnection: close\r\n\r\n`;
    const argv = ["perl", "-MIO::Socket::INET", "-e", ASK, new URL(door).host, message];
    return Number((await run({ argv, network: { hosts, gateway } })).output) || 502;
  };
  const unreached = (host: string) => [`${host} cannot be reached from the sandbox. Check your network and proxy.`];
  if (!gateway) {
    const [host] = hosts;
    return host && !host.startsWith("*") && (await statusOf(PROXY_URL, `CONNECT ${host}`)) !== 200
      ? unreached(host)
      : [];
  }
  const status = await statusOf(gatewayUrl, `GET ${modelsPath}`);
  if (status === 401) throw noAccount(`${gateway.upstream} refuses the API key of ${title}.`, "Set a valid key.");
  if (status === 502) return unreached(gateway.upstream);
  // A server of the user's own need not list its models.
  return status < 300 || status === 404
    ? []
    : [`${gateway.upstream} answers ${status} when the key asks for its models.`];
}

/** Starts a CLI in the sandbox and tries its login from there. Throws what would stop a run. */
export async function tryInSandbox(agent: Agent, support: Support, trial: Trial) {
  const { sandbox, signal } = trial;
  const { gatewayUrl } = sandbox;
  const folder = mkdtempSync(join(trial.stateFolder, "doctor-"));
  try {
    const run = runnerIn(folder, trial);
    const launch = agent.launcher({ host: [folder], inside: sandbox.pathOf("workspace", folder) });
    const { code, output } = await run({ ...launch, env: agent.env, argv: [...launch.argv, "--version"] });
    if (code !== 0) {
      throw new JidokaError("provider_missing", {
        message: `${support.title} does not start in the sandbox: ${clip(agent.redactor.text(output), 600) || `exit ${code}`}`,
        next: "If it needs files that the sandbox hides, list them under sandbox.read.",
      });
    }
    const { version, warnings } = readVersion(output, support);
    for (const model of new Set(trial.models)) {
      const access = await agent.account.access({ gatewayUrl, model, forMs: 0, signal });
      if (gatewayUrl) warnings.push(...(await tryLogin(run, gatewayUrl, access, support.title)));
    }
    return { version, warnings: [...new Set(warnings)] };
  } finally {
    remove(folder);
  }
}
