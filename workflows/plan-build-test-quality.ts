import { defineWorkflow, envelopes, gates } from "jidoka";

/** Make it work, then make it clean: the tests come first, and the other checks have attempts of their own. */
export default defineWorkflow(async (run) => {
  await run.checkBase();
  const plan = await run.agent("plan", {
    role: "planner",
    output: envelopes.plan,
    gates: [gates.artifactsExist, gates.filesNonEmpty],
    correctGates: true,
  });
  const build = (feedback: unknown) =>
    run.agent("build", {
      role: "builder",
      input: [plan, feedback],
      output: envelopes.build,
      gates: [gates.diffNotEmpty, gates.diffMatchesClaims],
    });

  const tests = run.checks.filter((name) => name.includes("test"));
  const tested = await run.loop("test", async (feedback) => {
    await build(feedback);
    return run.check({ only: tests.length > 0 ? tests : undefined });
  });
  if (!tested.passed) return run.finish({ accepted: false, reason: tested.summary });

  const result = await run.loop("quality", async (feedback) => {
    if (feedback) await build(feedback);
    return run.check();
  });
  return run.finish({
    accepted: result.passed,
    reason: result.passed
      ? "The planned change passed its tests and every other check. Nobody reviewed it."
      : result.summary,
  });
});
