import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config/config.js";
import { loadConfig } from "../config/load.js";
import { explain, JidokaError } from "../core/errors.js";
import type { Finding } from "../core/findings.js";
import { summarise } from "../core/report.js";
import { clip } from "../core/text.js";
import { firstInstalledProvider, inspectProvider } from "../dispatch/provider.js";
import { baseFailures } from "../gates/checks.js";
import type { GateContext } from "../gates/context.js";
import { noChecks } from "../phases/check-phase.js";
import { inspectSandbox, type SandboxFacts } from "../sandbox/inspect.js";
import { remove } from "../system/files.js";
import { Git } from "../workspace/git.js";
import type { Repository } from "../workspace/repository.js";
import { Workspaces } from "../workspace/workspaces.js";
import { equip, modelsOn, providersInUse, sandboxHost } from "./equipment.js";
import type { Factory } from "./factory.js";
import { openRepository } from "./repositories.js";
import { configOf } from "./submit.js";

export interface Diagnosis {
  name: string;
  status: "ok" | "warning" | "failed";
  detail: string;
}

type Said = string | { warning: string };

const LINES_SHOWN = 12;

const warned = (found: string, warnings: string[]): Said =>
  warnings.length > 0 ? { warning: [found, ...warnings].join("\n") } : found;

function describeSandbox({ type, registries, warnings }: SandboxFacts): Said {
  const hosts = registries.map((url) => new URL(url).host).join(", ");
  return warned(type === "none" ? type : `${type}; downloads from ${hosts}`, warnings);
}

async function gitVersion(factory: Factory): Promise<string> {
  const version = await new Git(factory.stateFolder, factory.env).text(["version"]);
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major > 2 || minor >= 38) return version;
  throw new JidokaError("old_git", { message: `${version} is too old.`, next: "Install git 2.38 or later." });
}

/** The logs go with doctor's folder, so a failure that names no test or file is shown by the end of its output. */
function describeRed(failures: Finding[]): string {
  const unexplained = failures.find(({ test, path }) => !test && !path);
  if (!unexplained) return `${summarise(failures)}\nIf that is known, record it with: jidoka waive --baseline`;
  const output = (unexplained.evidence ?? "").trim().split("\n").slice(-LINES_SHOWN);
  return [
    summarise([unexplained, ...failures.filter((each) => each !== unexplained)]),
    ...output.map((line) => `│ ${clip(line, 600)}`),
    "No test is named, so the check may lack something: it has no network, and only what setup installed.",
    "Mend that first. If the failure is known, `jidoka waive --baseline` records it, and the check then proves little.",
  ].join("\n");
}

const describeCommands = ({ setup, checks }: Config): string =>
  [...(setup ? [`setup: ${setup}`] : []), ...checks.map(({ run }) => `check: ${run}`)].join("\n") || "no commands";

/** Runs setup and the checks on the current commit, in the sandbox, as a run would. */
async function tryChecks(
  factory: Factory,
  repository: Repository,
  config: Config,
  { signal, notice }: Pick<GateContext, "signal" | "notice">,
): Promise<Said> {
  if (config.checks.length === 0) throw noChecks();
  const shared = { ...factory, ...(await equip(factory, repository, config)), config, signal };
  const folder = mkdtempSync(join(factory.stateFolder, "doctor-"));
  try {
    const workspaces = new Workspaces({ ...shared, run: "doctor" });
    const context = { ...shared, workspaces, folder, base: await repository.resolve("HEAD"), notice };
    const failures = await baseFailures(context, config.checks);
    if (failures.length === 0) return `green on HEAD: ${config.checks.map(({ run }) => run).join("; ")}`;
    return { warning: describeRed(failures) };
  } finally {
    remove(folder);
  }
}

/** Looks at everything that a run needs, and reports each thing as it is found. */
export async function doctor(
  factory: Factory,
  folder: string,
  signal: AbortSignal,
  report: (found: Diagnosis) => void,
  notice: (text: string) => void,
): Promise<void> {
  const { env, stateFolder, fleet } = factory;
  const look = async <T>(name: string, probe: () => Promise<T>, say: (value: T) => Said): Promise<T | undefined> => {
    try {
      const value = await probe();
      const said = say(value);
      report(
        typeof said === "string"
          ? { name, status: "ok", detail: said }
          : { name, status: "warning", detail: said.warning },
      );
      return value;
    } catch (error) {
      signal.throwIfAborted();
      report({ name, status: "failed", detail: explain(error) });
      return undefined;
    }
  };

  const examining = fleet && (await import("./fleet/examining.js"));
  if (fleet && examining) await look("database", () => examining.describeDatabase(fleet), String);
  await look("git", () => gitVersion(factory), String);
  const repository = await look(
    "repository",
    () => openRepository(factory, folder),
    ({ root }) => root,
  );
  if (repository) await look("identity", () => repository.identity(), String);
  const bare = { read: async () => undefined, checkout: folder, env, firstProvider: () => firstInstalledProvider(env) };
  const load = () => (repository ? configOf(factory, repository) : loadConfig(bare));
  const config = (await look("config", load, ({ config }) => describeCommands(config)))?.config;
  if (!config) return;

  if (fleet && examining)
    await look(
      "runners",
      () => examining.describeRunners(fleet, config),
      (said) => said,
    );
  const host = sandboxHost(factory, repository);
  const facts = await look("sandbox", () => inspectSandbox(config.sandbox, host), describeSandbox);
  const sandbox = facts?.sandbox;
  for (const [name, settings] of Object.entries(config.providers).filter(([each]) =>
    providersInUse(config).includes(each),
  )) {
    await look(
      `provider ${name}`,
      () => {
        const user = { env, stateFolder, repository: repository?.root ?? folder, models: modelsOn(name, config) };
        return inspectProvider(name, settings, user, sandbox && { sandbox, signal });
      },
      ({ billing, version, warnings }) => warned(version ? `${billing} (version ${version})` : billing, warnings),
    );
  }
  if (repository && sandbox)
    await look(
      "checks",
      () => tryChecks(factory, repository, config, { signal, notice }),
      (said) => said,
    );
}
