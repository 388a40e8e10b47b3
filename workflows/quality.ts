import { defineWorkflow } from "jidoka";

/** Runs every check of the repository, with no agent. */
export default defineWorkflow(async (run) => {
  // There are changes only when another workflow calls this one, or a person has revised the run.
  const changed = await run.code("changes", (tools) => tools.changedFiles());
  const findings = changed.length > 0 ? (await run.check()).findings : await run.checkBase();
  const failure = findings.find(({ blocking }) => blocking);
  const reason = failure?.message ?? `No check has an open failure: ${run.checks.join(", ")}.`;
  return run.finish({ accepted: !failure, reason, findings });
});
