import { defineWorkflow, envelopes, gates } from "jidoka";

/** One build, for when the task is already the plan. The guards judge it; no check or review does. */
export default defineWorkflow(async (run) => {
  await run.agent("build", {
    role: "builder",
    output: envelopes.build,
    gates: [gates.diffNotEmpty, gates.diffMatchesClaims],
    correctGates: true,
  });
  return run.finish({ accepted: true, reason: "It is built. No check was run, and nobody reviewed it." });
});
