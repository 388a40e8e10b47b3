import type { Config } from "../../config/config.js";
import { JidokaError } from "../../core/errors.js";
import type { DeploymentState } from "../../forge/forge.js";
import { openForge } from "../../forge/open.js";
import { latestWithKey } from "../../ledger/runs.js";
import type { NewWork } from "../../phases/execution.js";
import type { Repository } from "../../workspace/repository.js";
import type { Factory } from "../factory.js";
import { type Order, plan, type Plan, submit } from "../submit.js";
import { DEPLOY_ALONE } from "./workflows.js";

/** One commit's deployment, on a person's word. */
export async function planDeploy(factory: Factory, repository: Repository, ref: string) {
  const planned: Plan = await plan(factory, repository, { workflow: DEPLOY_ALONE, agentless: true });
  if (!planned.config.deploy) {
    const next = "Add to .jidoka/config.yaml:\n  deploy: { run: ./deploy.sh, health: https://example.com/version }";
    throw new JidokaError("no_deploy", { message: "No deployment is configured.", next });
  }
  const base = await repository.resolve(ref);
  const options = { base, actor: await repository.identity(), allow: [] };
  const order: Order = { task: `Deploy ${base.commit.slice(0, 12)}`, source: { kind: "deploy" }, options };
  return { plan: planned, order };
}

/** Queues a `change` run for something that a run has found, once for each key. */
export async function openWork(factory: Factory, repository: Repository, config: Config, work: NewWork) {
  const earlier = await latestWithKey(factory.ledger, work.key);
  if (earlier) return earlier.id;
  const planned = await plan(factory, repository, {
    workflow: "change",
    // On a shared ledger it says which agents its runner needs.
    agentless: !factory.fleet,
    queued: true,
    loaded: { config, chosen: [] },
  });
  const options = { base: await repository.resolve(work.base), actor: "jidoka", allow: [] };
  const order = { task: work.task, key: work.key, source: { kind: "deployment" }, options, queued: true };
  return (await submit(factory, planned, order)).id;
}

export interface Notice {
  state: DeploymentState;
  description: string;
  id?: number;
  environment: string;
  commit?: string;
}

/** A deploy script's word on its deployment. It goes to the forge alone, so the script needs no jidoka state. */
export async function notify({ redactor }: Pick<Factory, "redactor">, repository: Repository, notice: Notice) {
  const { state, environment, commit } = notice;
  const forge = await openForge(repository, redactor);
  const id = notice.id ?? (await forge.deployments(environment)).find((each) => each.commit === commit)?.id;
  if (id === undefined) {
    const message = `There is no deployment of ${commit?.slice(0, 12)} to ${environment}.`;
    throw new JidokaError("unknown_deployment", { message, next: "Name it with --id, or --commit and --environment." });
  }
  if ((await forge.deploymentState(id)).state !== state)
    await forge.setDeploymentState(id, { state, description: redactor.text(notice.description) });
  return id;
}
