import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { DeploySettings } from "../../config/delivery.js";
import type { Redactor } from "../../core/redact.js";
import type { Fleet } from "../../fleet/fleet.js";
import { FORGE_SECRETS } from "../../forge/credentials.js";
import { openForge } from "../../forge/open.js";
import { currentFence, pass } from "../../system/fence.js";
import { remove, writeAtomically } from "../../system/files.js";
import { packageFile } from "../../system/package.js";
import { exportWhole } from "../../workspace/export.js";
import type { Repository } from "../../workspace/repository.js";
import { claimLaunch, deploymentFolder, type Outcome, outcomeElsewhere, outcomeIn, tellOutcomes } from "./launches.js";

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
  fleet?: Fleet;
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

async function fill({ repository, fleet }: Site, folder: string, commit: string): Promise<void> {
  if (existsSync(join(folder, "filled"))) return;
  if (fleet) await (await import("../../fleet/objects.js")).obtain(fleet, repository, [commit]);
  remove(folder);
  await exportWhole(repository, commit, join(folder, "tree"), join(folder, "submodules"));
  writeAtomically(join(folder, "filled"), "");
}

/** Once the command has started, no fence stops it: half a deployment is worse, and its environment stays held. */
async function launch({ repository, fleet }: Site, folder: string, { commit, settings }: Wanted): Promise<void> {
  const inherited = Object.entries(repository.env).filter(([name]) => !FORGE_SECRETS.includes(name));
  const env = { ...Object.fromEntries(inherited), JIDOKA_COMMIT: commit, JIDOKA_ENVIRONMENT: settings.environment };
  const args = [packageFile("assets/deploy/once.mjs"), folder, settings.run ?? "", String(settings.timeout)];
  const fence = currentFence();
  // By this machine's own clock, which `Date.now` may not be.
  if (fence) args.push(String(new Date().getTime() + fence.left()));
  pass(fence);
  const child = spawn(process.execPath, args, { env, detached: true, stdio: "ignore" });
  if (fleet) child.once("exit", () => void tellOutcomes(fleet).catch(() => {}));
  await once(child, "spawn");
  while (!existsSync(join(folder, "started")) && child.exitCode === null && !child.signalCode) await sleep(10);
  child.unref();
}

/** A plain command, run on one machine in a copy of the commit's files. */
function byCommand(site: Site, wanted: Wanted): Deployer {
  const { redactor, stateFolder, fleet } = site;
  const folder = deploymentFolder(stateFolder, wanted.id);
  return {
    look: async () => outcomeIn(folder, redactor) ?? (fleet && outcomeElsewhere(fleet, wanted.id)),
    occupied: async () => false,
    async start() {
      await fill(site, folder, wanted.commit);
      const giveUp = fleet && (await claimLaunch(fleet, wanted.id));
      if (fleet && !giveUp) return;
      await launch(site, folder, wanted).finally(() => !existsSync(join(folder, "started")) && giveUp?.());
    },
    settle: async () => {},
  };
}

export const deployerOf = async (site: Site, wanted: Wanted): Promise<Deployer> =>
  wanted.settings.run ? byCommand(site, wanted) : onForge(site, wanted);
