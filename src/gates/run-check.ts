import { existsSync, realpathSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import type { CheckSettings } from "../core/settings.js";
import { layersOf } from "../sandbox/sandbox.js";
import { remove } from "../system/files.js";
import { lock, lockAny } from "../system/lock.js";
import { fromRaw } from "../workspace/raw-path.js";
import type { Snapshot } from "../workspace/trees.js";
import type { Workspace } from "../workspace/workspace.js";
import type { GateContext } from "./context.js";
import type { Outcome } from "./proof/outcome.js";
import { prepareReporting } from "./reports/collect.js";
import type { TestResult } from "./reports/report.js";
import { traceToSources } from "./reports/sources.js";

/** How much of a check's stdout is searched for TAP. */
const STDOUT_CHARACTERS = 16 << 20;

async function runReported(
  { config, sandbox, repository, redactor }: GateContext,
  check: CheckSettings,
  workspace: Workspace,
  logFile: string,
  only: TestResult[] | undefined,
): Promise<Outcome> {
  const artifacts = `${logFile}.reports`;
  remove(artifacts);
  using _kit = { [Symbol.dispose]: () => remove(artifacts) };
  const seen = sandbox.pathOf("workspace", realpathSync(workspace.path));
  const { run, env, collect } = await prepareReporting({
    check,
    only,
    hostEnv: sandbox.type === "container" ? undefined : repository.env,
    workspace: { host: workspace.path, seen },
    kit: { host: artifacts, seen: sandbox.pathOf("artifacts", artifacts) },
  });
  let stdout = "";
  const result = await workspace.exec({
    run,
    env,
    logFile,
    artifacts,
    shown: check.run,
    cwd: check.cwd,
    timeout: check.timeout,
    services: config.services,
    hosts: check.network,
    hostsKey: `checks.${check.name}.network`,
    onOutput: (text, stream) => void (stream === "stdout" && stdout.length < STDOUT_CHARACTERS && (stdout += text)),
  });
  // Where nothing can be mounted, each copy of a tree has another path.
  const portable = (text: string) => text.replaceAll(`${seen}/`, "");
  const report = await collect(stdout);
  for (const test of report?.tests ?? []) {
    if (test.message) test.message = portable(redactor.text(test.message));
  }
  return { ...result, output: portable(result.output), command: check.run, report };
}

/** Runs one check on its own clean copy of a tree: all of it, or `only` some tests. Throws `SetupFailed`. */
export async function runCheck(
  context: GateContext,
  check: CheckSettings,
  snapshot: Snapshot,
  label: string,
  only?: TestResult[],
): Promise<Outcome> {
  const { config, workspaces, stateFolder, signal, notice } = context;
  const logFile = join(context.folder, `${label}.log`);
  using workspace = await workspaces.open({ snapshot, logFile, onSetup: () => notice(`$ ${config.setup}`) });
  if (config.prepare) {
    notice(`$ ${config.prepare}`);
    const prepared = await workspace.exec({ run: config.prepare, timeout: config.limits.checkTimeout, logFile });
    if (prepared.exitCode !== 0) return { ...prepared, command: config.prepare };
  }
  const { cwd } = check;
  if (cwd && !layersOf(workspace.places).some((folder) => existsSync(join(folder, cwd))))
    return { command: check.run, exitCode: 127, timedOut: false, output: `Its cwd, ${cwd}, does not exist.` };
  using _alone = check.exclusive ? await lock(join(stateFolder, "locks/exclusive-check"), signal) : undefined;
  const turns = config.checksAtOnce ?? Math.max(4, availableParallelism());
  using _turn = await lockAny(
    Array.from({ length: turns }, (_, turn) => join(stateFolder, `locks/check-${turn}`)),
    signal,
  );
  notice(`$ ${check.run}`);
  const { report, ...result } = await runReported(context, check, workspace, logFile, only);
  if (!report) return result;
  const { files } = await context.repository.listing(snapshot.tree);
  return { ...result, report: { ...report, tests: traceToSources(report.tests, [...files.keys()].map(fromRaw)) } };
}
