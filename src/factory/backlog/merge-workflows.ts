import type { Workflow } from "../../api/workflow.js";
import { envelopes } from "../../core/envelopes.js";
import { hasConflictMarkers } from "../../delivery/combine.js";
import type { Gate } from "../../gates/claims.js";

const noMarkersLeft: Gate = async ({ changedFiles, read }) => {
  const faults = [];
  for (const path of changedFiles) {
    if (hasConflictMarkers((await read(path)) ?? ""))
      faults.push({ path, message: `${path} still has conflict markers` });
  }
  return faults;
};

/** Gates a merge. A builder is called only for a conflict or a failure, and whatever it does is reviewed. */
export const merging =
  (conflicted: boolean): Workflow =>
  async (run) => {
    const whole = conflicted ? undefined : await run.check({ only: [...run.checks] });
    if (whole?.passed) return run.finish({ accepted: true, reason: "The changes pass the checks together." });
    const result = await run.loop("attempt", async (feedback) => {
      const input = feedback ?? whole;
      await run.agent("build", { role: "builder", input, output: envelopes.build, gates: [noMarkersLeft] });
      const checks = await run.check({ only: [...run.checks] });
      return checks.passed ? run.review() : checks;
    });
    const reason = result.passed ? "A builder joined the changes, and they pass together." : result.summary;
    return run.finish({ accepted: result.passed, reason });
  };
