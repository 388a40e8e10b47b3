import { defineWorkflow, envelopes, gates } from "jidoka";

/** Build and review, handing findings back until the review passes. No check is run. */
export default defineWorkflow(async (run) => {
  const result = await run.loop("attempt", async (feedback) => {
    await run.agent("build", {
      role: "builder",
      input: feedback,
      output: envelopes.build,
      gates: [gates.diffNotEmpty, gates.diffMatchesClaims],
    });
    return run.review();
  });
  return run.finish({
    accepted: result.passed,
    reason: result.passed ? "The change passed an independent review. No check was run." : result.summary,
  });
});
