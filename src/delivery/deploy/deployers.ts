import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { DeploySettings } from "../../config/delivery.js";
import type { Redactor } from "../../core/redact.js";
import { clip } from "../../core/text.js";
import { FORGE_SECRETS } from "../../forge/credentials.js";
import type { DeploymentState } from "../../forge/forge.js";
import { openForge } from "../../forge/open.js";
import { readText, remove, writeAtomically } from "../../system/files.js";
import { packageFile } from "../../system/package.js";
import type { Repository } from "../../workspace/repository.js";

const OUTPUT_LIMIT = 8000;

export interface Outcome {
  state: DeploymentState;
  description: string;
}

/** One deployment, as the thing that carries it out sees it. */
export interface Deployer {
  /** Undefined until it has been started. */
  look(): Promise<Outcome | undefined>;
  /** Whether someone else's deployment to the environment is under way. */
  occupied(): Promise<boolean>;
  start(): Promise<void>;
  /** Tells it what the health check found. */
  settle(outcome: Outcome): Promise<void>;
}

export interface Site {
  repository: Repository;
  redactor: Redactor;
  stateFolder: string;
}

interface Wanted {
  id: string;
  commit: string;
  settings: DeploySettings;
}

/** Through the forge's Deployments API: a script of the user's hears of it, and reports with `deploy notify`. */
async function onForge({ repository, redactor }: Site, { id, commit, settings }: Wanted): Promise<Deployer> {
  const { environment, timeout } = settings;
  const forge = await openForge(repository, redactor);
  const mine = async () => (await forge.deployments(environment)).find(({ mark }) => mark === id);
  return {
    async look() {
      const made = await mine();
      return made && forge.deploymentState(made.id);
    },
    async occupied() {
      const [latest] = await forge.deployments(environment);
      if (!latest || Date.now() - latest.createdAt > timeout) return false;
      return (await forge.deploymentState(latest.id)).state === "in_progress";
    },
    start: async () => void (await forge.createDeployment({ environment, commit, mark: id })),
    async settle(outcome) {
      const made = await mine();
      if (made && (await forge.deploymentState(made.id)).state !== outcome.state)
        await forge.setDeploymentState(made.id, outcome);
    },
  };
}

export const deploymentFolder = (stateFolder: string, id: string): string => join(stateFolder, "deployments", id);

/** A plain command, run on this machine in a copy of the commit's files. */
function byCommand({ repository, redactor, stateFolder }: Site, { id, commit, settings }: Wanted): Deployer {
  const folder = deploymentFolder(stateFolder, id);
  const [tree, output] = [join(folder, "tree"), join(folder, "output")];
  return {
    async look() {
      const exit = readText(join(folder, "exit"));
      if (exit === undefined)
        return existsSync(join(folder, "started")) ? { state: "in_progress", description: "" } : undefined;
      const said = redactor.text(readText(output) ?? "");
      writeAtomically(output, said, { mode: 0o600 });
      // A command that was killed for taking too long has not said how it went.
      if (exit === "SIGKILL") return { state: "in_progress", description: "" };
      const description = `The deploy command exited ${exit}.\n${clip(said.trim(), OUTPUT_LIMIT)}`;
      return { state: exit === "0" ? "success" : "failure", description };
    },
    occupied: async () => false,
    async start() {
      if (!existsSync(join(folder, "filled"))) {
        remove(folder);
        mkdirSync(tree, { recursive: true });
        const index = { env: { GIT_INDEX_FILE: join(folder, "index") } };
        await repository.git.text(["read-tree", commit], index);
        await repository.git.text([`--work-tree=${tree}`, "checkout-index", "--all", `--prefix=${tree}/`], index);
        writeAtomically(join(folder, "filled"), "");
      }
      const inherited = Object.entries(repository.env).filter(([name]) => !FORGE_SECRETS.includes(name));
      const env = { ...Object.fromEntries(inherited), JIDOKA_COMMIT: commit, JIDOKA_ENVIRONMENT: settings.environment };
      const args = [packageFile("assets/deploy/once.mjs"), folder, settings.run ?? "", String(settings.timeout)];
      const child = spawn(process.execPath, args, { env, detached: true, stdio: "ignore" });
      await once(child, "spawn");
      while (!existsSync(join(folder, "started")) && child.exitCode === null && !child.signalCode) await sleep(10);
      child.unref();
    },
    settle: async () => {},
  };
}

export const deployerOf = async (site: Site, wanted: Wanted): Promise<Deployer> =>
  wanted.settings.run ? byCommand(site, wanted) : onForge(site, wanted);
