import { defineWorkflow, envelopes, gates } from "jidoka";

/** A plan, then one build of it. The guards judge it; no check or review does. */
export default defineWorkflow(async (run) => {
  const plan = await run.agent("plan", {
    role: "planner",
    output: envelopes.plan,
    gates: [gates.artifactsExist, gates.filesNonEmpty],
    correctGates: true,
  });
  await run.agent("build", {
    role: "builder",
    input: plan,
    output: envelopes.build,
    gates: [gates.diffNotEmpty, gates.diffMatchesClaims],
    correctGates: true,
  });
  return run.finish({ accepted: true, reason: "It is planned and built. No check was run, and nobody reviewed it." });
});
