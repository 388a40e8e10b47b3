import { defineWorkflow, envelopes, gates } from "jidoka";

/** A plan, then build and check until the checks pass or the attempts are spent. */
export default defineWorkflow(async (run) => {
  await run.checkBase();
  const plan = await run.agent("plan", {
    role: "planner",
    output: envelopes.plan,
    gates: [gates.artifactsExist, gates.filesNonEmpty],
    correctGates: true,
  });
  const result = await run.loop("attempt", async (feedback) => {
    await run.agent("build", {
      role: "builder",
      input: [plan, feedback],
      output: envelopes.build,
      gates: [gates.diffNotEmpty, gates.diffMatchesClaims],
    });
    return run.check();
  });
  return run.finish({
    accepted: result.passed,
    reason: result.passed ? "The planned change passed its gates. Nobody reviewed it." : result.summary,
  });
});
