import { defineWorkflow } from "jidoka";

/** One agent, one prompt, one answer. Nothing changes. */
export default defineWorkflow(async (run) => {
  const answer = await run.agent("answer", {
    role: "scout",
    prompt: 'Answer the task itself, in full, in "summary".',
    workspace: "read-only",
  });
  return run.finish({ accepted: true, reason: "The scout answered.", show: answer });
});
