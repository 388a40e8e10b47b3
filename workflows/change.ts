import { defineWorkflow, envelopes, gates } from "jidoka";

/** Build, check and review, handing findings back until the change passes or the attempts are spent. */
export default defineWorkflow(async (run) => {
  await run.checkBase();
  const result = await run.loop("attempt", async (feedback) => {
    await run.agent("build", {
      role: "builder",
      input: feedback,
      output: envelopes.build,
      gates: [gates.diffNotEmpty, gates.diffMatchesClaims],
    });
    const checks = await run.check();
    return checks.passed ? run.review() : checks;
  });
  return run.finish({
    accepted: result.passed,
    reason: result.passed ? "The change passed its gates and an independent review." : result.summary,
  });
});
