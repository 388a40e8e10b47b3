import { defineWorkflow, envelopes, gates } from "jidoka";

/** A plan to read before any code is written. Nothing changes. */
export default defineWorkflow(async (run) => {
  const plan = await run.agent("plan", {
    role: "planner",
    output: envelopes.plan,
    gates: [gates.artifactsExist, gates.filesNonEmpty],
    correctGates: true,
  });
  return run.finish({ accepted: true, reason: "The plan is written.", show: plan });
});
