import { defineWorkflow, gates } from "jidoka";

/** Finds where things are and how they work, and reports. Nothing changes. */
export default defineWorkflow(async (run) => {
  const report = await run.agent("scout", {
    role: "scout",
    prompt: "Write what you find to the artefact scout.md.",
    workspace: "read-only",
    gates: [gates.artifactsExist, gates.filesNonEmpty],
    correctGates: true,
  });
  return run.finish({ accepted: true, reason: "The scout has reported.", show: report });
});
