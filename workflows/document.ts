import { defineWorkflow, envelopes, gates } from "jidoka";

/** Brings the documentation up to date. The documenter can write nothing else. */
export default defineWorkflow(async (run) => {
  const result = await run.loop("attempt", async (feedback) => {
    await run.agent("document", {
      role: "documenter",
      prompt: "Unless the task names something else, document the latest commit (`git show HEAD`).",
      input: feedback,
      output: envelopes.build,
      gates: [gates.diffNotEmpty, gates.diffMatchesClaims],
    });
    return run.check({ only: [...run.checks] });
  });
  return run.finish({
    accepted: result.passed,
    reason: result.passed ? "The documentation is written. Nobody reviewed it." : result.summary,
  });
});
