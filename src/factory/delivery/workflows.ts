import type { Workflow } from "../../api/workflow.js";

/** What `jidoka pr` runs. It starts from a commit that is accepted already. */
export const OPEN_PULL = { name: "open-pr", checks: false };

/** What `jidoka deploy` runs. */
export const DEPLOY_ALONE = { name: "deploy", checks: false };

const openPull: Workflow = async (run) => {
  await run.push();
  return run.finish({ accepted: true, reason: (await run.openPull({ draft: true })).url });
};

const deployAlone: Workflow = async (run) => {
  const { passed, summary } = await run.deploy();
  return run.finish({ accepted: passed, reason: summary });
};

export const DELIVERING_WORKFLOWS: [string, Workflow][] = [
  [OPEN_PULL.name, openPull],
  [DEPLOY_ALONE.name, deployAlone],
];
