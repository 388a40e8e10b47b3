import { defineWorkflow, envelopes, gates } from "jidoka";

/** Build and check, handing failures back until the checks pass or the attempts are spent. */
export default defineWorkflow(async (run) => {
  await run.checkBase();
  const result = await run.loop("attempt", async (feedback) => {
    await run.agent("build", {
      role: "builder",
      input: feedback,
      output: envelopes.build,
      gates: [gates.diffNotEmpty, gates.diffMatchesClaims],
    });
    return run.check();
  });
  return run.finish({
    accepted: result.passed,
    reason: result.passed ? "The change passed its gates. Nobody reviewed it." : result.summary,
  });
});
