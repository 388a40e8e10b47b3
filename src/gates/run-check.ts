import { join } from "node:path";
import type { CheckSettings } from "../core/settings.js";
import { lock } from "../system/lock.js";
import type { ShellResult } from "../workspace/shell.js";
import type { Snapshot } from "../workspace/trees.js";
import type { GateContext } from "./context.js";

export interface CheckRun extends ShellResult {
  /** The command that gave this result: the check, or `prepare` if that failed first. */
  command: string;
}

/** Runs one check on its own clean copy of a tree. Throws `SetupFailed`. */
export async function runCheck(
  context: GateContext,
  check: CheckSettings,
  snapshot: Snapshot,
  label: string,
): Promise<CheckRun> {
  const { config, workspaces, stateFolder, signal, notice } = context;
  const logFile = join(context.folder, `${label}.log`);
  using workspace = await workspaces.open({ snapshot, logFile, onSetup: () => notice(`$ ${config.setup}`) });
  if (config.prepare) {
    notice(`$ ${config.prepare}`);
    const prepared = await workspace.exec({ run: config.prepare, timeout: config.limits.checkTimeout, logFile });
    if (prepared.exitCode !== 0) return { ...prepared, command: config.prepare };
  }
  using _alone = check.exclusive ? await lock(join(stateFolder, "locks/exclusive-check"), signal) : undefined;
  notice(`$ ${check.run}`);
  const { run, cwd, env, timeout } = check;
  const network = { hosts: check.network, hostsKey: `checks.${check.name}.network` };
  const result = await workspace.exec({ run, cwd, env, timeout, logFile, services: config.services, ...network });
  return { ...result, command: run };
}
