import type { Workflow } from "../api/workflow.js";
import { summarise } from "../core/report.js";
import { DELIVERING_WORKFLOWS } from "./delivery/workflows.js";

/** What `jidoka check` runs. */
export const GATES_ALONE = { name: "check", checks: true };

/** What `jidoka waive --baseline` runs. */
export const BASE_ALONE = { name: "baseline", checks: true };

/** What the merge queue runs on a batch. Its changes may bring the only checks that there are. */
export const GATES_ON_TARGET = { name: "landing", checks: false };

const gatesAlone: Workflow = async (run) => {
  const { passed, summary } = await run.check();
  return run.finish({ accepted: passed, reason: passed ? `Every gate passed: ${summary}.` : summary });
};

const baseAlone: Workflow = async (run) => {
  const findings = await run.checkBase();
  const accepted = findings.length === 0;
  return run.finish({ accepted, findings, reason: accepted ? "The base is green." : summarise(findings) });
};

export const JUDGING_WORKFLOWS = new Map<string, Workflow>([
  [GATES_ALONE.name, gatesAlone],
  [GATES_ON_TARGET.name, gatesAlone],
  [BASE_ALONE.name, baseAlone],
  ["combine", async (run) => (await import("./backlog/merge-workflows.js")).merging(false)(run)],
  ["resolve", async (run) => (await import("./backlog/merge-workflows.js")).merging(true)(run)],
  ["draft", async (run) => (await import("./backlog/draft.js")).drafting(run)],
  ...DELIVERING_WORKFLOWS,
]);
